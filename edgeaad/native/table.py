"""The fast way through the ordinary rows of a text table."""

from collections.abc import Sequence

import numpy as np

from edgeaad.native.binding import Floats, ffi, lib


def parse_table(
    block: str, separator: str, mark: str, n_cells: int, columns: Sequence[int], clock: int | None
) -> Floats | None:
    """These columns, then the `H:M:S` in column `clock` as seconds, of lines with `n_cells` cells.

    None if anything is out of the ordinary.
    """
    data, cells = block.encode(), np.zeros(n_cells, np.uint8)
    cells[list(columns)] = lib.EAAD_CELL_NUMBER
    if clock is not None:
        columns, cells[clock] = [*columns, clock], lib.EAAD_CELL_CLOCK
    (parsed,) = np.nonzero(cells)
    most_rows = len(data) // n_cells + 1  # each cell takes a byte at least, to end it
    values = np.empty((most_rows, len(parsed)))
    n_rows = lib.eaad_parse_table(
        data,
        len(data),
        separator.encode(),
        mark.encode(),
        ffi.from_buffer("uint8_t[]", cells),
        n_cells,
        ffi.from_buffer("double[]", values),
    )
    if n_rows < 0:
        return None
    if parsed.tolist() == list(columns):
        return values[:n_rows]
    return values[:n_rows].take(np.searchsorted(parsed, columns), axis=1)
