"""A serial port that never makes its writer wait, and that fails only with OSError."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from edgeaad.errors import InputError

if sys.platform == "win32":
    TerminalError = OSError
else:
    from termios import error as TerminalError  # noqa: N812

STABLE_NAMES = Path("/dev/serial/by-id")
MIN_BAUD = 9600  # slower lines cannot keep up, and 134 baud sends a Teensy to its bootloader

_IN_USE = "another program is using it; close that program"
_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "there is no such port; plug the DSP in, and find its name with "
    "`python -m serial.tools.list_ports`",
    errno.EACCES: "permission denied; join the group that owns it "
    "(`sudo usermod -aG dialout $USER`), and log in again",
    errno.EAGAIN: _IN_USE,
    errno.EBUSY: _IN_USE,
}


def stable_name(port: str) -> str:
    """A name that follows the same USB device to a new number, if `port` has one."""
    if Path(port).is_symlink():
        return port
    aliases = (alias for alias in STABLE_NAMES.glob("*") if alias.resolve() == Path(port))
    return str(next(aliases, port))


class Port:
    """Opening raises InputError. One thread may read while another writes."""

    def __init__(self, name: str, baud: int, read_timeout: float) -> None:
        if baud < MIN_BAUD:
            raise InputError(f"the DSP's baud rate must be {MIN_BAUD} or more, not {baud}")
        try:
            with _as_os_error():
                self._serial = serial.Serial(
                    name, baud, timeout=read_timeout, write_timeout=0, exclusive=True
                )
        except (OSError, ValueError, OverflowError) as error:
            other = f"{error}; check that it is a serial port that can run at {baud} baud"
            remedy = _REMEDIES.get(getattr(error, "errno", None), other)
            raise InputError(f"cannot open the DSP's port {name}: {remedy}") from error

    def read(self) -> bytes:
        """What has arrived, as soon as anything has, or nothing after the timeout."""
        with _as_os_error():
            return self._serial.read(max(1, self._serial.in_waiting))

    def write(self, data: bytes) -> None:
        """Write as much as fits at once; the rest is lost."""
        if sys.platform == "win32":
            self._serial.write(data)
        else:
            with suppress(BlockingIOError):  # pyserial would spin until there is room
                os.write(self._serial.fileno(), data)

    def discard_output(self) -> None:
        with _as_os_error():
            self._serial.reset_output_buffer()

    def close(self) -> None:
        with suppress(OSError):
            self.discard_output()  # or the system waits for a stalled DSP to take it
        with suppress(OSError):
            self._serial.close()


@contextmanager
def _as_os_error() -> Iterator[None]:
    """SerialException is an OSError already, but pyserial also lets termios.error through."""
    try:
        yield
    except TerminalError as error:
        raise OSError(*error.args) from error
