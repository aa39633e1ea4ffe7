"""A serial port that never makes its writer wait, and that fails only with OSError."""

import os
import sys
from contextlib import suppress

from edgeaad.errors import InputError
from edgeaad.ports import as_os_error, open_port

MIN_BAUD = 9600  # slower lines cannot keep up, and 134 baud sends a Teensy to its bootloader


class Port:
    """Opening raises InputError. One thread may read while another writes."""

    def __init__(self, name: str, baud: int, read_timeout: float) -> None:
        if baud < MIN_BAUD:
            raise InputError(f"the DSP's baud rate must be {MIN_BAUD} or more, not {baud}")
        self._serial = open_port(name, "DSP", baud, read_timeout, write_timeout=0)

    def read(self) -> bytes:
        """What has arrived, as soon as anything has, or nothing after the timeout."""
        with as_os_error():
            return self._serial.read(max(1, self._serial.in_waiting))

    def write(self, data: bytes) -> None:
        """Write as much as fits at once; the rest is lost."""
        if sys.platform == "win32":
            self._serial.write(data)
        else:
            with suppress(BlockingIOError):  # pyserial would spin until there is room
                os.write(self._serial.fileno(), data)

    def discard_output(self) -> None:
        with as_os_error():
            self._serial.reset_output_buffer()

    def close(self) -> None:
        with suppress(OSError):
            self.discard_output()  # or the system waits for a stalled DSP to take it
        with suppress(OSError):
            self._serial.close()
