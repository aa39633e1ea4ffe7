"""The C tracker, on its own."""

from typing import Any

import numpy as np

from edgeaad.native.binding import ONE_Q16, Floats, check, create, ffi, lib, to_fixed
from edgeaad.native.decisions import NO_SCORE, NO_TALKER, RAW_DECISION, RawDecisions

MAX_SMOOTHED: int = lib.EAAD_MAX_SMOOTHED


class NativeTracker:
    """The evidence gate, the belief and the gain law. Scores are (n, n_talkers), NaN for none."""

    def __init__(self, steering: Any, strength: float, log_likelihoods: bool) -> None:
        self.n_talkers: int = steering.n_talkers
        self._config = {
            "steering": steering,
            "strength_q16": to_fixed(strength, ONE_Q16, "strength"),
            "log_likelihoods": log_likelihoods,
        }
        self._tracker, self._memory = create("tracker", "cannot track", **self._config)

    def process(self, scores: Floats) -> RawDecisions:
        decisions, pointer = self._undecided(scores)
        lib.eaad_tracker_process(self._tracker, pointer, len(decisions))
        return decisions

    def smooth(self, scores: Floats) -> RawDecisions:
        decisions, pointer = self._undecided(scores)
        config = ffi.new("eaad_tracker_config *", self._config)
        check(lib.eaad_smooth(config, pointer, len(decisions)))
        return decisions

    def _undecided(self, scores: Floats) -> tuple[RawDecisions, Any]:
        decisions = np.zeros(len(scores), RAW_DECISION)
        decisions["direction"] = NO_TALKER
        scores_q16 = np.where(np.isnan(scores), NO_SCORE, np.rint(scores * ONE_Q16))
        decisions["scores_q16"][:, : self.n_talkers] = scores_q16
        return decisions, ffi.from_buffer("eaad_decision[]", decisions)
