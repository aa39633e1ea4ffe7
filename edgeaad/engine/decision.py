"""What the engine and the tracker answer, in users' units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeaad.native.binding import ONE_Q16, Floats
from edgeaad.native.steering import HEALTH, NO_SCORE, NO_TALKER, STATUSES, RawDecisions

DECIMALS = 10**5  # all that Q16 holds


@dataclass(frozen=True, slots=True)
class Decision:
    """The verdict on the window that ends `t` seconds into the stream.

    `scores` is this window's own evidence for each talker: None if there is none at all, and with
    None for a silent talker. `p` is the tracked belief. Unless `status` is "ok", `talker` is None
    and `gains_db` head for 0. `bad_channels` names those left out, each "flat", "railed" or
    "noisy". Direction models add this window's `direction` and its posterior.
    """

    t: float
    status: str
    scores: list[float | None] | None
    p: list[float]
    talker: int | None
    gains_db: list[float]
    bad_channels: dict[str, str] = field(default_factory=dict)
    direction: int | None = None
    p_direction: list[float] | None = None
    by_direction: bool = False

    def to_dict(self) -> dict[str, Any]:
        names = ["t", "status", "scores", "p", "talker", "gains_db", "bad_channels"]
        if self.by_direction:
            names += ["direction", "p_direction"]
        return {name: getattr(self, name) for name in names}


def _fraction(value_q16: int) -> float:
    return round(value_q16 * DECIMALS / ONE_Q16) / DECIMALS


def _fractions(values_q16: list[int]) -> list[float]:
    return list(map(_fraction, values_q16))


def to_decisions(
    raw: RawDecisions, n: int, channels: Sequence[str], n_directions: int
) -> list[Decision]:
    """One `Decision` for each of the C library's, for `n` talkers."""
    decisions = []
    columns = (
        "t_ms",
        "state",
        "talker",
        "direction",
        "scores_q16",
        "p_q16",
        "p_direction_q16",
        "gains_mb",
    )
    healths = raw["health"][:, : len(channels)].tolist()
    for health, *row in zip(healths, *(raw[column].tolist() for column in columns), strict=True):
        t_ms, state, talker, direction, scores_q16, p_q16, p_direction_q16, gains_mb = row
        scores = [None if s == NO_SCORE else _fraction(s) for s in scores_q16[:n]]
        scored = scores.count(None) < n
        directed = direction != NO_TALKER
        bad = zip(channels, health, strict=True) if any(health) else ()
        decisions.append(
            Decision(
                t=t_ms / 1000,
                status=STATUSES[state],
                scores=scores if scored else None,
                p=_fractions(p_q16[:n]),
                talker=None if talker == NO_TALKER else talker,
                gains_db=[gain / 100 for gain in gains_mb[:n]],
                bad_channels={c: HEALTH[h] for c, h in bad if h},
                direction=direction if directed else None,
                p_direction=_fractions(p_direction_q16[:n_directions]) if directed else None,
                by_direction=n_directions > 0,
            )
        )
    return decisions


@dataclass(frozen=True, eq=False)
class Track:
    """Consecutive decisions as arrays.

    `t`, `talker` and `direction` (-1 for none) and `evidence` (what the gate saw) are (n,).
    `scores` (NaN for none), `p` and `gains_db` are (n, n_talkers). `shares`, (n, 3), is the say
    of the plain, the whitened and the self-taught branch.
    """

    t: Floats
    scores: Floats
    evidence: Floats
    p: Floats
    talker: NDArray[np.int32]
    direction: NDArray[np.int32]
    gains_db: Floats
    shares: Floats

    @classmethod
    def of(cls, raw: RawDecisions, n_talkers: int) -> Self:
        scores_q16 = raw["scores_q16"][:, :n_talkers]
        return cls(
            t=raw["t_ms"] / 1000,
            scores=np.where(scores_q16 == NO_SCORE, np.nan, scores_q16 / ONE_Q16),
            evidence=raw["evidence_q16"] / ONE_Q16,
            p=raw["p_q16"][:, :n_talkers] / ONE_Q16,
            talker=raw["talker"].copy(),
            direction=raw["direction"].copy(),
            gains_db=raw["gains_mb"][:, :n_talkers] / 100,
            shares=raw["shares_q16"] / ONE_Q16,
        )
