"""A decoder that teaches itself, scored as it would be live: each window before it is learned."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np

from edgeaad.decoders.adaptive import next_trial
from edgeaad.decoders.base import Decoder, Loader
from edgeaad.decoders.features import stretch_starts, stretches
from edgeaad.decoders.scoring import answers, rivals_of
from edgeaad.engine import Engine
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats


def learns_in_order(decoder: Decoder[Any]) -> bool:
    return decoder.adapts and callable(getattr(decoder, "start", None))


def follow_session(
    decoder: Any, loaders: Sequence[Loader], windows: Sequence[float]
) -> Iterator[tuple[Model, Recording, Floats, list[Floats]]]:
    """For each trial: the model after it, itself, its counts as in `Tally.by_minute`, and for each
    window length its scores as in `Scored.rivals`."""
    followers = [_Follower(decoder, window) for window in windows]
    elapsed = 0.0
    for load in loaders:
        trial = load()
        n_minutes = ceil((elapsed + trial.duration) / 60)
        counts, rivals = zip(*(f.score(trial, elapsed, n_minutes) for f in followers), strict=True)
        elapsed += trial.duration
        yield followers[0].engine.model, trial, np.stack(counts, axis=-1), list(rivals)


class _Follower:
    engine: Engine

    def __init__(self, decoder: Any, window: float) -> None:
        self._decoder, self._window, self._has_answered = decoder, window, False

    def score(self, trial: Recording, elapsed: float, n_minutes: int) -> tuple[Floats, Floats]:
        """Until the engine has a decoder, each window counts as a guess."""
        known = getattr(self, "engine", None) or self._decoder.start(trial.channels)
        self.engine, stream = next_trial(known, trial, self._window)
        labels = self._decoder.labels(trial)
        starts = [elapsed + start / trial.fs for start in stretch_starts(labels)]
        counts, rivals = np.zeros((2, n_minutes)), [np.empty((0, 2))]
        for start, (label, stretch) in zip(starts, stretches(stream, labels), strict=False):
            track = self.engine.track(stretch)
            chosen = answers(self.engine, track)
            guessing = ~np.logical_or.accumulate(chosen != UNKNOWN) & (not self._has_answered)
            self._has_answered |= not guessing.all()
            if label != UNKNOWN:
                minutes = ((start + (np.arange(len(chosen)) + 0.5) * self._window) / 60).astype(int)
                correct = np.where(guessing, 1 / trial.n_talkers, chosen == label)
                counted = guessing | (chosen != UNKNOWN)
                counts += [np.bincount(minutes, each, n_minutes) for each in (correct, counted)]
                rivals.append(rivals_of(track.scores[chosen != UNKNOWN], label))
        return counts, np.concatenate(rivals)
