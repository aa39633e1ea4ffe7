"""What the live loop asks of an EEG board, and the choice of a driver for one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Protocol

from edgeaad.errors import InputError
from edgeaad.files.boards import board_key
from edgeaad.native.aligner import Block
from edgeaad.ports import stable_name
from edgeaad.sources import brainflow_board
from edgeaad.sources.connection import Connection
from edgeaad.sources.cyton import CYTONS, Cyton, CytonPort, SerialCyton

DRIVERS = ("auto", "brainflow", "serial")


class Board(Protocol):
    fs: float
    channels: tuple[str, ...]

    def start(self) -> None:
        """Shake hands, which may take seconds, and start the stream."""

    def read(self) -> Block | None:
        """The µV that have come since the last call. Never waits.

        A driver raises OSError once its board is gone; what `open_board` gives is silent instead.
        """

    def close(self) -> None: ...


class ReconnectingBoard:
    """A board that is opened again after every fault. Its counters go on across the outage."""

    def __init__(self, name: str, board: Board, reopen: Callable[[], Board]) -> None:
        self.fs, self.channels = board.fs, board.channels
        self._connection = Connection(name, board, reopen)
        self._n_faults = self._offset = 0
        self._last: Block | None = None

    def start(self) -> None:
        self._connection.start()

    def read(self) -> Block | None:
        block = self._connection.read(lambda board: board.read())
        if block is None:
            return None
        if self._last and self._n_faults != self._connection.n_faults:
            elapsed = round((block.time - self._last.time) * self.fs)
            self._offset = int(self._last.counters[-1]) + max(
                elapsed - int(block.counters[-1]), 1 - int(block.counters[0])
            )
        self._n_faults = self._connection.n_faults
        self._last = block._replace(counters=block.counters + self._offset)
        return self._last

    def close(self) -> None:
        self._connection.close()


def open_board(
    name: str,
    port: str | None = None,
    driver: str = "auto",
    settings: Mapping[str, str] | None = None,
) -> Board:
    """The board with this BrainFlow name or id, checked as far as it can be without starting it.

    `auto` takes BrainFlow, or for a Cyton the serial reader where BrainFlow cannot load.
    `settings` are further fields of BrainFlow's `BrainFlowInputParams`. The name `lsl` takes the
    Lab Streaming Layer stream called `port`. Once started, the board reconnects by itself.
    """
    if driver not in DRIVERS:
        raise InputError(f"there is no driver {driver}; choose from {', '.join(DRIVERS)}")
    if board_key(name) == "lsl":
        return _open_stream(port, driver, settings)
    connect = partial(_open_driver, name, driver, settings or {})
    board = connect(port)
    if isinstance(board, brainflow_board.BrainFlowBoard) and board.plays_a_file:
        return board  # whose end is no fault
    label = f"the board on {port}" if port else "the board"
    return ReconnectingBoard(label, board, partial(connect, port and stable_name(port)))


def _open_stream(name: str | None, driver: str, settings: Mapping[str, str] | None) -> Board:
    from edgeaad.sources.lsl import LslBoard

    if driver != "auto" or settings:
        raise InputError("an LSL stream takes no --driver and no BrainFlow settings")
    if not name:
        raise InputError("--board lsl needs the stream's name as --port")
    stream = LslBoard(name)
    return ReconnectingBoard(f"the LSL stream {name}", stream, partial(LslBoard, name, stream.kind))


def _open_driver(name: str, driver: str, settings: Mapping[str, str], port: str | None) -> Board:
    cyton = find_cyton(name)
    if driver == "serial" or (driver == "auto" and cyton and not brainflow_board.loads()):
        if cyton is None or settings:
            raise InputError(
                "the serial driver reads only cyton and cyton-daisy, and takes no BrainFlow "
                "settings; use the brainflow driver"
            )
        return SerialCyton(CytonPort(port, cyton))
    if cyton:
        return brainflow_board.BrainFlowCyton(cyton, port, settings)
    return brainflow_board.BrainFlowBoard(name, port, settings)


def find_cyton(name: str) -> Cyton | None:
    key = board_key(name)
    return next((cyton for cyton in CYTONS if key in (cyton.name, str(cyton.board_id))), None)
