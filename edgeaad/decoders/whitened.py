"""The whitened decoder, with plain reconstruction beside it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from edgeaad.decoders.adaptive import AdaptiveReconstruction
from edgeaad.decoders.base import Loader
from edgeaad.decoders.features import Conditioned, condition_each
from edgeaad.decoders.reconstruction import BackwardModel
from edgeaad.decoders.statistics import total
from edgeaad.decoders.validation import VALIDATION_WINDOW, validation_folds
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int64, Isa
from edgeaad.native.engine import NativeEngine
from edgeaad.native.model import Branch, default_branches
from edgeaad.native.steering import steering_settings
from edgeaad.native.whitener import Whitener

ENOUGH_WINDOWS = 900  # to weigh the branches by; the engine goes on weighing them as it runs


class Sums(NamedTuple):
    plain: Int64
    whitened: Int64
    stimulus: str | None
    fs: float
    n_talkers: int
    conditioned: Callable[[], Sequence[Conditioned]]  # each branch is weighed by scoring its own


class Whitened(BackwardModel[Sums]):
    """Learns from `attended` and the envelopes or audio. The model has both branches, each with
    its score on held-out recordings; `model_.parts` are the two alone.

    The band, the lags and the reference are those of the plain branch.
    """

    def summarise(self, recording: Recording) -> Sums:
        channels, (plain, wide) = recording.channels, self._conditioned(recording)
        whitener = Whitener(self._whitened_branch(channels), len(channels), recording.n_talkers)
        for talker, rows in wide.runs():
            whitener.add(rows[:, 0], talker)
        sums = self._statistics(channels, plain.runs()), whitener.statistics()
        kept = [plain, wide].copy  # unlike a lambda, this pickles
        return Sums(*sums, recording.stimulus, recording.fs, recording.n_talkers, kept)

    def summarise_lazily(self, load: Loader) -> Sums:
        return self.summarise(load())._replace(conditioned=partial(self._reloaded, load))

    def _reloaded(self, load: Loader) -> list[Conditioned]:
        return self._conditioned(load())

    def _conditioned(self, recording: Recording) -> list[Conditioned]:
        labels, channels = self.labels(recording), recording.channels
        front_ends = self.branch_for(channels).front_end, self._whitened_branch(channels).front_end
        return condition_each(recording, labels, front_ends, with_audio=True)

    def _whitened_branch(self, channels: Sequence[str]) -> Branch:
        return default_branches(len(channels))[1].with_delay(self.audio_delay)

    def build(self, channels: Sequence[str], summaries: Sequence[Sums], window: float) -> Model:
        parts = self._parts(channels, summaries)
        if len((held_out := self._held_out_scores(channels, summaries))[0]):
            parts = [_rated(part, scores) for part, scores in zip(parts, held_out, strict=True)]
        return replace(parts[0], companions=(parts[1],))

    def _parts(self, channels: Sequence[str], summaries: Sequence[Sums]) -> list[Model]:
        plain = self._solve(channels, total(sums.plain for sums in summaries))
        branch, statistics = self._whitened_branch(channels), total(s.whitened for s in summaries)
        weights = Whitener(branch, len(channels)).solve(statistics)
        return [plain, Model(tuple(channels), branch, weights, statistics=statistics)]

    def _held_out_scores(self, channels: Sequence[str], summaries: Sequence[Sums]) -> list[Floats]:
        """Each branch's, of every talker in every window."""
        scores = [np.empty(0), np.empty(0)]
        for others, held_out in validation_folds([sums.stimulus for sums in summaries], summaries):
            try:
                parts = self._parts(channels, others)
            except InputError:  # the rest have no usable samples
                continue
            for trial in (summaries[index] for index in held_out):
                scores = [
                    np.append(known, _scores(part, trial, rows))
                    for known, part, rows in zip(scores, parts, trial.conditioned(), strict=True)
                ]
                if len(scores[0]) >= ENOUGH_WINDOWS * trial.n_talkers:
                    return scores
        return scores


class AdaptiveWhitened(AdaptiveReconstruction):
    """What the default live engine would know after these recordings, in order, with no labels:
    both envelope branches and the self-taught direction, on the tracker's labels."""

    def start(self, channels: Sequence[str]) -> Model:
        companions = Model.blank(channels).with_delay(self.audio_delay).companions
        if self.prior and self.prior.companions and self.prior.channels == tuple(channels):
            companions = self.prior.with_delay(self.audio_delay).as_seed().companions
        return replace(super().start(channels), companions=companions)


def _scores(part: Model, trial: Sums, conditioned: Conditioned) -> Floats:
    fixed, steering = replace(part, statistics=None), steering_settings(trial.n_talkers)
    engine = NativeEngine(fixed, trial.fs, steering, adapt=False, isa=Isa.BEST)
    window_rows = round(VALIDATION_WINDOW * part.branch.front_end.rate)
    scores = engine.score_rows(conditioned.rows, conditioned.mask, window_rows)
    found: Floats = scores[~np.isnan(scores)]
    return found


def _rated(part: Model, scores: Floats) -> Model:
    """The level stays above 0, which would mean that it is unknown."""
    if not scores.any():
        return part
    rms = float(np.sqrt(np.mean(scores**2)))
    return replace(part, branch=replace(part.branch, level=max(scores.mean() / rms, 1e-3), rms=rms))
