"""Labels from a CSV of times: a row for each stretch of a recording."""

import math
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.files import text
from edgeaad.files.atomic import replacing
from edgeaad.files.recording import MAX_LABEL, UNKNOWN

MAX_LABELS_BYTES = 16 * 2**20
LABELS = "attended", "direction"
COLUMNS = {
    **dict.fromkeys(("start", "onset", "time"), "start"),
    **dict.fromkeys(("end", "stop", "offset"), "end"),
    **dict.fromkeys(("attended", "talker"), "attended"),
    "duration": "duration",
    "direction": "direction",
}
SIDES = {"left": 0, "right": 1}
BLANKS = "", "n/a", "na", "nan"
_SECONDS_SUFFIX = re.compile(r"[ _](?:s|\(s\)|\[s\])$")


class Stretch(NamedTuple):
    start: float
    line: int
    end: float | None  # None: until the next one starts
    labels: dict[str, int]


def read_labels(path: Path, n_samples: int, fs: float) -> dict[str, NDArray[np.int8]]:
    """A label for each sample, under `attended`, `direction` or both."""
    if not path.is_file():
        raise InputError(f"there is no file of labels {path}")
    try:
        if path.stat().st_size > MAX_LABELS_BYTES:
            raise InputError(f"labels take at most {MAX_LABELS_BYTES >> 20} MiB; is this EEG?")
        return _sampled(sorted(_stretches(path)), n_samples, fs)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_labels(path: Path, attended: NDArray[np.integer], hop: float) -> None:
    """From a talker for each window of `hop` seconds."""
    edges = np.flatnonzero(np.diff(attended, prepend=UNKNOWN, append=UNKNOWN))
    rows = [
        f"{start * hop:.3f},{end * hop:.3f},{attended[start]}\n"
        for start, end in pairwise(edges)
        if attended[start] != UNKNOWN
    ]
    with replacing(path) as file:
        file.write("".join(["start,end,attended\n", *rows]).encode())


def _stretches(path: Path) -> list[Stretch]:
    lines = text.lines(path)
    for header_line, content in lines:  # noqa: B007
        separator = text.find_separator(content)
        names = [
            COLUMNS.get(_SECONDS_SUFFIX.sub("", cell.casefold()))
            for cell in text.cells(content, separator)
        ]
        if "start" in names and any(label in names for label in LABELS):
            break
    else:
        raise InputError(
            "no line names the columns: begin with `start,end,attended`, or with `direction` for "
            "`attended`, and put commas, semicolons or tabs between them"
        )
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"line {header_line} has two columns for {twice[0]}; keep one")
    rows = {}
    for line, content in lines:
        row = text.cells(content, separator)
        if len(row) > len(names):
            raise InputError(
                f"line {line} has {len(row)} columns, and line {header_line} names {len(names)}: "
                "between commas, write decimals with a point"
            )
        if row:
            row += [""] * (len(names) - len(row))
            rows[line] = {name: cell for name, cell in zip(names, row, strict=True) if name}
    if not rows:
        raise InputError(f"no labels follow line {header_line}")
    mark = text.decimal_mark([cell for row in rows.values() for cell in row.values()])
    return [_stretch(row, mark, line) for line, row in rows.items()]


def _stretch(row: dict[str, str], mark: str, line: int) -> Stretch:
    start, end = text.number(row["start"], mark, line), None
    if row.get("end"):
        end = text.number(row["end"], mark, line)
    elif row.get("duration"):
        end = start + text.number(row["duration"], mark, line)
    if not 0 <= start < (math.inf if end is None else end):
        raise InputError(f"line {line}: a stretch must start at 0 s or later, and before it ends")
    labels = {name: _label(name, row[name], mark, line) for name in LABELS if name in row}
    return Stretch(start, line, end, labels)


def _label(name: str, cell: str, mark: str, line: int) -> int:
    if cell.casefold() in BLANKS:
        return UNKNOWN
    if name == "direction" and cell.casefold() in SIDES:
        return SIDES[cell.casefold()]
    if text.is_number(cell) and (value := text.number(cell, mark, line)) in range(
        -1, MAX_LABEL + 1
    ):
        return int(value)
    sides = "left, right, " * (name == "direction")
    raise InputError(
        f"line {line}: {name} is {text.quoted(cell)}; give {sides}a whole number from 0, or -1 for "
        "unknown"
    )


def _sampled(stretches: list[Stretch], n_samples: int, fs: float) -> dict[str, NDArray[np.int8]]:
    def sample(seconds: float) -> int:
        return round(min(seconds * fs, n_samples))

    arrays = {name: np.full(n_samples, UNKNOWN, np.int8) for name in stretches[0].labels}
    next_starts = [stretch.start for stretch in stretches[1:]] + [math.inf]
    for (start, line, end, labels), next_start in zip(stretches, next_starts, strict=True):
        if sample(start) == n_samples and max(labels.values()) != UNKNOWN:
            raise InputError(
                f"line {line} starts at {start:g} s, and the EEG lasts {n_samples / fs:g} s: "
                "give seconds from its first sample"
            )
        stop = sample(next_start if end is None else end)
        if start == next_start or stop > sample(next_start) + 1:
            raise InputError(f"line {line} overlaps the stretch that starts at {next_start:g} s")
        for name, label in labels.items():
            arrays[name][sample(start) : stop] = label
    return arrays
