"""A long table of numbers in text, as a program wrote it or a spreadsheet saved it again."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files import text
from edgeaad.native.binding import Floats
from edgeaad.native.table import parse_table

MAX_HEADER_LINES = 100
SAMPLE_ROWS = 20
MIN_NUMBERS = 5  # a Ganglion's row at its shortest; a title has fewer
# Early GUIs, in a locale with decimal commas.
_COMMAS_TWO_WAYS = re.compile(r"\d+(?:,0+)?, -?\d+,\d+, ")


class Table:
    """`header` is the lines above the first row of numbers; `sample` is the first few rows.

    `placeholder` is found in the text up to a row of numbers that stands in for the columns' names.
    """

    def __init__(self, path: Path, placeholder: str) -> None:
        self._path = path
        head = [line for _, line in islice(text.lines(path), MAX_HEADER_LINES + SAMPLE_ROWS)]
        starts = list(islice((i for i, line in enumerate(head) if _is_row(line)), SAMPLE_ROWS + 1))
        if starts and re.search(placeholder, "\n".join(head[: starts[0] + 1])):
            del starts[0]
        if not starts:
            raise InputError(
                f"it has no samples up to line {len(head)}: expected rows of numbers with commas, "
                "semicolons or tabs between them"
            )
        self.header, self.first_line = head[: starts[0]], starts[0] + 1
        first = head[starts[0]]
        self._commas_two_ways = bool(_COMMAS_TWO_WAYS.match(first))
        self.separator = text.find_separator(self._separated(first))
        rows = (text.cells(self._separated(head[i]), self.separator) for i in starts[:SAMPLE_ROWS])
        self.sample = list(rows)
        self.width = len(self.sample[0])
        self._n_cells = self._separated(first).count(self.separator) + 1  # empty ones included
        self._mark = text.decimal_mark([cell for row in self.sample for cell in row])

    def _separated(self, block: str) -> str:
        return block.replace(", ", ";") if self._commas_two_ways else block

    def read(self, columns: Sequence[int], clock: int | None = None) -> Iterator[Floats]:
        """Blocks of these columns, and then of the `H:M:S` in column `clock`, as seconds."""
        for line, block in text.blocks(self._path):
            if line < self.first_line:
                block = "".join(block.split("\n", self.first_line - line)[self.first_line - line :])
                line = self.first_line
            if not block or block.isspace():
                continue
            block = self._separated(block)
            values = self._read_at_once(block, columns, clock)
            yield self._read_by_line(block, line, columns, clock) if values is None else values

    def _read_at_once(self, block: str, columns: Sequence[int], clock: int | None) -> Floats | None:
        """None if anything in the block is out of the ordinary."""
        if self._mark == self.separator:
            return None
        return parse_table(block, self.separator, self._mark, self._n_cells, columns, clock)

    def _read_by_line(
        self, block: str, first: int, columns: Sequence[int], clock: int | None
    ) -> Floats:
        lines, rows = block.split("\n"), []
        for line, content in enumerate(lines, first):
            try:
                if row := text.cells(content, self.separator):
                    rows.append(self._numbers(row, line, columns, clock))
            except InputError:
                if line < first + len(lines) - 1:
                    raise
                text.warn_of_cut_line(self._path, line)
        return np.reshape(rows, (-1, len(columns) + (clock is not None)))

    def _numbers(
        self, row: list[str], line: int, columns: Sequence[int], clock: int | None
    ) -> list[float]:
        if len(row) != self.width:
            raise InputError(
                f"line {line} has {len(row)} columns, and line {self.first_line} has "
                f"{self.width}: mend or delete the line"
            )
        numbers = [text.number(row[column], self._mark, line) for column in columns]
        if clock is not None:
            parts = ["0", "0", *row[clock].replace(",", ".").split(":")][-3:]
            hours, minutes, seconds = (text.number(part, ".", line) for part in parts)
            numbers.append(3600 * hours + 60 * minutes + seconds)
        return numbers


def _is_row(line: str) -> bool:
    """True of a damaged row too, which must not be passed over as a title."""
    return sum(text.is_number(cell.strip('" ')) for cell in re.split("[,;\t]", line)) >= MIN_NUMBERS
