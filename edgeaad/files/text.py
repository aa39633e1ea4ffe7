"""Users' text: lines with their numbers, and cells and numbers as spreadsheets write them."""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeaad.errors import InputError

log = logging.getLogger(__name__)

BLOCK_CHARS = 2**18
MAX_LINE_CHARS = 2**16
SHOWN_CHARS = 40
SAVE_AS_UTF8 = "text must be UTF-8, which spreadsheets call CSV UTF-8"

_NUMBER = re.compile(r"[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|nan)", re.I | re.ASCII)


def printable(text: str) -> str:
    """`text` with whatever a terminal would obey, or not show, spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(text: str) -> str:
    return repr(text[:SHOWN_CHARS]) + ("…" if len(text) > SHOWN_CHARS else "")


def blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. Only the last may lack its end."""
    line = 1
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while block := file.read(BLOCK_CHARS):
            if line == 1 and "\0" in block[:4]:
                raise InputError(f"line 1 holds NUL characters, as UTF-16 does; {SAVE_AS_UTF8}")
            rest = "" if block.endswith("\n") else file.readline(MAX_LINE_CHARS)
            if len(rest) == MAX_LINE_CHARS and not rest.endswith(("\n", "\0")):
                line += _count_lines(block)
                raise InputError(f"line {line} has over {MAX_LINE_CHARS} characters")
            # A card's unused space, or a power cut, leaves NULs; Ctrl-Z is DOS's end of file.
            block = (block + rest).rstrip("\0\x1a")
            yield line, block
            line += _count_lines(block)


def _count_lines(block: str) -> int:
    """Several times as fast as `block.count`."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))


def lines(path: Path) -> Iterator[tuple[int, str]]:
    for first, block in blocks(path):
        yield from enumerate(block.removesuffix("\n").split("\n"), first)


def find_separator(line: str) -> str:
    """A comma comes last, because beside either of the others it is a decimal mark."""
    return next((separator for separator in "\t;" if separator in line), ",")


def cells(line: str, separator: str) -> list[str]:
    """The cells of a line, unquoted and trimmed, without the empty ones at its end."""
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell too long to be one
        row = [line]
    row = [cell.strip() for cell in row]
    while row and not row[-1]:
        row.pop()
    return row


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def decimal_mark(sample: list[str]) -> str:
    """A comma only if no number has a point, for beside points it may mark thousands."""
    numbers = "".join(cell for cell in sample if is_number(cell) and "e" not in cell.lower())
    return "," if "," in numbers and "." not in numbers else "."


def number(cell: str, mark: str, line: int) -> float:
    other_mark = ("," if mark == "." else ".") in cell and "e" not in cell.lower()
    if other_mark or not is_number(cell):
        raise InputError(
            f"line {line}: {quoted(cell)} is not a plain number; write it like 1234{mark}5"
        )
    return float(cell.replace(",", "."))


def warn_of_cut_line(path: Path, line: int) -> None:
    log.warning("%s: the last line, %d, is cut short and is left out", path, line)
