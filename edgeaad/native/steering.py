"""The tracker, and the settings and decisions that it shares with the engine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.native.binding import ONE_Q16, Floats, check, create, ffi, lib, to_fixed

STATUSES = {
    lib.EAAD_STATE_OK: "ok",
    lib.EAAD_STATE_LEARNING: "learning",
    lib.EAAD_STATE_NO_EVIDENCE: "no-evidence",
    lib.EAAD_STATE_BAD_EEG: "bad-eeg",
    lib.EAAD_STATE_NO_AUDIO: "no-audio",
    lib.EAAD_STATE_BOARD_LOST: "board-lost",
}
HEALTH = {
    lib.EAAD_CHANNEL_GOOD: "good",
    lib.EAAD_CHANNEL_FLAT: "flat",
    lib.EAAD_CHANNEL_RAILED: "railed",
    lib.EAAD_CHANNEL_NOISY: "noisy",
}
METHODS = {"bayes": lib.EAAD_BAYES, "markov": lib.EAAD_MARKOV}
MAX_SMOOTHED: int = lib.EAAD_MAX_SMOOTHED
MAX_STATES: int = lib.EAAD_MAX_STATES
MAX_TALKERS: int = lib.EAAD_MAX_TALKERS
NO_SCORE: int = lib.EAAD_NO_SCORE
NO_TALKER: int = lib.EAAD_NO_TALKER


def _dtype_of(c_type: Any) -> np.dtype[Any]:
    """The numpy type that lies over a C struct of integers, as the compiler laid it out."""
    if c_type.kind == "array":
        return np.dtype((_dtype_of(c_type.item), (c_type.length,)))
    if c_type.kind != "struct":
        return np.dtype(f"i{ffi.sizeof(c_type)}")
    fields = {name: (_dtype_of(field.type), field.offset) for name, field in c_type.fields}
    formats, offsets = zip(*fields.values(), strict=True)
    layout = {"names": list(fields), "formats": formats, "offsets": offsets}
    return np.dtype(layout | {"itemsize": ffi.sizeof(c_type)})  # type: ignore[call-overload,no-any-return]


RAW_DECISION = _dtype_of(ffi.typeof("eaad_decision"))
RawDecisions = NDArray[np.void]


def steering_settings(
    n_talkers: int,
    *,
    hop: float | None = None,
    method: str | None = None,
    dwell: float | None = None,
    n_states: int | None = None,
    limit_db: float | None = None,
    slew_db_per_s: float | None = None,
) -> Any:
    """An `eaad_steering`, with the library's default wherever a setting is None."""
    steering = lib.eaad_steering_defaults(to_fixed(n_talkers, 1, "the number of talkers"))
    steering.method = _method(method, dwell, n_states)
    settings = [
        ("dwell_ms", "the dwell", dwell, 1000, lib.EAAD_MIN_DWELL_MS, lib.EAAD_MAX_DWELL_MS, " s"),
        ("hop_ms", "a window", hop, 1000, lib.EAAD_MIN_HOP_MS, lib.EAAD_MAX_HOP_MS, " s"),
        ("n_states", "the number of states", n_states, 1, 2, lib.EAAD_MAX_STATES, ""),
        ("limit_mb", "the gain limit", limit_db, 100, 0, lib.EAAD_MAX_LIMIT_MB, " dB"),
        ("slew_mb_per_s", "the slew", slew_db_per_s, 100, 1, 10**6, " dB/s"),
    ]
    for field, name, value, scale, low, high, unit in settings:
        if value is None:
            continue
        if not low / scale <= value <= high / scale:
            raise InputError(
                f"{name} must be {low / scale:g} to {high / scale:g}{unit}, not {value:g}"
            )
        setattr(steering, field, round(value * scale))
    return steering


def _method(method: str | None, dwell: float | None, n_states: int | None) -> int:
    """Each method has one setting, which is enough to choose it."""
    method = method or ("bayes" if n_states is None else "markov")
    if method not in METHODS:
        raise InputError(f"the tracker is {' or '.join(map(repr, METHODS))}, not {method!r}")
    if (n_states if method == "bayes" else dwell) is not None:
        raise InputError("the dwell is the bayes tracker's setting, and the states the markov's")
    return int(METHODS[method])


def check_window(seconds: float) -> None:
    steering_settings(lib.EAAD_MIN_TALKERS, hop=seconds)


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
