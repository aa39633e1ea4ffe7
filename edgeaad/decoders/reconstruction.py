"""Stimulus reconstruction: a backward model from the EEG to the attended envelope."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgeaad.decoders.base import Decoder, Summary
from edgeaad.decoders.features import Labels, condition
from edgeaad.decoders.scoring import talkers_of
from edgeaad.decoders.statistics import pick_statistics, total
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats, Int16, Int64, to_fixed
from edgeaad.native.learner import Learner
from edgeaad.native.model import Branch, Reference, default_branches


class BackwardModel(Decoder[Summary]):
    """Fitted with the device's own solver, so that it can go on adapting from where it stands.

    By default the `band` is 1 to 9 Hz, the lags run to `tmax` = 0.25 s after the sound, and the
    `reference` is "average" from four channels up and "recorded" below that. `audio_delay` is the
    seconds by which the EEG was recorded later than the audio; see `estimate_delay`.
    """

    def __init__(
        self,
        *,
        band: tuple[float, float] | None = None,
        tmax: float | None = None,
        reference: str | None = None,
        audio_delay: float = 0.0,
    ) -> None:
        if reference is not None and reference.upper() not in Reference.__members__:
            raise InputError(f"the reference is 'average' or 'recorded', not {reference!r}")
        self.band, self.tmax, self.reference, self.audio_delay = band, tmax, reference, audio_delay

    def labels(self, recording: Recording) -> Labels:
        self._check_talkers(recording)
        if recording.attended is None:
            raise InputError("the recording has no `attended` labels, which this decoder needs")
        return recording.attended

    def branch_for(self, channels: Sequence[str]) -> Branch:
        branch = default_branches(len(channels))[0].with_delay(self.audio_delay)
        if self.band is not None:
            branch = replace(branch, front_end=replace(branch.front_end, bands=(self.band,)))
        if self.tmax is not None:
            tmax_ms = to_fixed(self.tmax, 1000, "tmax")
            branch = replace(branch, n_lags=tmax_ms * branch.front_end.rate // 1000 + 1)
        if self.reference is not None:
            branch = replace(branch, reference=Reference[self.reference.upper()])
        return branch

    def _statistics(self, channels: Sequence[str], runs: Iterable[tuple[int, Int16]]) -> Int64:
        """The lagged sums of unbroken runs of conditioned rows, each with the talker to learn."""
        n = len(channels)
        learner = Learner(n, self.branch_for(channels).n_lags)
        for talker, rows in runs:
            learner.add(rows[:, 0, :n], rows[:, :, n + talker])
            learner.label(0)
        return learner.statistics()

    def _solve_for(self, channels: Sequence[str], statistics: Int64, cross: Floats) -> Model:
        """With other cross sums than the statistics' own."""
        changed = statistics.copy()
        changed[1 : 1 + len(cross)] = np.rint(cross)
        return self._solve(channels, changed)

    def _solve_each(self, channels: Sequence[str], statistics: Int64, crosses: Floats) -> Int16:
        """Only the weights, for each row of cross sums."""
        self._check_learned(statistics)
        branch = self.branch_for(channels)
        learner = Learner(len(channels), branch.n_lags, reference=branch.reference)
        learner.restore(statistics)
        return learner.solve_each(np.rint(crosses).astype(np.int64))

    def _solve(self, channels: Sequence[str], statistics: Int64) -> Model:
        self._check_learned(statistics)
        return Model.from_statistics(channels, self.branch_for(channels), statistics)

    @staticmethod
    def _check_learned(statistics: Int64) -> None:
        if statistics[0] == 0:
            raise InputError(
                "there is nothing to learn from: no stretch has sound, EEG that varies (in µV, "
                "not V, and not railed) and, for a supervised decoder, `attended` labels"
            )

    @staticmethod
    def _check_talkers(recording: Recording) -> None:
        if talkers_of(recording, None) < 2:
            raise InputError("the recording has one talker; give each talker a column of their own")


class StimulusReconstruction(BackwardModel[Int64]):
    """Learns from `attended` and the envelopes or audio."""

    def summarise(self, recording: Recording) -> Int64:
        front_end = self.branch_for(recording.channels).front_end
        conditioned = condition(recording, self.labels(recording), front_end, with_audio=True)
        return self._statistics(recording.channels, conditioned.runs())

    def build(self, channels: Sequence[str], summaries: Sequence[Int64], window: float) -> Model:
        return self._solve(channels, total(summaries))


class LabelFree(BackwardModel[Summary]):
    """`attended` serves only to score it. `prior` is a model to start from."""

    def __init__(self, *, prior: Model | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.prior = prior

    def labels(self, recording: Recording) -> Labels:
        self._check_talkers(recording)
        unknown = np.full(len(recording.eeg), UNKNOWN)
        return unknown if recording.attended is None else recording.attended

    def _prior_on(self, channels: Sequence[str]) -> Model | None:
        """The prior's statistics for these channels, under this decoder's settings."""
        if self.prior is None:
            return None
        theirs, ours = self.prior.branch, self.branch_for(channels)
        if self.prior.statistics is None or not self.prior.needs_audio:
            raise InputError("the prior must be a trained model that listens to the audio")
        if (theirs.n_lags, theirs.front_end.bands) != (ours.n_lags, ours.front_end.bands):
            raise InputError("the prior was trained with another band or other lags")
        try:
            statistics = pick_statistics(self.prior, channels)
        except InputError as error:
            raise InputError(f"the prior was trained on other channels: {error}") from error
        return self._solve(channels, statistics)


def backward_settings(decoder: Decoder[Any]) -> dict[str, Any]:
    """Those of a decoder's settings that a plain backward model takes too."""
    shared = "band", "tmax", "reference", "audio_delay"
    return {name: getattr(decoder, name) for name in shared if hasattr(decoder, name)}
