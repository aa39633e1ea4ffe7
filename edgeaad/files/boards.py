"""What is known of EEG boards, live or in a file. BrainFlow is imported on use."""

import platform
import re
import sys
from collections.abc import Mapping
from typing import Any

from edgeaad.errors import InputError

BUILD_INSTRUCTIONS = (
    "https://github.com/brainflow-dev/brainflow/blob/master/docs/BuildBrainFlow.rst"
)

MIN_COUNT, MAX_COUNT = -(2**23), 2**23 - 1  # of a Cyton
DEFAULT_GAIN = 24
MICROVOLTS_PER_COUNT = 4.5e6 / MAX_COUNT / DEFAULT_GAIN  # a 4.5 V reference
# BrainFlow's names, so that a model serves with either driver.
PIN_NAMES = (
    *("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"),
    *("F7", "F8", "F3", "F4", "T7", "T8", "P3", "P4"),
)
# Boards whose package numbers are known to count samples, modulo 256, in these steps. On the rest
# they mean other things or are unchecked, and rows are counted instead.
NUMBER_STEPS = {
    "synthetic": 1,
    "cyton": 1,
    "cyton-daisy": 2,
    "cyton-wifi": 1,
    "cyton-daisy-wifi": 1,
}


def board_key(name: str) -> str:
    """`CYTON_DAISY_BOARD`, `Cyton+Daisy` and `cyton-daisy` are one name."""
    return re.sub(r"[-_+ ]", "-", name.strip().lower()).replace("-board", "")


def load_brainflow() -> Any:
    """BrainFlow's `board_shim`, with its library loaded and its log silenced."""
    try:
        from importlib.resources import files

        from brainflow import board_shim

        # BrainFlow looks for its library beside a module, where Python 3.11 needs a package, and
        # then falls back on pkg_resources, which setuptools no longer has.
        board_shim.files = lambda _module: files("brainflow")
        board_shim.BoardShim.disable_board_logger()
    except (ImportError, OSError) as error:
        raise InputError(_why_not_loaded(error)) from error
    return board_shim


def _why_not_loaded(error: Exception) -> str:
    if sys.platform == "linux" and (machine := platform.machine()) != "x86_64":
        return (
            f"BrainFlow's wheel holds libraries for x86-64, and this machine is {machine}: build "
            f"BrainFlow from source ({BUILD_INSTRUCTIONS}), or use a Cyton with the serial driver"
        )
    return f"BrainFlow cannot load ({error}): run `pip install --force-reinstall brainflow`"


def find_board(shim: Any, name: str) -> Any:
    boards = {board_key(b.name): b for b in shim.BoardIds if b is not shim.BoardIds.NO_BOARD}
    key = board_key(name)
    for known, board in boards.items():
        if key in (known, str(board.value)):
            return board
    from difflib import get_close_matches

    examples = get_close_matches(key, boards) or ["cyton", "cyton-daisy", "synthetic"]
    raise InputError(
        f"unknown board {name}: give a BrainFlow board's id or name, such as {', '.join(examples)}"
    )


def pin_names(description: Mapping[str, Any]) -> tuple[str, ...]:
    """The channels of a board as BrainFlow describes it: its own names, or else E1, E2, …"""
    names = description.get("eeg_names")
    return tuple(names.split(",")) if names else numbered(len(description["eeg_channels"]))


def numbered(n_channels: int) -> tuple[str, ...]:
    return tuple(f"E{pin}" for pin in range(1, n_channels + 1))
