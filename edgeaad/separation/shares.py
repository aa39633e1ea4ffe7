"""How much of each component belongs to the attended instrument, by the EEG's evidence.

Any set of shares splits the mixture in two, and so predicts the decoded envelope: the instrument's
own, plus a weaker copy of the rest's. The shares are the likeliest ones under Gaussian noise and a
Gaussian prior. They stay at the prior unless the EEG is good or long enough to move them.
"""

import numpy as np
from numpy.typing import NDArray

from edgeaad.native.binding import Floats
from edgeaad.native.envelope import ENVELOPE_BANDS
from edgeaad.native.nmf import FLOOR, Float32
from edgeaad.separation.nmf import Nmf
from edgeaad.separation.spectrum import CENTRES_HZ, CHUNK_FRAMES, FRAME_RATE, N_BANDS

IGNORED = 0.3  # the response to the rest, as for speech: correlations of 0.035 to 0.116
MISFIT = 0.002  # noise that no length of EEG averages away, as a share of the prediction's energy
N_STEPS, STEP_SIZE = 3, 0.7  # of Gauss and Newton
LEAST_SHARE = 0.05  # of a band, since the power law is infinitely steep at 0
POWER_LAW, LOWEST_BAND_HZ, ERBS_APART = 0.6, 178.7, 1.5  # as in the engine's envelope


class Evidence:
    """`decoded`, (n_frames,), is the envelope from the EEG, in the pass `band`. It counts only in
    the frames that are `heard`. `v` is the mixture's magnitudes."""

    def __init__(
        self, v: Float32, decoded: Floats, heard: NDArray[np.bool_], band: tuple[float, float]
    ) -> None:
        self._decoded, self._heard, self._band = decoded[heard], heard, band
        self._gammatones = np.tile(_gammatones(), (v.shape[1] // N_BANDS, 1))
        chunks = np.array_split(v, len(v) // CHUNK_FRAMES + 1)
        powers = np.concatenate([np.square(chunk) @ self._gammatones for chunk in chunks])
        self._levels = powers ** (POWER_LAW / 2)

    @property
    def correlation(self) -> float:
        """Of the decoded envelope with the mixture's."""
        envelope = self._passed(self._levels.sum(axis=1))
        sizes = np.linalg.norm(envelope) * np.linalg.norm(self._decoded)
        return float(envelope @ self._decoded / sizes) if sizes else 0.0

    def shares(self, nmf: Nmf, prior: Floats) -> Floats:
        h, w = nmf.h.astype(float), nmf.w @ self._gammatones
        redundancy = FRAME_RATE / (2 * (self._band[1] - self._band[0]))
        shares = prior
        for _ in range(N_STEPS if len(self._decoded) >= FRAME_RATE else 0):
            predicted, slopes = self._predict(h, w, shares)
            agreement = predicted @ self._decoded
            if not agreement > 0:
                break
            gain = agreement / (predicted @ predicted)
            # The gain is fitted afresh, so a change that only scales the prediction is none.
            slopes = gain * (slopes - np.outer(predicted, predicted @ slopes * gain / agreement))
            residual = self._decoded - gain * predicted
            noise = redundancy * residual.var() + MISFIT * gain * agreement
            precision = slopes.T @ slopes + np.diag(noise / (prior * (1 - prior)))
            change = np.linalg.solve(precision, slopes.T @ (residual + slopes @ (shares - prior)))
            shares = shares + STEP_SIZE * (np.clip(prior + change, 0, 1) - shares)
        return shares

    def _predict(self, h: Floats, w: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """The decoded envelope up to a gain, and its slope with each share."""
        whole = h @ w + FLOOR
        split = np.clip((h * shares) @ w / whole, LEAST_SHARE, 1 - LEAST_SHARE)
        own, rest = (self._levels * part**POWER_LAW for part in (split, 1 - split))
        attended, ignored = self._passed(own.sum(axis=1)), self._passed(rest.sum(axis=1))
        weight = IGNORED * attended.std() / (ignored.std() + FLOOR)
        by_band = POWER_LAW * (own / split - weight * rest / (1 - split)) / whole
        return attended + weight * ignored, self._passed(h * (by_band @ w.T))

    def _passed(self, signals: Floats) -> Floats:
        """As the engine's band edges, forwards and backwards, have left the decoded envelope."""
        hz, (low, high) = np.fft.rfftfreq(len(signals), 1 / FRAME_RATE), self._band
        gains = hz**4 / (hz**4 + low**4) / (1 + (hz / high) ** 4)
        return np.fft.irfft(np.fft.rfft(signals.T) * gains, len(signals)).T[self._heard]


def _gammatones() -> Floats:
    """The power gains, (N_BANDS, ENVELOPE_BANDS), of the engine's filter bank."""
    erbs = 9.2645 * (np.log1p(0.00437 * CENTRES_HZ) - np.log1p(0.00437 * LOWEST_BAND_HZ))
    return np.asarray((1 + (erbs[:, None] / ERBS_APART - np.arange(ENVELOPE_BANDS)) ** 2) ** -4)
