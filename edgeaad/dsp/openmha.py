"""Gains for a running openMHA, through its TCP control port.

openMHA applies a gain at once, takes any that is in range, and keeps it for ever. So the limit, the
ramp and the return to neutral happen here, in the same C receiver that a DSP's firmware runs.
"""

import logging
import re
import socket
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from edgeaad.dsp.base import Dsp
from edgeaad.errors import InputError
from edgeaad.native.link import DEFAULT_LIMIT_DB, DEFAULT_SLEW_DB_PER_S, Receiver, Sender

log = logging.getLogger(__name__)

DEFAULT_PORT = 33337
STEP_SECONDS = 0.02  # 0.12 dB at the default slew
REPEAT_SECONDS = 0.1
RETRY_SECONDS = 0.5
ANSWER_SECONDS = 2.0
MAX_REPLY_BYTES = 4096
REPLY = re.compile(rb"(.*)\(MHA:(success|failure)\)\s*", re.DOTALL)


def is_openmha(address: str) -> bool:
    """Whether a DSP's address is an openMHA's, and not a serial port."""
    return address.startswith("openmha:")


class Address(NamedTuple):
    host: str
    port: int
    variable: str

    @classmethod
    def parse(cls, url: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(url)
            host, port = parts.hostname, DEFAULT_PORT if parts.port is None else parts.port
            if host and port and re.fullmatch(r"openmha://[^\s/@?#]+/[\w.]+", url, re.ASCII):
                host.encode("idna")  # or connecting raises a UnicodeError
                return cls(host, port, parts.path[1:])
        raise InputError(
            f"{url!r} must have the form openmha://HOST[:PORT]/VARIABLE, such as "
            "openmha://localhost/mha.attention.gains"
        )


class _Connection:
    """Fails with OSError if the line does, and with InputError if openMHA refuses."""

    def __init__(self, address: Address) -> None:
        self._variable = address.variable
        self._socket = socket.create_connection((address.host, address.port), ANSWER_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read_gains(self) -> list[float]:
        value = self._ask(f"{self._variable}?val")
        with suppress(ValueError):
            if value.startswith("[") and value.endswith("]"):
                return [float(word) for word in value[1:-1].split()]
        raise InputError(f"{self._variable} is {value!r}: name the `gains` of a gain plugin")

    def write_gains(self, gains_db: Sequence[float]) -> None:
        self._ask(f"{self._variable}=[{' '.join(f'{gain:g}' for gain in gains_db)}]")

    def close(self) -> None:
        self._socket.close()

    def _ask(self, command: str) -> str:
        self._socket.sendall(f"{command}\n".encode())
        received, deadline = b"", time.monotonic() + ANSWER_SECONDS
        while not (received.endswith(b"\n") and (reply := REPLY.fullmatch(received))):
            if len(received) >= MAX_REPLY_BYTES or time.monotonic() > deadline:
                raise ConnectionError("what answers there is not openMHA")
            if not (more := self._socket.recv(MAX_REPLY_BYTES)):
                raise ConnectionError("the connection was closed")
            received += more
        text = reply[1].decode(errors="replace").strip()
        if reply[2] == b"failure":
            raise InputError(f"it refuses {command}: {text!r}")
        return text


class OpenMha(Dsp):
    """Steers the `gains` of an openMHA gain plugin that has a channel for each talker.

    `url` is `openmha://HOST[:PORT]/VARIABLE`. Gains that are not set again within `hold` seconds
    become neutral. A lost connection is made again. Any thread may call any method.
    """

    def __init__(
        self,
        url: str,
        n_talkers: int,
        *,
        hold: float = 3.0,
        limit_db: float = DEFAULT_LIMIT_DB,
        slew_db_per_s: float = DEFAULT_SLEW_DB_PER_S,
    ) -> None:
        self.n_talkers = n_talkers
        self._round_trip: float | None = None
        self._url, self._address, self._limit_db = url, Address.parse(url), limit_db
        self._sender = Sender(n_talkers, hold)
        self._new_ramp = partial(Receiver, n_talkers, limit_db, slew_db_per_s)
        self._new_ramp()  # refuses bad settings here, and not on the thread
        self._glide_seconds = limit_db / slew_db_per_s
        self._lock = threading.Condition()  # guards the sender; notified after each write
        self._closed = threading.Event()
        self._written: tuple[float, ...] = (0.0,) * n_talkers
        try:
            self._connection: _Connection | None = self._connect()
        except OSError as error:
            raise InputError(f"cannot reach {url}: {error}; check that openMHA runs") from error
        except InputError as error:
            raise InputError(f"cannot steer {url}: {error}") from error
        self._thread = threading.Thread(target=self._run, name="OpenMha", daemon=True)
        self._thread.start()

    def set_gains(self, gains_db: Iterable[float]) -> None:
        """Head for a gain of 0 dB or less for each talker. Never waits for openMHA."""
        with self._lock:
            self._sender.set_gains(gains_db, time.monotonic())

    @property
    def state(self) -> str:
        """`connected`, `no-answer` or `closed`."""
        if self._closed.is_set():
            return "closed"
        return "connected" if self._connection else "no-answer"

    @property
    def round_trip(self) -> float | None:
        return self._round_trip

    def wait_connected(self, timeout: float) -> bool:
        with self._lock:
            return self._lock.wait_for(lambda: self.state == "connected", timeout)

    def close(self) -> None:
        """Glide to neutral, and hang up."""
        if self._closed.is_set():
            return
        try:
            self.set_gains([0.0] * self.n_talkers)
            with self._lock:
                self._lock.wait_for(
                    lambda: not (self._connection and any(self._written)), self._glide_seconds + 1
                )
        finally:
            self._closed.set()
            self._thread.join()
            if any(self._written):
                log.warning("%s was left at %s dB: set it to 0", self._url, list(self._written))

    def _connect(self) -> _Connection:
        """Gains that no edgeaad can have left are somebody's fitting, and are not overwritten."""
        connection = _Connection(self._address)
        try:
            found = connection.read_gains()
            if not all(-self._limit_db <= gain <= 0 for gain in found):
                raise InputError(
                    f"it holds {found} dB, which may be a fitting: give edgeaad a gain plugin of "
                    "its own, at 0 dB"
                )
            self._write(connection, (0.0,) * self.n_talkers)
        except BaseException:
            connection.close()
            raise
        return connection

    def _write(self, connection: _Connection, gains_db: tuple[float, ...]) -> None:
        start = time.monotonic()
        connection.write_gains(gains_db)
        with self._lock:
            self._round_trip, self._written = time.monotonic() - start, gains_db
            self._lock.notify_all()

    def _steer(self, connection: _Connection) -> None:
        """The ramp starts from neutral, as each connection does."""
        ramp, written_at, warned = self._new_ramp(), 0.0, False
        while not self._closed.wait(STEP_SECONDS):
            with self._lock:
                now = time.monotonic()
                self._sender.receive(ramp.receive(self._sender.poll(now), now), now)
            gains_db = ramp.update(now).applied_db
            if gains_db == self._written and now - written_at < REPEAT_SECONDS:
                continue
            written_at = now
            try:
                self._write(connection, gains_db)
            except InputError as error:  # past the plugin's own range, where it keeps what it has
                if not warned:
                    log.warning("%s cannot follow: %s", self._url, error)
                warned = True
        with suppress(InputError):
            self._write(connection, (0.0,) * self.n_talkers)

    def _run(self) -> None:
        while True:
            if self._connection:
                try:
                    with closing(self._connection) as connection:
                        self._steer(connection)
                except OSError as error:
                    log.warning("lost %s (%s); trying to get it back", self._url, error)
                with self._lock:
                    self._connection = None
                    self._lock.notify_all()
            if self._closed.wait(RETRY_SECONDS):
                return
            with suppress(OSError, InputError):
                self._connection = self._connect()
                log.warning("%s is back", self._url)
