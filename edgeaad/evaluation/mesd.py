"""The minimal expected switch duration (Geirnaert, Francart and Bertrand 2020).

A gain control of N states steps towards the attended talker with probability p every tau seconds,
and away otherwise. With just enough states to be steady, how long does it take to follow a switch?
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError

# Part of the definition: optima sit just above a step in N, so a finer grid gives other values.
GRID_POINTS = 1000
# With less drift than this over the whole chain, the closed form loses its digits to cancellation.
NEGLIGIBLE_DRIFT = 1e-5


@dataclass(frozen=True)
class Mesd:
    """The best working point on an accuracy curve."""

    mesd: float  # seconds
    n_states: int
    tau_opt: float
    p_opt: float
    n_dropped: int  # points at or below chance, whose removal flatters the decoder
    at_boundary: bool  # a better working point may lie outside the measured windows


def mesd(
    tau: ArrayLike, p: ArrayLike, n_min: int = 5, confidence: float = 0.8, comfort: float = 0.65
) -> Mesd:
    """The MESD of a decoder that has accuracy `p[i]` on windows of `tau[i]` seconds.

    The control has at least `n_min` states, and enough to stay above the relative gain `comfort`
    for the share `confidence` of the time.
    """
    windows, accuracies = _sorted_curve(tau, p)
    _check_control(n_min, confidence, comfort)
    useful = accuracies > 0.5
    if not useful.any():
        raise InputError("no accuracy is above 0.5, so the gain would never follow the listener")
    windows, accuracies = windows[useful], accuracies[useful]

    n_points = GRID_POINTS if len(windows) > 1 else 1
    grid_tau = np.linspace(windows[0], windows[-1], n_points)
    grid_p = np.interp(grid_tau, windows, accuracies)
    n_states = _fewest_states(grid_p, n_min, confidence, comfort)
    durations = grid_tau * _expected_steps(grid_p, n_states, comfort)
    best = int(durations.argmin())
    return Mesd(
        mesd=float(durations[best]),
        n_states=int(n_states[best]),
        tau_opt=float(grid_tau[best]),
        p_opt=float(grid_p[best]),
        n_dropped=int((~useful).sum()),
        at_boundary=best in (0, n_points - 1),
    )


def _sorted_curve(tau: ArrayLike, p: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    windows, accuracies = np.atleast_1d(np.asarray(tau, float), np.asarray(p, float))
    if windows.ndim != 1 or windows.shape != accuracies.shape:
        raise InputError(
            f"tau has shape {windows.shape} and p {accuracies.shape}: give one accuracy per window"
        )
    if not np.all(np.isfinite(windows) & (windows > 0)):
        raise InputError("every window length in tau must be a positive number of seconds")
    if not np.all((accuracies >= 0) & (accuracies <= 1)):
        raise InputError("every accuracy in p must be a fraction from 0 to 1, such as 0.73")
    windows, order = np.unique(windows, return_index=True)
    if len(order) < len(accuracies):
        raise InputError("tau repeats a window length: give each one once")
    return windows, accuracies[order]


def _check_control(n_min: int, confidence: float, comfort: float) -> None:
    if not (n_min >= 2 and n_min % 1 == 0):
        raise InputError(f"n_min must be a whole number of at least 2, not {n_min}")
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be above 0 and below 1, not {confidence}")
    if not 0 <= comfort < 1:
        raise InputError(f"comfort must be at least 0 and below 1, not {comfort}")


def _log_odds_against(p: np.ndarray) -> np.ndarray:
    """ln((1 - p) / p): accurate near chance, and -inf at p = 1."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log1p((1 - 2 * p) / p))


def _fewest_states(p: np.ndarray, n_min: int, confidence: float, comfort: float) -> np.ndarray:
    """The smallest N whose confidence interval starts at or above the comfort level.

    The condition is not monotone in N, so the search only moves upwards. One more state lifts the
    interval by at most 1 and the comfort level by `comfort`, so it may skip what cannot pass.
    """
    n_states = np.full(len(p), float(n_min))
    pending, n, log_q = np.arange(len(p)), n_states.copy(), _log_odds_against(p)
    while len(pending):
        lowest = n + 1 - np.log1p(confidence * np.expm1(n * log_q)) / log_q
        failed = (np.floor(lowest) - 1) / (n - 1) < comfort
        shortfall = comfort * (n - 1) + 1 - lowest
        n += np.maximum(np.floor(shortfall / (1 - comfort)), np.ceil(np.spacing(n)))
        pending, n, log_q = pending[failed], n[failed], log_q[failed]
        n_states[pending] = n
    return n_states


def _expected_steps(p: np.ndarray, n_states: np.ndarray, comfort: float) -> np.ndarray:
    """Mean steps up to the comfort level, from where the chain rested before the switch."""
    if comfort == 0:
        return np.zeros_like(p)
    climb = np.maximum(np.ceil(comfort * (n_states - 1) + 1) - 1, 1)
    drift = 2 * p - 1
    escape = -np.expm1(climb * _log_odds_against(p))
    biased = climb / (drift * escape) - (1 - p) * (2 * p + (1 - p) * escape) / drift**2
    unbiased = (climb + 1) * (2 * climb + 1) / 3
    return np.asarray(np.where(climb * drift < NEGLIGIBLE_DRIFT, unbiased, biased))
