"""What the live loop asks of an EEG board, and the choice of a driver for one."""

from collections.abc import Mapping
from typing import Protocol

from edgeaad.errors import InputError
from edgeaad.files.boards import board_key
from edgeaad.native.aligner import Block
from edgeaad.sources import brainflow_board
from edgeaad.sources.cyton import CYTONS, Cyton, CytonPort, SerialCyton

DRIVERS = ("auto", "brainflow", "serial")


class Board(Protocol):
    fs: float
    channels: tuple[str, ...]

    def start(self) -> None:
        """Shake hands, which may take seconds, and start the stream."""

    def read(self) -> Block | None:
        """The µV that have come since the last call. Never waits, and never fails: a board that
        is gone is silent."""

    def close(self) -> None: ...


def open_board(
    name: str,
    port: str | None = None,
    driver: str = "auto",
    settings: Mapping[str, str] | None = None,
) -> Board:
    """The board with this BrainFlow name or id, checked as far as it can be without starting it.

    `auto` takes BrainFlow, or for a Cyton the serial reader where BrainFlow cannot load.
    `settings` are further fields of BrainFlow's `BrainFlowInputParams`.
    """
    if driver not in DRIVERS:
        raise InputError(f"there is no driver {driver}; choose from {', '.join(DRIVERS)}")
    cyton = _find_cyton(name)
    if driver == "serial" or (driver == "auto" and cyton and not brainflow_board.loads()):
        if cyton is None or settings:
            raise InputError(
                "the serial driver reads only cyton and cyton-daisy, and takes no BrainFlow "
                "settings; use the brainflow driver"
            )
        return SerialCyton(CytonPort(port, cyton))
    if cyton:
        return brainflow_board.BrainFlowCyton(cyton, port, settings or {})
    return brainflow_board.BrainFlowBoard(name, port, settings or {})


def _find_cyton(name: str) -> Cyton | None:
    key = board_key(name)
    return next((cyton for cyton in CYTONS if key in (cyton.name, str(cyton.board_id))), None)
