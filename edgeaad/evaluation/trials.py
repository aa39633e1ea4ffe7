"""Trials that are loaded only when they are needed, and the little that is kept of each."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from edgeaad.decoders.base import NO_RECORDINGS, Decoder, Loader
from edgeaad.errors import InputError
from edgeaad.evaluation.recurring import Heard, heard_in
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.files.text import printable

Progress = Callable[[str, int, int], None]
Trial = Recording | Loader
KEPT_BYTES = 8 * 2**20  # spares a short session from being read again at each step


class Shelf:
    """One listener's trials, on the given `channels` or else the first trial's."""

    def __init__(self, trials: Sequence[Trial], channels: Sequence[str] | None = None) -> None:
        self._trials, self._channels, self._room = trials, channels, KEPT_BYTES
        self._kept: dict[int, Recording] = {}

    def loaders(self) -> list[Loader]:
        return [partial(self._load, index) for index in range(len(self._trials))]

    def _load(self, index: int) -> Recording:
        if index in self._kept:
            return self._kept[index]
        recording = load(self._trials[index])
        self._channels = self._channels or recording.channels
        recording = recording.pick(self._channels)
        size = sum(getattr(value, "nbytes", 0) for value in vars(recording).values())
        if size <= self._room:
            self._kept[index], self._room = recording, self._room - size
        return recording


def load(trial: Trial) -> Recording:
    recording = trial() if callable(trial) else trial
    if not isinstance(recording, Recording):
        raise InputError(NO_RECORDINGS)
    return recording


@dataclass(frozen=True, eq=False)
class Survey:
    """`labelled` is the seconds under each label."""

    channels: tuple[str, ...]
    duration: float
    n_talkers: int
    labelled: dict[int, float]
    heard: Heard

    @property
    def only_label(self) -> int | None:
        return next(iter(self.labelled)) if len(self.labelled) == 1 else None


def survey(decoder: Decoder[Any], recording: Recording) -> Survey:
    labels = decoder.labels(recording)
    counts = np.bincount(labels[labels != UNKNOWN])
    return Survey(
        recording.channels,
        recording.duration,
        recording.n_talkers,
        {label: n / recording.fs for label, n in enumerate(counts.tolist()) if n},
        heard_in(recording),
    )


def have_one_label_each(surveys: Sequence[Survey]) -> bool:
    return all(len(trial.labelled) <= 1 for trial in surveys)


@contextmanager
def naming(listener: str) -> Iterator[None]:
    """Errors within say whose trials they are about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{printable(listener)}: {error}") from error
