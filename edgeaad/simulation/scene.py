"""What a simulated listener hears."""

import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from edgeaad.simulation import speech

BLOCK_S = 10
Block = tuple[np.ndarray, np.ndarray | None]  # envelopes (n, K), and perhaps audio (m, K)


class Scene(Protocol):
    audio_fs: int
    mean: float  # of the envelopes, in the long run
    std: float

    def blocks(self) -> Iterator[Block]:
        """`BLOCK_S` seconds at a time, without end."""


class Babble:
    """Synthetic talkers."""

    audio_fs, mean, std = speech.AUDIO_FS, speech.ENVELOPE_MEAN, speech.ENVELOPE_STD

    def __init__(
        self, seed: np.random.SeedSequence, n_talkers: int, fs: int, with_audio: bool
    ) -> None:
        self._talkers = list(map(speech.Talker, seed.spawn(n_talkers), speech.PITCHES_HZ))
        self._fs, self._with_audio = fs, with_audio

    def blocks(self) -> Iterator[Block]:
        for start in itertools.count(0, BLOCK_S):
            t = start + np.arange(BLOCK_S * self._fs) / self._fs
            envelopes = np.column_stack([talker.envelope(t) for talker in self._talkers])
            yield envelopes.astype(np.float32), self._sound(start) if self._with_audio else None

    def _sound(self, start: int) -> np.ndarray:
        t = start + np.arange(BLOCK_S * self.audio_fs) / self.audio_fs
        return np.column_stack([talker.sound(t) for talker in self._talkers])
