"""A DSP on a serial port, steered with the link protocol."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress

from edgeaad.dsp.base import Dsp
from edgeaad.dsp.port import Port
from edgeaad.errors import InputError
from edgeaad.native.link import (
    TIMEOUT,
    VERSION,
    DspHello,
    EnvelopeFrame,
    LinkReport,
    LinkState,
    Sender,
)
from edgeaad.ports import stable_name

log = logging.getLogger(__name__)

POLL_SECONDS = 0.025
REOPEN_SECONDS = TIMEOUT  # so that no session outlives its port
KEPT_FRAMES = 512  # of envelopes that nobody has taken yet

_MISMATCHES = (LinkState.WRONG_VERSION, LinkState.WRONG_TALKERS)


class SerialDsp(Dsp):
    """Opens `port` and keeps the DSP there at the newest gains, through resets and replugging.

    Gains that are not set again within `hold` seconds become neutral, so that a decoder that hangs
    leaves no talker turned down. Any thread may call any method.
    """

    def __init__(self, port: str, n_talkers: int, baud: int = 115200, *, hold: float = 3.0) -> None:
        self.n_talkers = n_talkers
        self._sender = Sender(n_talkers, hold)
        self._envelopes: deque[EnvelopeFrame] = deque(maxlen=KEPT_FRAMES)
        self._name, self._baud = stable_name(port), baud
        self._lock = threading.Condition()  # guards the sender and writing; notified as they move
        self._closed = threading.Event()
        self._port: Port | None = self._open()
        self._announced: str | None = None  # the state that the user knows of, once connected
        self._thread = threading.Thread(target=self._run, name="SerialDsp", daemon=True)
        self._thread.start()

    def set_gains(self, gains_db: Iterable[float]) -> None:
        """Send a gain of 0 dB or less for each talker, now. Never waits for the DSP."""
        with self._lock:
            self._sender.set_gains(gains_db, time.monotonic())
            with suppress(OSError):  # the thread meets the same fault, and deals with it
                self._transmit()

    @property
    def state(self) -> str:
        """`connected`, `connecting`, `no-answer`, `wrong-version`, `wrong-talkers`, `port-lost`
        or `closed`."""
        if self._closed.is_set():
            return "closed"
        return self._report().state.name.lower().replace("_", "-") if self._port else "port-lost"

    @property
    def round_trip(self) -> float | None:
        """Seconds from writing gains to reading their acknowledgement, for the last one."""
        return self._report().round_trip

    @property
    def hello(self) -> DspHello | None:
        """What the DSP says of itself, with its own limit and slew; None while it is silent."""
        return self._report().dsp

    def take_envelopes(self) -> list[EnvelopeFrame]:
        """Those that the DSP has sent since the last call."""
        with self._lock:
            return [self._envelopes.popleft() for _ in range(len(self._envelopes))]

    def wait_connected(self, timeout: float) -> bool:
        """Whether the DSP connected within `timeout` seconds; InputError if it never can."""
        report = self._wait(lambda r: r.state in (LinkState.CONNECTED, *_MISMATCHES), timeout)
        if report.dsp and report.state in _MISMATCHES:
            raise InputError(f"the DSP on {self._name} {self._mismatch(report.dsp)}")
        return self.state == "connected"

    def wait_delivered(self, timeout: float) -> bool:
        """Whether the DSP acknowledged the newest gains within `timeout` seconds."""
        return self._wait(lambda r: r.delivered, timeout).delivered

    def close(self) -> None:
        """Send neutral gains, wait briefly for their acknowledgement, and release the port."""
        if self._closed.is_set():
            return
        listening = (LinkState.CONNECTING, LinkState.CONNECTED)
        try:
            self.set_gains([0.0] * self.n_talkers)
            self._wait(lambda r: r.delivered or r.state not in listening, TIMEOUT)
        finally:
            self._closed.set()
            self._thread.join()

    def _mismatch(self, dsp: DspHello) -> str:
        if dsp.version != VERSION:
            return (
                f"speaks version {dsp.version} of the link protocol, and this edgeaad version "
                f"{VERSION}: update the older of the two"
            )
        return (
            f"mixes {dsp.n_talkers} talkers, not {self.n_talkers}: give edgeaad as many "
            "audio channels as the DSP has talkers, or change its firmware"
        )

    def _report(self) -> LinkReport:
        with self._lock:
            return self._sender.report(time.monotonic())

    def _wait(self, done: Callable[[LinkReport], bool], timeout: float) -> LinkReport:
        with self._lock:
            self._lock.wait_for(lambda: done(self._report()), timeout)
            return self._report()

    def _open(self) -> Port:
        return Port(self._name, self._baud, POLL_SECONDS)

    def _receive(self, data: bytes) -> None:
        now = time.monotonic()
        if (blocks := self._sender.receive(data, now)) and (dsp := self._report().dsp):
            self._envelopes.extend(EnvelopeFrame(*block, dsp.envelope_fs, now) for block in blocks)

    def _transmit(self) -> None:
        if self._port and (frame := self._sender.poll(time.monotonic())):
            if self._report().state is LinkState.NO_ANSWER:
                self._port.discard_output()  # what a stalled DSP has not taken is stale by now
            self._port.write(frame)

    def _announce(self) -> None:
        """Logs the first cause of each outage, any mismatch on the way back, and the return."""
        state, known = self.state, self._announced
        if state in (known, "closed") or (known is None and state != "connected"):
            return
        report = self._report()
        if state == "connected":
            if known:
                log.warning("the DSP on %s is back", self._name)
        elif report.dsp and report.state in _MISMATCHES and self._port:
            log.warning(
                "not reconnecting: the DSP on %s %s", self._name, self._mismatch(report.dsp)
            )
        elif known == "connected":
            fault = "does not answer" if self._port else "is gone"
            log.warning("the DSP on %s %s; trying to get it back", self._name, fault)
        else:
            return
        self._announced = state

    def _run(self) -> None:
        while True:
            if self._port:
                with closing(self._port) as port, suppress(OSError):
                    self._serve(port)
                self._announce()
            if self._closed.wait(REOPEN_SECONDS):
                return
            with suppress(InputError):
                self._port = self._open()

    def _serve(self, port: Port) -> None:
        received = b""
        try:
            while not self._closed.is_set():
                with self._lock:
                    self._receive(received)
                    self._transmit()
                    self._lock.notify_all()
                self._announce()
                received = port.read()
        finally:
            with self._lock:
                self._port = None
