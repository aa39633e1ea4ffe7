"""The settings by which scores become gains, which the engine and the tracker share."""

from typing import Any

from edgeaad.errors import InputError
from edgeaad.native.binding import lib, to_fixed

METHODS = {"bayes": lib.EAAD_BAYES, "markov": lib.EAAD_MARKOV}
MAX_STATES: int = lib.EAAD_MAX_STATES
MAX_TALKERS: int = lib.EAAD_MAX_TALKERS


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
