"""What the engine and the tracker answer, in users' units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeaad.native.binding import ONE_Q16, Floats
from edgeaad.native.decisions import HEALTH, NO_TALKER, STATUSES, RawDecisions, to_scores, unpacked


@dataclass(slots=True)  # not frozen, which would take four times as long to build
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
        fields: dict[str, Any] = {
            "t": self.t,
            "status": self.status,
            "scores": self.scores,
            "p": self.p,
            "talker": self.talker,
            "gains_db": self.gains_db,
            "bad_channels": self.bad_channels,
        }
        if self.by_direction:
            fields.update(direction=self.direction, p_direction=self.p_direction)
        return fields


def to_decisions(
    raw: RawDecisions, n_talkers: int, channels: Sequence[str], n_directions: int
) -> list[Decision]:
    """One `Decision` for each of the C library's."""
    decisions: list[Decision] = []
    rows = unpacked(raw, len(channels), n_talkers, n_directions)
    for (t_ms, state, talker, direction, n_scored, all_good), (scores, p, gains), posterior in rows:
        directed = direction != NO_TALKER
        decisions.append(
            Decision(
                t_ms / 1000,
                STATUSES[state],
                scores if n_scored == n_talkers else _with_gaps(scores) if n_scored else None,
                p,
                None if talker == NO_TALKER else talker,
                gains,
                {} if all_good else _faults(channels, raw["health"][len(decisions)].tolist()),
                direction if directed else None,
                posterior if directed else None,
                n_directions > 0,
            )
        )
    return decisions


def _with_gaps(scores: list[float]) -> list[float | None]:
    return [None if math.isnan(score) else score for score in scores]


def _faults(channels: Sequence[str], health: list[int]) -> dict[str, str]:
    return {name: HEALTH[state] for name, state in zip(channels, health, strict=False) if state}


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
        return cls(
            t=raw["t_ms"] / 1000,
            scores=to_scores(raw["scores_q16"][:, :n_talkers]),
            evidence=raw["evidence_q16"] / ONE_Q16,
            p=raw["p_q16"][:, :n_talkers] / ONE_Q16,
            talker=raw["talker"].copy(),
            direction=raw["direction"].copy(),
            gains_db=raw["gains_mb"][:, :n_talkers] / 100,
            shares=raw["shares_q16"] / ONE_Q16,
        )
