"""Stimulus reconstruction with no labels (Geirnaert, Francart and Bertrand 2021).

The decoder labels each segment, is refitted to those labels, and so on until they stay put.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeaad.decoders.features import Labels, condition
from edgeaad.decoders.reconstruction import BackwardModel
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats, Int64
from edgeaad.native.learner import Learner

SEGMENT_S = 60
MAX_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Segments:
    """`statistics` lacks its cross sums: `crosses` has them by segment and talker, and `norms`
    each envelope's length."""

    statistics: Int64
    crosses: list[Int64]
    norms: list[Floats]


class UnsupervisedReconstruction(BackwardModel[Segments]):
    """Learns from the envelopes or audio alone; `attended` serves only to score it.

    It starts from the envelopes' mean, and each segment is labelled by a decoder fitted to all the
    others, so that a wrong label cannot confirm itself.
    """

    def labels(self, recording: Recording) -> Labels:
        self._check_talkers(recording)
        return (
            np.full(len(recording.eeg), UNKNOWN)
            if recording.attended is None
            else recording.attended
        )

    def summarise(self, recording: Recording) -> Segments:
        self._check_talkers(recording)
        branch, n_channels = self._branch(recording.channels), len(recording.channels)
        everything = np.zeros(len(recording.eeg), np.int8)
        conditioned = condition(recording, everything, branch.front_end, with_audio=True)
        rows = conditioned.rows[conditioned.labels != UNKNOWN, 0]
        n_segments = max(round(len(rows) / (SEGMENT_S * branch.front_end.rate)), 1)
        learner, crosses, norms = Learner(n_channels, branch.n_lags), [], []
        for segment in np.array_split(rows, n_segments):
            eeg, envelopes = segment[:, :n_channels], segment[:, n_channels:].astype(float)
            learner.add(eeg, np.zeros((len(eeg), 1), np.int16))
            learner.label(0)
            lags = [envelopes[: len(eeg[lag:])].T @ eeg[lag:] for lag in range(branch.n_lags)]
            crosses.append(np.hstack(lags).astype(np.int64))
            norms.append(np.linalg.norm(envelopes, axis=0) + 1)
        return Segments(learner.statistics(), crosses, norms)

    def build(self, channels: Sequence[str], summaries: Sequence[Segments], window: float) -> Model:
        statistics = np.sum([summary.statistics for summary in summaries], axis=0)
        crosses = [cross for summary in summaries for cross in summary.crosses]
        norms = [norm for summary in summaries for norm in summary.norms]

        def solve(cross: Int64) -> Model:
            whole = statistics.copy()
            whole[1 : 1 + len(cross)] = cross
            return self._solve(channels, whole)

        taught = np.array([cross.sum(axis=0) // len(cross) for cross in crosses])
        for _ in range(MAX_ROUNDS if len(crosses) > 1 else 0):
            total, relabelled = taught.sum(axis=0), taught.copy()
            for i, (cross, norm) in enumerate(zip(crosses, norms, strict=True)):
                if (others := total - taught[i]).any():
                    weights = np.ravel(solve(others).weights).astype(float)  # type: ignore[arg-type]
                    relabelled[i] = cross[np.argmax(cross @ weights / norm)]
            if np.array_equal(relabelled, taught):
                break
            taught = relabelled
        return solve(taught.sum(axis=0))
