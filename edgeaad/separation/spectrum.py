"""Audio to the spectrogram that is factorised, and a mask on that back to audio."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeaad.errors import InputError, import_extra
from edgeaad.native.envelope import MIN_AUDIO_FS
from edgeaad.native.music import ATOM_BANDS
from edgeaad.native.nmf import Float32

N_BANDS = ATOM_BANDS
FRAME_RATE = 32  # about: a hop is rounded to a length that the FFT likes
OVERLAP = 3
TOP_HZ, KNEE_HZ = 16000, 1200  # bands are 8 Hz apart at first, and widen from the knee
CENTRES_HZ = KNEE_HZ * np.expm1(np.linspace(0, np.log1p(TOP_HZ / KNEE_HZ), N_BANDS))
CHUNK_FRAMES = 256
AUDIO_RATES = MIN_AUDIO_FS, 192000


class Spectrum:
    """The bands are the same at every `audio_fs`, so one dictionary serves them all.

    Audio is (n_samples, n_channels), and is transformed a few seconds at a time.
    """

    def __init__(self, audio_fs: float) -> None:
        if not AUDIO_RATES[0] <= audio_fs <= AUDIO_RATES[1]:
            low, high = AUDIO_RATES
            raise InputError(f"the audio's rate must be {low} to {high} Hz, not {audio_fs:g}")
        self._fft, sparse = (
            import_extra("scipy.fft", "music"),
            import_extra("scipy.sparse", "music"),
        )
        self.audio_fs = audio_fs
        self._hop = int(self._fft.next_fast_len(round(audio_fs / FRAME_RATE), real=True))
        length = OVERLAP * self._hop
        self._window = np.hanning(length + 1)[:-1].astype(np.float32)
        bins_hz = np.fft.rfftfreq(length, 1 / audio_fs)
        widths_hz = np.maximum(np.gradient(CENTRES_HZ), bins_hz[1])
        shares = np.maximum(1 - np.abs(bins_hz[:, None] - CENTRES_HZ) / widths_hz, 0)
        # A band holds the power under its triangle, whatever the spacing of the bins.
        self._gather = sparse.csr_array(np.float32(shares * np.gradient(CENTRES_HZ) / widths_hz))
        shares[bins_hz > TOP_HZ, -1] = 1
        self._spread = sparse.csr_array(np.float32(shares.T / shares.sum(axis=1)))

    def times(self, n_samples: int) -> NDArray[np.float64]:
        """The middle of each frame, in seconds."""
        frames = np.arange(-(-n_samples // self._hop) + OVERLAP - 1)
        return np.asarray((frames + 1 - OVERLAP / 2) * self._hop / self.audio_fs)

    def magnitudes(self, audio: NDArray[Any]) -> Float32:
        """(n_frames, n_channels * N_BANDS), with a mean of 1 unless all is silent."""
        bands = np.empty((len(self.times(len(audio))), audio.shape[1] * N_BANDS), np.float32)
        for frames, spectra in self._spectra(audio):
            power = np.square(np.abs(spectra), dtype=float).reshape(-1, spectra.shape[-1])
            bands[frames] = np.sqrt(power @ self._gather).reshape(len(spectra), -1)
        bands /= bands.mean(dtype=float) or 1
        return bands

    def masked(self, audio: NDArray[Any], mask: Callable[[slice], Float32]) -> Iterator[Float32]:
        """The audio in blocks, with each band times `mask(frames)`, shaped as `magnitudes` are."""
        hop, n_channels = self._hop, audio.shape[1]
        synthesis = self._window / (np.square(self._window).sum() / hop)
        tail = np.zeros((OVERLAP - 1, n_channels, hop), np.float32)
        for frames, spectra in self._spectra(audio):
            gains = (mask(frames).reshape(-1, N_BANDS) @ self._spread).reshape(spectra.shape)
            waves = self._fft.irfft(spectra * gains, len(synthesis)) * synthesis
            hops = np.concatenate([tail, np.zeros((len(waves), n_channels, hop), np.float32)])
            for shift, part in enumerate(np.split(waves, OVERLAP, axis=-1)):
                hops[shift : shift + len(waves)] += part
            tail = hops[len(waves) :]
            first = (frames.start + 1 - OVERLAP) * hop
            block = hops[: len(waves)].swapaxes(1, 2).reshape(-1, n_channels)
            yield block[max(-first, 0) : len(audio) - first]

    def _spectra(self, audio: NDArray[Any]) -> Iterator[tuple[slice, NDArray[np.complex64]]]:
        n_frames = len(self.times(len(audio)))
        for start in range(0, n_frames, CHUNK_FRAMES):
            stop = min(start + CHUNK_FRAMES, n_frames)
            first, last = (start + 1 - OVERLAP) * self._hop, stop * self._hop
            samples = audio[max(first, 0) : last].T.astype(np.float32)
            padded = np.pad(samples, [(0, 0), (max(-first, 0), max(last - len(audio), 0))])
            frames = sliding_window_view(padded, len(self._window), axis=1)[:, :: self._hop]
            yield slice(start, stop), self._fft.rfft(frames.swapaxes(0, 1) * self._window)
