"""The engine's last stage on its own, for people with a decoder of their own."""

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.engine.decision import Track
from edgeaad.errors import InputError
from edgeaad.native.binding import Floats
from edgeaad.native.quantize import real_rows
from edgeaad.native.steering import steering_settings
from edgeaad.native.tracker import MAX_SMOOTHED, NativeTracker

MAX_CORRELATION = 2  # a little beyond 1 does no harm; far beyond it is another kind of score
MAX_NATS = 1000  # below a window's best; the tracker believes far less


class Tracker:
    """Turns scores into a belief and gains, with no labels.

    The scores are correlations or, with `log_likelihoods`, the natural logarithms of each talker's
    likelihood. `strength` is a model's held-out evidence, if it is known. The other settings are
    `Engine`'s.
    """

    def __init__(
        self,
        n_talkers: int = 2,
        hop: float | None = None,
        *,
        method: str | None = None,
        dwell: float | None = None,
        n_states: int | None = None,
        limit_db: float | None = None,
        slew_db_per_s: float | None = None,
        log_likelihoods: bool = False,
        strength: float = 0.0,
    ) -> None:
        steering = steering_settings(
            n_talkers,
            hop=hop,
            method=method,
            dwell=dwell,
            n_states=n_states,
            limit_db=limit_db,
            slew_db_per_s=slew_db_per_s,
        )
        self._log_likelihoods = bool(log_likelihoods)
        self._native = NativeTracker(steering, strength, self._log_likelihoods)

    def process(self, scores: ArrayLike) -> Track:
        """Take the next windows' scores, (n, n_talkers), with NaN where there is none. Causal."""
        return Track.of(self._native.process(self._checked(scores)), self._native.n_talkers)

    def smooth(self, scores: ArrayLike) -> Track:
        """Label a whole recording: each Bayesian belief is given the later windows too.

        It has no talker anywhere unless the recording as a whole shows evidence. It neither uses
        nor changes what `process` has seen.
        """
        rows = self._checked(scores)
        if len(rows) > MAX_SMOOTHED:
            raise InputError(f"at most {MAX_SMOOTHED} windows can be smoothed at once")
        return Track.of(self._native.smooth(rows), self._native.n_talkers)

    def _checked(self, scores: ArrayLike) -> Floats:
        rows = real_rows(scores, self._native.n_talkers, "scores", "talker").astype(np.float64)
        if not self._log_likelihoods:
            if np.any(np.abs(rows) > MAX_CORRELATION):
                raise InputError(
                    "scores must be correlations, between -1 and 1; or say log_likelihoods=True"
                )
            return rows
        best = np.fmax.reduce(rows, axis=1, keepdims=True)
        if np.isinf(best).any():
            raise InputError("each window's best log-likelihood must be finite")
        return np.maximum(rows - best, -MAX_NATS)
