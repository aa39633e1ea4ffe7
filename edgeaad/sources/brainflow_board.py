"""Any board that BrainFlow supports. BrainFlow is imported on use."""

import errno
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.boards import NUMBER_STEPS, board_key, find_board, load_brainflow, pin_names
from edgeaad.native.aligner import Block
from edgeaad.sources.counter import SampleCounter
from edgeaad.sources.cyton import Cyton, CytonPort

BUFFER_SAMPLES = 1 << 15  # BrainFlow overwrites the oldest without a word


def loads() -> bool:
    try:
        load_brainflow()
    except InputError:
        return False
    return True


def _input_params(shim: Any, port: str | None, settings: Mapping[str, str]) -> Any:
    params = shim.BrainFlowInputParams()
    params.serial_port = port or ""
    fields = vars(params)
    for name, text in settings.items():
        if name not in fields:
            raise InputError(f"BrainFlow has no setting {name}; it has {', '.join(fields)}")
        if name == "master_board":
            fields[name] = find_board(shim, text).value
        elif isinstance(fields[name], str):
            fields[name] = text
        elif text.isdecimal():
            fields[name] = int(text)
        else:
            raise InputError(f"BrainFlow's {name} must be a whole number, not {text}")
    return params


class BrainFlowBoard:
    def __init__(self, name: str, port: str | None, settings: Mapping[str, str]) -> None:
        self._shim = shim = load_brainflow()
        board = find_board(shim, name)
        self._name = board_key(board.name)
        params = _input_params(shim, port, settings)
        self.plays_a_file = board is shim.BoardIds.PLAYBACK_FILE_BOARD
        relays = self.plays_a_file or board is shim.BoardIds.STREAMING_BOARD
        if relays and "master_board" not in settings:
            raise InputError(
                f"{self._name} relays another board: add --brainflow master_board=NAME"
            )
        self._describe(shim.BoardIds(params.master_board) if relays else board)
        self._board_id, self._params = board.value, params
        self._session: Any = None
        # COM3 is no path.
        self._port = Path(port).resolve() if port and Path(port).exists() else None
        self._rows_read = 0

    def _describe(self, board: Any) -> None:
        description = self._shim.BoardShim.get_board_descr(board.value)
        self._eeg_rows = description.get("eeg_channels")
        if not self._eeg_rows:
            raise InputError(f"{board_key(board.name)} has no EEG channels; choose another board")
        self.fs = float(description["sampling_rate"])
        self.channels = pin_names(description)
        self._number_row = description["package_num_channel"]
        step = NUMBER_STEPS.get(board_key(board.name))
        self._counter = SampleCounter(step, self.fs) if step else None

    def start(self) -> None:
        self._session = self._shim.BoardShim(self._board_id, self._params)
        try:
            self._session.prepare_session()
            self._session.start_stream(BUFFER_SAMPLES)
        except self._shim.BrainFlowError as error:
            self.close()
            code = self._shim.BrainFlowExitCodes(error.exit_code).name
            raise InputError(
                f"BrainFlow cannot start {self._name} ({code}): check that the board is on, and "
                "that --port or --brainflow says where it is"
            ) from error

    def read(self) -> Block | None:
        if self._session is None:
            return None
        if not self._session.get_board_data_count():
            self._check_plugged()
            return None
        rows = self._session.get_board_data()
        arrived = time.monotonic()
        samples = rows[self._eeg_rows].T
        if self._counter:
            numbers = rows[self._number_row].astype(int).tolist()
            return self._counter.count(samples, numbers, arrived)
        self._rows_read += len(samples)
        return Block(samples, np.arange(self._rows_read - len(samples), self._rows_read), arrived)

    def _check_plugged(self) -> None:
        """BrainFlow reports nothing when its port vanishes, and its thread then takes a core."""
        if self._port and not self._port.exists():
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))

    def close(self) -> None:
        # A session that lingered would release its successor on the same port when collected.
        session, self._session = self._session, None
        if session is not None:
            with suppress(self._shim.BrainFlowError):  # it was never prepared
                session.release_session()


class BrainFlowCyton(BrainFlowBoard):
    """Adds what BrainFlow leaves out: a lock on the port, and a check for the Daisy."""

    def __init__(self, cyton: Cyton, port: str | None, settings: Mapping[str, str]) -> None:
        super().__init__(cyton.name, port, settings)
        self._dongle = CytonPort(port, cyton)

    def start(self) -> None:
        self._dongle.greet()
        if sys.platform == "win32":  # where a port opens only once, and so needs no lock
            self._dongle.serial.close()
        super().start()

    def _check_plugged(self) -> None:
        if self._dongle.serial.is_open:
            self._dongle.check()

    def close(self) -> None:
        super().close()
        self._dongle.serial.close()
