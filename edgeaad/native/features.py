"""What a model hears of each talker or instrument: one envelope, or one for each of many bands."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from edgeaad.errors import InputError
from edgeaad.native.binding import Int32, Isa
from edgeaad.native.envelope import ENVELOPE_BANDS, ENVELOPE_ONE, Envelope
from edgeaad.native.quantize import quantize_audio

# A model tells its feature by this count.
FEATURES = {"envelope": 1, "gammatone": ENVELOPE_BANDS, "mel": 24, "magnitude": 48}
BIN_HZ, N_BINS = 62.5, 64  # frames of 16 ms, which is two samples of a Cyton+Daisy
FRAMES_AT_ONCE = 1024


class Spectrogram:
    """A stand-in for `Envelope`, with its timing, that weighs the bins of a magnitude spectrogram.

    `weights` is (N_BINS, n_features), from BIN_HZ upwards. Each frame ends with its sample.
    """

    def __init__(
        self, weights: NDArray[np.float64], audio_fs: float, n_talkers: int, fs: float
    ) -> None:
        Envelope(audio_fs, n_talkers, fs)  # refuses what the engine's own stage would
        self.n_talkers, self._weights = n_talkers, weights
        self._audio_fs_mhz, self._fs_mhz = 1000 * round(audio_fs), round(1000 * fs)
        length = round(audio_fs / BIN_HZ)
        window = np.hanning(length + 1)[:-1]
        self._window = window * 8 * ENVELOPE_ONE / 2**15 / window.sum()
        self._recent = np.zeros((length, n_talkers), np.int16)
        self._n_frames = self._n_samples = 0

    def process(self, audio: ArrayLike) -> Int32:
        """Map audio (n_frames, n_talkers) to (n_samples, n_talkers * n_features)."""
        audio_q15 = quantize_audio(audio, self.n_talkers)
        heard, first_frame = np.concatenate([self._recent, audio_q15]), self._n_frames
        self._recent = heard[len(audio_q15) :].copy()
        self._n_frames += len(audio_q15)
        done, self._n_samples = self._n_samples, self._n_frames * self._fs_mhz // self._audio_fs_mhz
        ends = -(-np.arange(done + 1, self._n_samples + 1) * self._audio_fs_mhz // self._fs_mhz)
        frames = sliding_window_view(heard, len(self._window), axis=0)
        features = np.empty((len(ends), self.n_talkers * self._weights.shape[1]), np.int32)
        for start in range(0, len(ends), FRAMES_AT_ONCE):
            part = slice(start, start + FRAMES_AT_ONCE)
            spectra = np.fft.rfft(frames[ends[part] - first_frame] * self._window)
            weighed = np.abs(spectra[..., 1 : N_BINS + 1]) @ self._weights
            features[part] = np.rint(weighed).reshape(len(weighed), -1)
        return features


def feature_stage(
    n_features: int, audio_fs: float, n_talkers: int, fs: float, isa: Isa = Isa.BEST
) -> Envelope | Spectrogram:
    if n_features in (FEATURES["envelope"], FEATURES["gammatone"]):
        return Envelope(audio_fs, n_talkers, fs, isa, by_band=n_features > 1)
    if n_features == FEATURES["mel"]:
        return Spectrogram(_mel_weights(n_features), audio_fs, n_talkers, fs)
    if n_features == FEATURES["magnitude"]:
        return Spectrogram(np.eye(N_BINS, n_features), audio_fs, n_talkers, fs)
    raise InputError(f"the model has {n_features} features, a set that this edgeaad cannot compute")


def _mel_weights(n_bands: int) -> NDArray[np.float64]:
    """Triangles of unit area, evenly spaced in Mel."""
    mels = np.log1p(BIN_HZ * np.arange(1, N_BINS + 1) / 700)
    places = mels / mels[-1] * (n_bands + 1)
    triangles = np.maximum(1 - np.abs(places[:, None] - np.arange(1, n_bands + 1)), 0)
    return np.asarray(triangles / triangles.sum(axis=0))
