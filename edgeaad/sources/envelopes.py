"""Live audio to envelopes at the EEG's rate, counted and dated for the aligner."""

import logging

import numpy as np

from edgeaad.native.aligner import Block
from edgeaad.native.binding import Int32
from edgeaad.native.features import feature_stage
from edgeaad.sources.audio import Audio, EegClock

log = logging.getLogger(__name__)


class EnvelopeStream:
    def __init__(self, audio: Audio, fs: float, n_features: int = 1) -> None:
        self._audio, self._fs, self._n_features = audio, fs, n_features
        self._envelope = feature_stage(n_features, audio.fs, audio.n_talkers, fs)
        self._likeness = LikenessWarning(fs)
        self._n_frames = self._n_samples = 0

    def read(self, eeg: EegClock) -> Block | None:
        heard = self._audio.read(eeg)
        if heard is None:
            return None
        envelopes = self._envelope.process(heard.frames)
        self._likeness.watch(envelopes.reshape(-1, self._audio.n_talkers, self._n_features).sum(2))
        counters = self._n_samples + np.arange(len(envelopes))
        self._n_frames += len(heard.frames)
        self._n_samples += len(envelopes)
        unfinished = self._n_frames / self._audio.fs - self._n_samples / self._fs
        return Block(envelopes, counters, heard.time - unfinished)


class LikenessWarning:
    """Warns, once, when two inputs carry nearly the same sound.

    It compares the envelopes' slopes, which ignore level, phase and pauses that talkers share.
    """

    WINDOW_SECONDS = 5.0
    SLOPE_SECONDS = 0.05
    CORRELATION = 0.9

    def __init__(self, fs: float) -> None:
        self._window, self._lag = self.WINDOW_SECONDS * fs, round(self.SLOPE_SECONDS * fs)
        self._blocks: list[Int32] = []
        self._n_samples = 0
        self._warned = False

    def watch(self, envelopes: Int32) -> None:
        if self._warned:
            return
        self._blocks.append(envelopes)
        self._n_samples += len(envelopes)
        if self._n_samples >= self._window:
            self._compare(np.concatenate(self._blocks))
            self._blocks, self._n_samples = [], 0

    def _compare(self, envelopes: Int32) -> None:
        slopes = (envelopes[self._lag :] - envelopes[: -self._lag]).astype(np.float64)
        products = np.einsum("ti,tj->ij", slopes, slopes)
        sizes = np.sqrt(products.diagonal())
        alike = np.argwhere(np.triu(products > self.CORRELATION * np.outer(sizes, sizes), 1))
        if len(alike):
            self._warned = True
            log.warning(
                "talkers %d and %d have nearly the same signal, so attention cannot be decoded: "
                "each needs a clean input of its own",
                *alike[0],
            )
