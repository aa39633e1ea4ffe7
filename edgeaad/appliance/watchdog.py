"""Tells systemd that `run` is up, and still decoding, by the protocol of sd_notify(3)."""

import re
import socket
import time
from contextlib import suppress

FEED_EVERY_SECONDS = 0.5


class Watchdog:
    """Sends to the socket that systemd names in NOTIFY_SOCKET. Never waits, and never raises."""

    def __init__(self, address: str) -> None:
        self._address = re.sub("^@", "\0", address)  # an abstract socket
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._feed_at = 0.0
        self._status = ""

    def ready(self) -> None:
        self._send("READY=1")

    def feed(self) -> None:
        """Call from the work that must not hang, never from a timer."""
        if (now := time.monotonic()) >= self._feed_at:
            self._feed_at = now + FEED_EVERY_SECONDS
            self._send("WATCHDOG=1")

    def show(self, status: str) -> None:
        """The line that `systemctl status` shows."""
        if status != self._status:
            self._status = status
            self._send(f"STATUS={status}")

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> None:
        with suppress(OSError):  # systemd is busy; if it stays so, it restarts us
            self._socket.sendto(message.encode(), self._address)
