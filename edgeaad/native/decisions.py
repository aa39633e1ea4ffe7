"""The C library's decisions as Python's numbers and lists."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from edgeaad.native.binding import ffi, lib
from edgeaad.native.steering import RawDecisions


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
