"""What BrainFlow's `write_file` and file streamer write: a board's rows, and not which board."""

from pathlib import Path
from typing import NamedTuple

from edgeaad.errors import InputError
from edgeaad.files import boards
from edgeaad.files.readers.hints import Hints
from edgeaad.files.readers.table import Table
from edgeaad.files.readers.timeline import Rows, counter_step, lay_out
from edgeaad.files.recording import Recording

NUMBERED_COLUMNS = r"(?:\A|\n)0\W+1\W+2\W+3\W+4\W+5\W.*\Z"  # as pandas heads them


class Layout(NamedTuple):
    name: str
    fs: float
    width: int
    counter: int
    eeg: list[int]
    time: int
    channels: tuple[str, ...]


def _cyton(name: str, fs: float, width: int, n_channels: int) -> Layout:
    eeg = list(range(1, n_channels + 1))
    return Layout(name, fs, width, 0, eeg, width - 2, boards.PIN_NAMES[:n_channels])


# By BrainFlow's id. These two are read even where BrainFlow cannot load, as on a Raspberry Pi.
CYTONS = {"0": _cyton("cyton", 250, 24, 8), "2": _cyton("cyton-daisy", 125, 32, 16)}


def find_layout(name: str) -> Layout:
    for board_id, layout in CYTONS.items():
        if boards.board_key(name) in (board_id, layout.name):
            return layout
    shim = boards.load_brainflow()
    board = boards.find_board(shim, name)
    try:
        about = shim.BoardShim.get_board_descr(board.value)
        return Layout(
            boards.board_key(board.name),
            about["sampling_rate"],
            about["num_rows"],
            about["package_num_channel"],
            about["eeg_channels"],
            about["timestamp_channel"],
            boards.pin_names(about),
        )
    except (KeyError, shim.BrainFlowError) as error:
        raise InputError(f"{name} records no EEG of its own; choose another board") from error


def read(path: Path, hints: Hints) -> Recording:
    table = Table(path, NUMBERED_COLUMNS)
    if hints.board is None:
        raise InputError(
            f"it is a table of {table.width} columns, as BrainFlow writes, which does not say what "
            "recorded it: add --board, such as cyton, cyton-daisy or ganglion"
        )
    layout = find_layout(str(hints.board))
    # Older versions of BrainFlow end with the time, and have no column of markers after it.
    if table.width not in (layout.width, layout.time + 1):
        raise InputError(
            f"line {table.first_line} has {table.width} columns, and BrainFlow writes "
            f"{layout.width} for {layout.name}: check --board"
        )
    rows = Rows(table.read([layout.counter, *layout.eeg, layout.time]), timed=True)
    step = boards.NUMBER_STEPS.get(layout.name, 0)
    if step and (found := counter_step(rows.numbers)) != step and len(rows.numbers) > 1:
        raise InputError(
            f"its sample counter rises by {found}, and that of {layout.name} by {step}: "
            "check --board"
        )
    eeg, fs = lay_out(path, rows, step, hints.fs or layout.fs, hints, assumed=not hints.fs)
    return Recording(eeg, fs, layout.channels)
