"""Opening serial ports, and what to do about one that will not open."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import serial

from edgeaad.errors import InputError

if sys.platform == "win32":
    TerminalError = OSError
else:
    from termios import error as TerminalError  # noqa: N812

STABLE_NAMES = Path("/dev/serial/by-id")
FIND_THE_PORT = "find its name with `edgeaad doctor`"


def stable_name(port: str) -> str:
    """A name that follows the same USB device to a new number, if `port` has one."""
    if Path(port).is_symlink():
        return port
    aliases = (alias for alias in STABLE_NAMES.glob("*") if alias.resolve() == Path(port))
    return str(next(aliases, port))


def open_port(
    name: str, device: str, baud: int, read_timeout: float, write_timeout: float
) -> serial.Serial:
    """The port, locked against other programs. `device` is "board" or "DSP", for the InputError."""
    try:
        with as_os_error():
            return serial.Serial(
                name, baud, timeout=read_timeout, write_timeout=write_timeout, exclusive=True
            )
    except (OSError, ValueError, OverflowError) as error:
        remedy = _remedy(error, device, baud)
        raise InputError(f"cannot open the {device}'s port {name}: {remedy}") from error


def _remedy(error: Exception, device: str, baud: int) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return f"there is no such port; plug the {device} in, and {FIND_THE_PORT}"
        case errno.EACCES:
            return (
                "permission denied; join the group that owns it "
                "(`sudo usermod -aG dialout $USER`), and log in again"
            )
        case errno.EAGAIN | errno.EBUSY:
            return (
                "it is in use; close what is using it, and give the board and the DSP a port each"
            )
    return f"{error}; check that it is a serial port that can run at {baud} baud"


@contextmanager
def as_os_error() -> Iterator[None]:
    """SerialException is an OSError already, but pyserial also lets termios.error through."""
    try:
        yield
    except TerminalError as error:
        raise OSError(*error.args) from error
