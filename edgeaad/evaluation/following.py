"""How well gains follow attention that moves."""

import math
from dataclasses import dataclass

import numpy as np

HOLD_SECONDS = 10  # a switch counts as followed once the new talker stays favoured this long


@dataclass(frozen=True)
class Following:
    """Shares of all the time, switches included, and the seconds that each switch took."""

    favoured: float  # the attended talker is louder than every other
    misled: float  # another talker is louder
    neutral: float
    switch_delays: list[float | None]  # 0 if favoured already, None if attention moved on first


def following(attended: np.ndarray, gains_db: np.ndarray, hop: float) -> Following:
    """Score `gains_db`, (n, n_talkers), each in force at the end of a hop spent on `attended`."""
    is_attended = np.arange(gains_db.shape[1]) == attended[:, None]
    lead_db = gains_db[is_attended] - np.where(is_attended, -np.inf, gains_db).max(axis=1)
    stretches = np.split(lead_db > 0, np.flatnonzero(np.diff(attended)) + 1)
    return Following(
        favoured=float(np.mean(lead_db > 0)),
        misled=float(np.mean(lead_db < 0)),
        neutral=float(np.mean(lead_db == 0)),
        switch_delays=[time_to_follow(favoured, hop) for favoured in stretches[1:]],
    )


def time_to_follow(right: np.ndarray, hop: float) -> float | None:
    """The seconds into a stretch from which `right` holds for `HOLD_SECONDS`, if it ever does."""
    hold = math.ceil(HOLD_SECONDS / hop)
    so_far = np.concatenate(([0], np.cumsum(right)))
    starts = np.flatnonzero(so_far[hold:] - so_far[:-hold] == hold)
    return int(starts[0]) * hop if len(starts) else None
