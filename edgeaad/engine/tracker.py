"""The engine's last stage on its own, for people with a decoder of their own."""

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.engine.decision import Track
from edgeaad.errors import InputError
from edgeaad.native.quantize import real_rows
from edgeaad.native.steering import NativeTracker, steering_settings

MAX_SCORE = 2  # a little beyond 1 does no harm; far beyond it is another kind of score


class Tracker:
    """Turns correlations into a belief and gains, causally and with no labels.

    `strength` is a model's held-out evidence, if it is known. The other settings are `Engine`'s.
    """

    def __init__(
        self,
        n_talkers: int = 2,
        hop: float | None = None,
        *,
        n_states: int | None = None,
        limit_db: float | None = None,
        slew_db_per_s: float | None = None,
        strength: float = 0.0,
    ) -> None:
        steering = steering_settings(
            n_talkers, hop=hop, n_states=n_states, limit_db=limit_db, slew_db_per_s=slew_db_per_s
        )
        self._native = NativeTracker(steering, strength)

    def process(self, scores: ArrayLike) -> Track:
        """Take the next windows' correlations, (n, n_talkers), with NaN where there is none."""
        n_talkers = self._native.n_talkers
        rows = real_rows(scores, n_talkers, "scores", "talker").astype(np.float64)
        if np.any(np.abs(rows) > MAX_SCORE):
            raise InputError("scores must be correlations, between -1 and 1")
        return Track.of(self._native.process(rows), n_talkers)
