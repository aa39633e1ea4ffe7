"""What a simulated listener hears."""

import itertools
from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.native.envelope import Envelope
from edgeaad.native.quantize import real_rows
from edgeaad.simulation import speech

BLOCK_S = 10
Block = tuple[np.ndarray, np.ndarray | None]  # envelopes (n, K), and perhaps audio (m, K)
Level = float | np.ndarray  # for all talkers, or for each


class Scene(Protocol):
    audio_fs: int
    mean: Level  # of the envelopes, in the long run
    std: Level

    def blocks(self) -> Iterator[Block]:
        """`BLOCK_S` seconds at a time, without end."""


class Babble:
    """Synthetic talkers."""

    audio_fs = speech.AUDIO_FS
    mean: Level = speech.ENVELOPE_MEAN
    std: Level = speech.ENVELOPE_STD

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


class LoopedAudio:
    """Supplied audio, from its start and then in a loop."""

    def __init__(
        self, audio: ArrayLike, audio_fs: float | None, n_talkers: int, fs: int, with_audio: bool
    ) -> None:
        if audio_fs is None:
            raise InputError("audio needs its rate: add audio_fs")
        self._audio = real_rows(audio, n_talkers, "audio", "talker")
        self.audio_fs, self._fs, self._with_audio = round(audio_fs), fs, with_audio
        self.envelopes = envelopes = Envelope(self.audio_fs, n_talkers, fs).process(self._audio)
        if len(envelopes) < fs or not envelopes.std(0).any():
            raise InputError("the audio is silent or lasts under a second; give a longer recording")
        self.mean: Level = envelopes.mean()
        self.std: Level = np.sqrt(envelopes.var(0).mean())

    def blocks(self) -> Iterator[Block]:
        stage = Envelope(self.audio_fs, self._audio.shape[1], self._fs)
        length = BLOCK_S * self.audio_fs
        for start in itertools.count(0, length):
            audio = self._audio[np.arange(start, start + length) % len(self._audio)]
            yield stage.process(audio).astype(np.float32), audio if self._with_audio else None
