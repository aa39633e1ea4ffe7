"""Accuracy that was not measured: without labels, and at other window lengths. For two talkers."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.native.binding import Floats
from edgeaad.native.quantize import real_rows

MIN_WINDOWS = 10
RESAMPLES = 1000
NORMAL = NormalDist()

# The mean of |x| for x ~ N(d, 1), by which a ratio is turned back into d.
_SEPARATIONS = np.linspace(0, 6, 1201)
_MEAN_SIZES = [2 * NORMAL.pdf(d) + d * math.erf(d / math.sqrt(2)) for d in _SEPARATIONS.tolist()]


@dataclass(frozen=True)
class Estimate:
    """An accuracy, and its 95 % interval."""

    accuracy: float
    low: float
    high: float


def _pairs(scores: ArrayLike) -> Floats:
    rows: Floats = real_rows(scores, 2, "scores", "talker").astype(float)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < MIN_WINDOWS or np.abs(rows).max() >= 1 or not np.ptp(rows.sum(axis=1)):
        raise InputError(f"give the correlations of {MIN_WINDOWS} windows or more, within ±1")
    return rows


def _unlabelled(pairs: Floats) -> float:
    """The sum of the scores shows their noise, and the size of their difference the rest."""
    spread = float(np.std(pairs[:, 0] + pairs[:, 1], ddof=1))
    ratio = np.abs(pairs[:, 0] - pairs[:, 1]).mean() / spread if spread else 0.0
    return NORMAL.cdf(float(np.interp(ratio, _MEAN_SIZES, _SEPARATIONS)))


def estimate_accuracy(scores: ArrayLike) -> Estimate:
    """A decoder's accuracy from its correlations, (n_windows, 2), with no labels (Lopez-Gordo et
    al. 2025). A decoder that is locked onto the wrong talker looks just as good."""
    pairs, rng = _pairs(scores), np.random.default_rng(0)
    accuracy = _unlabelled(pairs)
    resampled = np.array([_unlabelled(rng.choice(pairs, len(pairs))) for _ in range(RESAMPLES)])

    # A bias-corrected and accelerated interval; the jackknife leaves out groups, to stay quick.
    below = np.mean(resampled < accuracy) + np.mean(resampled == accuracy) / 2
    bias = NORMAL.inv_cdf(float(np.clip(below, 1 / RESAMPLES, 1 - 1 / RESAMPLES)))
    groups = np.array_split(np.arange(len(pairs)), min(len(pairs), 100))
    left_out = np.array([_unlabelled(np.delete(pairs, group, axis=0)) for group in groups])
    pulls = left_out.mean() - left_out
    acceleration = np.sum(pulls**3) / (6 * np.sum(pulls**2) ** 1.5) if pulls.any() else 0.0
    edges = [bias + NORMAL.inv_cdf(share) for share in (0.025, 0.975)]
    shares = [NORMAL.cdf(bias + edge / (1 - acceleration * edge)) for edge in edges]
    return Estimate(accuracy, *np.quantile(resampled, shares).tolist())


def predict_curve(
    scores: ArrayLike, window: float, windows: Sequence[float], rate: float = 32
) -> list[float]:
    """The accuracy at each of `windows` seconds, from correlations at one (Geirnaert et al. 2025).

    `scores` is (n_windows, 2): attended, then unattended. `rate` is the decoder's, in Hz.
    """
    pairs = _pairs(scores)
    known, wanted = window * rate - 1, np.asarray(windows, float) * rate - 1
    if not (known > 0 and np.all(wanted > 0)):
        raise InputError("every window must hold more than one sample")
    leads = np.arctanh(pairs[:, 0]) - np.arctanh(pairs[:, 1])
    means = leads.mean() + np.mean(pairs[:, 0] - pairs[:, 1]) / 2 * (1 / wanted - 1 / known)
    spreads = max(leads.std(ddof=1), np.finfo(float).eps) * np.sqrt(known / wanted)
    return [NORMAL.cdf(z) for z in (means / spreads).tolist()]


class RunningAccuracy:
    """The accuracy that windows of 30 s would have had over the last half hour of a live stream.

    Shorter windows, or fewer of them, hold too little to tell it from chance.
    """

    WINDOW_S, MEMORY_S = 30, 1800

    def __init__(self) -> None:
        self.accuracy: float | None = None
        self._pending: list[Sequence[float | None]] = []
        self._windows: deque[Floats] = deque(maxlen=self.MEMORY_S // self.WINDOW_S)
        self._start = 0.0

    def add(self, t: float, scores: Sequence[float | None] | None) -> None:
        """Take the correlations of the window that ends at `t`."""
        if scores is None or len(scores) != 2 or None in scores:
            self._pending, self._start = [], t
            return
        self._pending.append(scores)
        if t - self._start < self.WINDOW_S:
            return
        self._windows.append(np.mean(np.array(self._pending, float), axis=0))
        self._pending, self._start = [], t
        if len(self._windows) >= MIN_WINDOWS:
            self.accuracy = round(_unlabelled(np.array(self._windows)), 2)
