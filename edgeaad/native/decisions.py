"""The C library's decisions, as numpy's records and as Python's numbers and lists."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.native.binding import ONE_Q16, Floats, Int32, ffi, lib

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


def joined(parts: Iterable[RawDecisions]) -> RawDecisions:
    """`np.concatenate` compares the records' types field by field, which takes far longer."""
    raw = b"".join(part.tobytes() for part in parts)
    return np.ndarray(len(raw) // RAW_DECISION.itemsize, RAW_DECISION, raw)


def to_scores(scores_q16: Int32) -> Floats:
    """With NaN for none."""
    return np.where(scores_q16 == NO_SCORE, np.nan, scores_q16 / ONE_Q16)


def unpacked(
    raw: RawDecisions, n_channels: int, n_talkers: int, n_directions: int
) -> Iterator[tuple[list[int], list[list[Any]], list[float]]]:
    """Each one's `verdicts`, `by_talker` and `p_direction`, which decisions.h explains."""
    n = len(raw)
    verdicts = np.empty((n, 6), np.int64)
    by_talker, p_direction = np.empty((n, 3, n_talkers)), np.empty((n, n_directions))
    lib.eaad_unpack_decisions(
        ffi.from_buffer("eaad_decision[]", raw),
        n,
        n_channels,
        n_talkers,
        n_directions,
        ffi.from_buffer("int64_t[]", verdicts),
        ffi.from_buffer("double[]", by_talker),
        ffi.from_buffer("double[]", p_direction),
    )
    return zip(verdicts.tolist(), by_talker.tolist(), p_direction.tolist(), strict=True)
