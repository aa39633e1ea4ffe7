"""The OpenBCI GUI's text files, from version 2 to 6. The EEG is in µV."""

import re
from pathlib import Path

from edgeaad.errors import InputError
from edgeaad.files import text
from edgeaad.files.boards import PIN_NAMES, numbered
from edgeaad.files.readers.hints import Hints
from edgeaad.files.readers.table import Table
from edgeaad.files.readers.timeline import Rows, counter_step, lay_out
from edgeaad.files.recording import Recording

GANGLION_CHANNELS = 4
CHANNEL_COUNTS = GANGLION_CHANNELS, 8, 16
MAX_AUX = 3
MAX_OTHERS_BEFORE_5, MAX_OTHERS_FROM_5 = 10, 22  # columns beside the EEG
ZEROS = r'(?is)%board.*\n[" 0.,;\t]+\Z'  # version 5's own sample has these for names
CLOCK = re.compile(r"\d\d?:\d\d:\d\d[.,]\d+")


def read(path: Path, hints: Hints) -> Recording:
    table = Table(path, ZEROS)
    stated = _setting(table, "sample rate")
    fs = hints.rate(stated) if stated else hints.fs
    if not fs:
        raise InputError("it has lost its %Sample Rate line: give the rate with --fs")
    counter, eeg, time = _named_columns(table) or _unnamed_columns(table)
    clock = None if time else _clock_column(table)
    rows = Rows(table.read([counter, *eeg, *time], clock), timed=bool(time or clock))
    # A Ganglion numbers its packets, which hold one sample or two.
    step = 0 if len(eeg) == GANGLION_CHANNELS else counter_step(rows.numbers)
    names = PIN_NAMES[: len(eeg)] if len(eeg) in (8, 16) else numbered(len(eeg))
    return Recording(*lay_out(path, rows, step, fs, hints), names)


def _setting(table: Table, name: str) -> float | None:
    pattern = rf"{name}\s*=\s*(\d{{1,9}}(?:[.,]\d+)?)"
    found = re.search(pattern, "\n".join(table.header), re.IGNORECASE)
    return float(found[1].replace(",", ".")) if found else None


def _named_columns(table: Table) -> tuple[int, list[int], list[int]] | None:
    """The counter's column, the EEG's, and the Unix time's if there is one."""
    for line, content in enumerate(table.header, 1):
        names = [cell.casefold() for cell in text.cells(content, table.separator)]
        n_channels = sum(name.startswith("exg channel") for name in names)
        if not n_channels:
            continue
        wanted = ["sample index", *(f"exg channel {i}" for i in range(n_channels))]
        if missing := [name for name in wanted if name not in names[: table.width]]:
            raise InputError(f"line {line} names no column {missing[0]!r} that holds numbers")
        _check_width(table, len(names) + 2)
        counter, *eeg = map(names.index, wanted)
        return counter, eeg, [column for column in _unix_times(table) if column not in eeg][-1:]
    return None


def _unnamed_columns(table: Table) -> tuple[int, list[int], list[int]]:
    time = _unix_times(table)[-1:]
    n_values = sum(map(text.is_number, table.sample[0][1:])) - len(time)
    fitting = (n for n in CHANNEL_COUNTS if 0 <= n_values - n <= MAX_AUX)
    n_channels = int(_setting(table, "number of channels") or next(fitting, 0))
    if not 0 < n_channels <= n_values:
        raise InputError(
            f"line {table.first_line} has {n_values} values, which does not settle the channels: "
            "put a line such as `%Number of channels = 8` at the top, or mend the one there"
        )
    is_version_5 = any("%board" in line.casefold() for line in table.header)
    _check_width(table, n_channels + (MAX_OTHERS_FROM_5 if is_version_5 else MAX_OTHERS_BEFORE_5))
    return 0, list(range(1, n_channels + 1)), time


def _check_width(table: Table, most: int) -> None:
    if table.width > most:
        raise InputError(
            f"line {table.first_line} has {table.width} columns, more than its header allows: "
            "where commas part the columns, write decimals with a point"
        )


def _unix_times(table: Table) -> list[int]:
    """Columns of numbers that no voltage or sensor reaches."""
    row = enumerate(table.sample[0])
    return [i for i, cell in row if text.is_number(cell) and float(cell.replace(",", ".")) > 1e8]


def _clock_column(table: Table) -> int | None:
    return table.width - 1 if CLOCK.fullmatch(table.sample[0][-1]) else None
