"""How far an accuracy can be trusted: its confidence interval, and what guessing would reach."""

from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

from edgeaad.native.binding import Floats

LEVEL = 0.025  # in each tail
FEWEST_TRIALS = 6  # below this, not even a perfect score is rarer than LEVEL
Z = NormalDist().inv_cdf(1 - LEVEL)
# Held-out trials train each other's models, so a chance likeness between two counts for both.
# That doubles the variance of their sum, and a test that assumes independence must ask for more.
CROSS_VALIDATED_LEVEL = NormalDist().cdf(-Z * 2**0.5)
GRID = 2**15  # steps into which the leads' total size is cut
Interval = tuple[float, float]


def threshold_of_guesses(chance: float, n_guesses: float) -> float:
    """The accuracy that so many independent guesses exceed no more than `LEVEL` of the time."""
    n = max(round(n_guesses), 1)
    k = np.arange(n)
    steps = np.log((n - k) / (k + 1) * chance / (1 - chance))
    log_mass = n * np.log1p(-chance) + np.concatenate(([0], np.cumsum(steps)))
    return _critical(np.exp(log_mass), LEVEL) / n


def threshold_of_runs(chance: float, leads: Floats) -> float:
    """The same for windows that err in runs, as a direction decoder's do when the EEG drifts.

    `leads` is what each run adds to the accuracy above chance. This is the sign-flip test: under
    guessing, each could as well have fallen short by as much. Where the runs are too few to reach
    its level, all of them must lead.
    """
    sizes = np.abs(leads[leads != 0])
    if len(sizes) < FEWEST_TRIALS:
        return 1.0
    step = sizes.sum() / GRID
    shifts = np.floor(sizes / step).astype(int) + 1  # rounding up errs on the safe side
    mass, reach = np.eye(1, shifts.sum() + 1)[0], 1
    for shift in shifts:
        mass[:reach] /= 2
        mass[shift : shift + reach] += mass[:reach]
        reach += shift
    level = max(CROSS_VALIDATED_LEVEL, 1.5 * 0.5 ** len(sizes))
    return min(chance + float(2 * _critical(mass, level) * step - sizes.sum()), 1.0)


def _critical(mass: Floats, level: float) -> int:
    return int(np.searchsorted(np.cumsum(mass), 1 - level))


def interval_over_listeners(accuracies: Sequence[float]) -> Interval:
    """Student's, for the mean of two or more."""
    n, mean = len(accuracies), float(np.mean(accuracies))
    margin = student(n - 1) * float(np.std(accuracies, ddof=1)) / n**0.5
    return max(mean - margin, 0.0), min(mean + margin, 1.0)


def interval_over_runs(correct: Floats, counted: Floats) -> Interval:
    """Wilson's, on as many independent windows as the spread between the runs bears out (after
    Korn and Graubard)."""
    correct, counted = correct[counted > 0], counted[counted > 0]
    n_runs, n_windows = len(counted), counted.sum()
    if n_runs < 2:
        return 0.0, 1.0
    p = float(correct.sum() / n_windows)
    variance = n_runs / (n_runs - 1) * np.sum((correct - p * counted) ** 2) / n_windows**2
    borne_out = p * (1 - p) / variance if variance > 1e-12 else n_windows
    n = min(borne_out, n_windows) * (Z / student(n_runs - 1)) ** 2
    centre = (p * n + Z**2 / 2) / (n + Z**2)
    margin = Z * np.sqrt(p * (1 - p) * n + Z**2 / 4) / (n + Z**2)
    return float(np.clip(centre - margin, 0, p)), float(np.clip(centre + margin, p, 1))


@cache
def student(degrees: int) -> float:
    """The critical t. With t = √degrees tan θ, the density is a power of cos θ."""
    edges = np.linspace(0, np.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    angle = np.interp((1 - 2 * LEVEL) * mass[-1], mass, edges[1:])
    return float(degrees**0.5 * np.tan(angle))
