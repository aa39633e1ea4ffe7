"""The fast way through a line of JSON that holds only arrays of rows of numbers."""

import re
from collections.abc import Mapping

import numpy as np

from edgeaad.native.binding import Floats, ffi, lib

FIRST_KEY = re.compile(rb' *\{ *"([a-z]+)" *:')
NEXT_KEY = re.compile(rb' *, *"([a-z]+)" *:')
CLOSING = re.compile(rb" *\}[ \r\n]*")


def parse_json_rows(line: bytes, widths: Mapping[str, int]) -> dict[str, Floats] | None:
    """`widths` has the names that may occur, with their numbers of columns. A null gives NaN.

    None if anything is out of the ordinary.
    """
    arrays: dict[str, Floats] = {}
    values, n_used, place = np.empty(len(line) // 2 + 1), 0, ffi.new("size_t *")
    room = ffi.from_buffer("double[]", values)
    while key := (NEXT_KEY if arrays else FIRST_KEY).match(line, place[0]):
        name, place[0] = key[1].decode(), key.end()
        width = widths.get(name)
        if not width or not (n_rows := lib.eaad_parse_json_rows(line, place, width, room + n_used)):
            return None
        arrays[name] = values[n_used : n_used + n_rows * width].reshape(n_rows, width)
        n_used += n_rows * width
    return arrays if arrays and CLOSING.fullmatch(line, place[0]) else None
