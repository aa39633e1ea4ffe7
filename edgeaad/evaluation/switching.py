"""The switch test: how trackers follow a decoder's real scores when attention is made to move.

Few recordings hold a switch, so the talkers' scores trade places in every other stretch.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.engine import Tracker
from edgeaad.evaluation.following import time_to_follow
from edgeaad.files.recording import UNKNOWN
from edgeaad.native.binding import Floats
from edgeaad.native.steering import steering_settings

SWITCH_EVERY_S = 180.0
N_STARTS = 12  # spread over one stretch, so that no figure hangs on where the switches fell
MARKOV_STATES, MOVING_MEAN_S = 16, 40

# From scores (n, 2) and their hop, to the chosen talkers (n,) and the gains (n, 2).
Follower = Callable[[Floats, float], tuple[NDArray[Any], Floats]]


@dataclass(frozen=True)
class Switching:
    delay: float  # seconds until the new talker is chosen and kept; a miss counts the whole stretch
    steady: float  # the share of each stretch's second half spent on them; no choice counts half
    false_per_minute: float  # how often they are left in that half
    benefit_db: float  # their gain over the other talker's, all the time


def tracked(scores: Floats, hop: float, **settings: Any) -> tuple[NDArray[Any], Floats]:
    track = Tracker(2, hop, **settings).process(scores)
    return track.talker, track.gains_db


def moving_mean(scores: Floats, hop: float) -> tuple[NDArray[Any], Floats]:
    """The loser is turned right down, within the engine's default limit and slew."""
    recent = np.ones(max(round(MOVING_MEAN_S / hop), 1))
    talkers = (np.convolve(scores[:, 1] - scores[:, 0], recent)[: len(scores)] > 0).astype(int)
    steering = steering_settings(2)
    limit_db, step_db = steering.limit_mb / 100, steering.slew_mb_per_s / 100 * hop
    gains_db = [[0.0, 0.0]]
    for talker in talkers.tolist():
        moved = [
            gain + (step_db if k == talker else -step_db) for k, gain in enumerate(gains_db[-1])
        ]
        gains_db.append([min(max(gain, -limit_db), 0) for gain in moved])
    return talkers, np.array(gains_db[1:])


FOLLOWERS: dict[str, Follower] = {
    "default": tracked,
    "markov-chain": partial(tracked, n_states=MARKOV_STATES),
    "moving-mean": moving_mean,
}


def switch_test(
    rivals: Floats, follow: Follower, hop: float = 1.0, every: float = SWITCH_EVERY_S
) -> Switching | None:
    """`rivals` is (n, 2): the attended talker's score in each window, and the other's.

    The first stretch is not scored, so it takes two; with fewer the answer is None.
    """
    length = max(round(every / hop), 2)
    runs = []
    for start in sorted({length * i // N_STARTS for i in range(N_STARTS)}):
        n_stretches = (len(rivals) - start) // length
        if n_stretches >= 2:
            attended = np.repeat(np.arange(n_stretches) % 2, length)
            pairs = rivals[start : start + len(attended)]
            talkers, gains_db = follow(np.where(attended[:, None], pairs[:, ::-1], pairs), hop)
            lead_db = np.where(attended, -1, 1) * (gains_db[:, 0] - gains_db[:, 1])
            rows = talkers == attended, talkers == UNKNOWN, lead_db
            right, undecided, lead_db = (row.reshape(-1, length)[1:] for row in rows)
            runs.append(switching_of(right, undecided, lead_db, hop))
    return _mean(runs) if runs else None


def compare_followers(rivals: Floats, hop: float, every: float) -> dict[str, Switching] | None:
    found = {name: switch_test(rivals, follow, hop, every) for name, follow in FOLLOWERS.items()}
    return {name: result for name, result in found.items() if result} or None


def mean_over(listeners: Iterable[Mapping[str, Switching] | None]) -> dict[str, Switching] | None:
    tested = [listener for listener in listeners if listener]
    return {name: _mean([one[name] for one in tested]) for name in FOLLOWERS} if tested else None


def switching_of(
    right: NDArray[Any], undecided: NDArray[Any], lead_db: Floats, hop: float
) -> Switching:
    """Each is (stretch, window), and each stretch starts with a switch."""
    length = right.shape[1]
    starts = (time_to_follow(stretch, hop) for stretch in right)
    # A window is decided at its end.
    delays = [length * hop if start is None else start + hop for start in starts]
    half = length // 2
    return Switching(
        delay=float(np.mean(delays)),
        steady=float(np.mean(right[:, half:] + undecided[:, half:] / 2)),
        false_per_minute=float(np.mean(right[:, half - 1 : -1] & ~right[:, half:]) * 60 / hop),
        benefit_db=float(lead_db.mean()),
    )


def _mean(results: Iterable[Switching]) -> Switching:
    return Switching(*np.mean([astuple(result) for result in results], axis=0).tolist())
