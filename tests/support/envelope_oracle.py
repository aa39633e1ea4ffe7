"""The envelope of Biesmans et al. (2017) in float64, straight from its definition."""

from fractions import Fraction

import numpy as np
from scipy import signal

BANK_FS = 8000


def centre_frequencies():
    """1.5 ERB apart, with equal margins to 150 and 4000 Hz."""
    low, high = 9.2645 * np.log1p(0.00437 * np.array([150, 4000]))
    steps = np.arange(0, high - low, 1.5)
    return np.expm1((steps + (low + high - steps[-1]) / 2) / 9.2645) / 0.00437


def gammatone(centre):
    t = np.arange(BANK_FS // 10) / BANK_FS
    decay = 2 * np.pi * 1.5 * (24.7 + centre / 9.265)
    return decay**4 * t**3 * np.exp(-decay * t) * np.cos(2 * np.pi * centre * t) / (3 * BANK_FS)


def resample(x, old_fs, new_fs):
    """Without delay."""
    return signal.resample_poly(x, *(Fraction(new_fs) / Fraction(old_fs)).as_integer_ratio())


def envelope(audio, audio_fs, fs):
    """Of one talker's audio, (n_frames,), with full scale at 1."""
    audio = resample(audio, audio_fs, BANK_FS)
    bands = (signal.oaconvolve(audio, gammatone(f))[: len(audio)] for f in centre_frequencies())
    return resample(sum(np.abs(band) ** 0.6 for band in bands), BANK_FS, fs)


def band_passed_correlation(a, b, fs):
    """Pearson's correlation from 1 to 9 Hz, once the filter has settled."""
    n = min(len(a), len(b))
    band = signal.butter(2, (1, 9), "bandpass", fs=fs, output="sos")
    return np.corrcoef(signal.sosfilt(band, [a[:n], b[:n]])[:, round(fs) :])[0, 1]
