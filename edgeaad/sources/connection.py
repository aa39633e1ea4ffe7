"""Keeps a device connected: notices when it stalls or vanishes, says so, and opens it again."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from edgeaad.errors import InputError

log = logging.getLogger(__name__)

STALL_SECONDS = 0.7  # just before the aligner gives a side up, so that the cause is said first
GIVE_UP_SECONDS = 2.0  # a radio that drops out for less comes back sooner if it is left alone
FIRST_DATA_SECONDS = 5.0
RETRY_SECONDS = 1.0
CLOSE_SECONDS = 0.2  # the longest that closing waits for an attempt that is under way


class WrongDeviceError(InputError):
    """Something answers in the device's place, but is of another kind."""


class Device(Protocol):
    def start(self) -> None: ...

    def close(self) -> None: ...


D = TypeVar("D", bound=Device)
T = TypeVar("T")


class Connection(Generic[D]):
    """Holds `device`, and after each fault a new one from `reopen`.

    All that may wait (closing, opening, shaking hands) is then done on a thread of its own, so
    that `read` never does. `name` is the device's, in messages.
    """

    def __init__(self, name: str, device: D, reopen: Callable[[], D]) -> None:
        self.n_faults = 0  # devices given up so far
        self._name, self._reopen = name, reopen
        self._device: D | None = device
        self._handover = threading.Lock()
        self._closed = threading.Event()
        self._worker: threading.Thread | None = None
        self._silent_since: float | None = None
        self._patience = FIRST_DATA_SECONDS
        self._reported = False

    def start(self) -> None:
        """A failure here is the user's to put right, and is raised."""
        if self._device is not None:
            self._device.start()

    def read(self, read: Callable[[D], T | None]) -> T | None:
        """`read(device)`, which gives None for no news and raises OSError if the device is gone."""
        if (device := self._device) is None:
            return None
        try:
            news = read(device)
        except OSError as error:
            self._report(f"is gone ({error.strerror or error})")
            self._give_up(device)
            return None
        if news is None:
            self._note_silence(device)
        else:
            self._note_news()
        return news

    def close(self) -> None:
        with self._handover:
            self._closed.set()
            device, self._device = self._device, None
        if device is not None:
            device.close()
        if self._worker:
            self._worker.join(CLOSE_SECONDS)

    def _note_news(self) -> None:
        self._silent_since, self._patience = None, GIVE_UP_SECONDS
        if self._reported:
            self._reported = False
            log.warning("%s is back", self._name)

    def _note_silence(self, device: D) -> None:
        """Counts from the first empty read, so that a pause of our own is not taken for theirs."""
        now = time.monotonic()
        if self._silent_since is None:
            self._silent_since = now
        if now - self._silent_since > STALL_SECONDS:
            self._report("sends nothing")
        if now - self._silent_since > self._patience:
            self._give_up(device)

    def _report(self, fault: str) -> None:
        if not self._reported:
            self._reported = True
            log.warning("%s %s; trying to get it back", self._name, fault)

    def _give_up(self, device: D) -> None:
        self.n_faults += 1
        self._device, self._silent_since, self._patience = None, None, FIRST_DATA_SECONDS
        self._worker = threading.Thread(
            target=self._replace, args=(device,), name=self._name, daemon=True
        )
        self._worker.start()

    def _replace(self, device: D) -> None:
        with suppress(OSError):
            device.close()
        refusal = None
        while not self._closed.wait(RETRY_SECONDS):
            try:
                self._connect()
                return
            except WrongDeviceError as error:
                if refusal != str(error):
                    refusal = str(error)
                    log.warning("not reconnecting: %s", refusal)
            except (InputError, OSError) as error:
                log.debug("%s is still away: %s", self._name, error)

    def _connect(self) -> None:
        device, adopted = self._reopen(), False
        try:
            device.start()
            with self._handover:
                if not self._closed.is_set():
                    self._device, adopted = device, True
        finally:
            if not adopted:
                device.close()
