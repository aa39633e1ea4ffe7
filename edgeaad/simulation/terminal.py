"""A simulated device at the far end of a pseudo-terminal, which clients open as a serial port."""

import math
import os
import selectors
import sys
import threading
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from typing import Self

from edgeaad.errors import InputError

# Enough for a fast simulation to outlast a pause of its client. Beyond it output is lost, as it is
# on a wire that nobody reads.
MAX_BACKLOG_BYTES = 1 << 20


def checked_speed(speed: float) -> float:
    """How many times faster than life a device is to run."""
    if not 0 < speed < math.inf:
        raise InputError(f"the speed must be above 0, not {speed:g}")
    return speed


class TerminalDevice(ABC):
    """Serves `port` from a thread for the length of a `with` block; leaving it unplugs the port.

    An exception that ends the thread is raised on leaving the block.
    """

    port: str

    @abstractmethod
    def _step(self, received: bytes) -> float | None:
        """React to input, if any. Returns the longest wait before the next call, or None."""

    def _write(self, data: bytes) -> None:
        """Send `data` as the client makes room for it; for use in `_step`."""
        if len(self._backlog) < MAX_BACKLOG_BYTES:
            self._backlog += data

    def _discard_output(self) -> None:
        """Forget what the client has not read; for use in `_step`."""
        import termios

        self._backlog.clear()
        termios.tcflush(self._client_end, termios.TCIFLUSH)

    def __enter__(self) -> Self:
        if sys.platform == "win32":
            raise InputError("simulated devices need pseudo-terminals: use Linux, macOS or WSL")
        import tty

        self._backlog = bytearray()
        self._failure: Exception | None = None
        with ExitStack() as stack:
            # Holding the client's end open too keeps the terminal alive between clients.
            self._device_end, self._client_end = os.openpty()
            stop_reader, stop_writer = os.pipe()
            for descriptor in (self._device_end, self._client_end, stop_reader, stop_writer):
                stack.callback(os.close, descriptor)
            tty.setraw(self._client_end)
            os.set_blocking(self._device_end, False)
            self.port = os.ttyname(self._client_end)
            thread = threading.Thread(
                target=self._run, args=(stop_reader,), name=type(self).__name__, daemon=True
            )
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.write, stop_writer, b"\0")
            self._unplug = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._unplug.close()
        if self._failure:
            raise self._failure

    def _run(self, stop: int) -> None:
        try:
            self._serve(stop)
        except Exception as error:
            self._failure = error

    def _serve(self, stop: int) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(stop, selectors.EVENT_READ)
            selector.register(self._device_end, selectors.EVENT_READ)
            while True:
                wait = self._step(self._read())
                self._flush()
                room = selectors.EVENT_WRITE if self._backlog else 0
                selector.modify(self._device_end, selectors.EVENT_READ | room)
                if any(key.fd == stop for key, _ in selector.select(wait)):
                    return

    def _read(self) -> bytes:
        try:
            return os.read(self._device_end, 4096)
        except BlockingIOError:
            return b""

    def _flush(self) -> None:
        if self._backlog:
            with suppress(BlockingIOError):
                del self._backlog[: os.write(self._device_end, self._backlog)]
