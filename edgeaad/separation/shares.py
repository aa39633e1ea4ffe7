"""How much of each component belongs to the attended instrument, by the EEG's evidence.

The decoded envelope is taken to be the sum of the components' parts in the mixture's envelope,
the attended ones in full and the others weakened, in Gaussian noise. The shares are the posterior
mean. They stay at the prior unless the EEG is good or long enough to move them.
"""

import numpy as np

from edgeaad.native.binding import Floats
from edgeaad.native.nmf import FLOOR, Float32
from edgeaad.separation.nmf import Nmf
from edgeaad.separation.spectrum import CENTRES_HZ, CHUNK_FRAMES, FRAME_RATE, N_BANDS

IGNORED = 0.3  # the response to an ignored source, as for speech: correlations of 0.035 to 0.116
MISFIT = 0.001  # the variance that no length of EEG averages away, as a share of the signal's
POWER_LAW = 0.6


def envelope_parts(v: Float32, nmf: Nmf) -> Floats:
    """(n_frames, n_components). A row's sum is about the engine's envelope of the mixture."""
    erbs = 9.2645 * np.log1p(0.00437 * np.tile(CENTRES_HZ, v.shape[1] // N_BANDS))
    gammatones = np.float32((1 + (erbs[:, None] / 1.5 - 3.56 - np.arange(15)) ** 2) ** -4)
    parts = np.empty(nmf.h.shape)
    for first in range(0, len(v), CHUNK_FRAMES):
        frames = slice(first, first + CHUNK_FRAMES)
        h, power = nmf.h[frames], np.square(v[frames])
        loudness = power * ((power @ gammatones + FLOOR) ** (POWER_LAW / 2 - 1) @ gammatones.T)
        parts[frames] = h * (loudness / (h @ nmf.w + FLOOR) @ nmf.w.T)
    return parts


def band_passed(columns: Floats, band: tuple[float, float]) -> Floats:
    """As a pass forwards and one backwards through the engine's second-order edges leave them."""
    hz = np.fft.rfftfreq(len(columns), 1 / FRAME_RATE)[:, None]
    gains = hz**4 / (hz**4 + band[0] ** 4) / (1 + (hz / band[1]) ** 4)
    return np.fft.irfft(np.fft.rfft(columns, axis=0) * gains, len(columns), axis=0)


def posterior_shares(
    parts: Floats, decoded: Floats, prior: Floats, band: tuple[float, float]
) -> Floats:
    """`parts` and `decoded`, (n_frames,), hold only the `band`, which makes frames redundant."""
    expected = parts @ (IGNORED + (1 - IGNORED) * prior)
    agreement = decoded @ expected
    if not agreement > 0:
        return prior
    gain = agreement / (expected @ expected)
    residual, slopes = decoded - gain * expected, gain * (1 - IGNORED) * parts
    noise = residual.var() * FRAME_RATE / (2 * (band[1] - band[0])) + MISFIT * gain * agreement
    precision = slopes.T @ slopes + np.diag(noise / (prior * (1 - prior)))
    return np.clip(prior + np.linalg.solve(precision, slopes.T @ residual), 0, 1)
