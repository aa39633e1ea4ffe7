"""An OpenBCI Cyton or Cyton+Daisy on a pseudo-terminal, which BrainFlow's own driver accepts."""

import math
import threading
import time
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.files.boards import MAX_COUNT, MICROVOLTS_PER_COUNT, MIN_COUNT
from edgeaad.native.binding import Floats
from edgeaad.native.quantize import real_rows
from edgeaad.simulation.terminal import TerminalDevice, checked_speed
from edgeaad.sources import cyton_protocol as wire

TICK_SECONDS = 1 / wire.PACKETS_PER_SECOND


class Radio:
    """What a real board and dongle do to the stream, and a pseudo-terminal does not.

    The board samples `ppm` faster than it should, the dongle delivers every `lump` seconds, and
    each packet is lost with probability `loss`, which leaves a Daisy's other half alone.
    """

    def __init__(
        self, *, ppm: float = 0.0, lump: float = 0.0, loss: float = 0.0, seed: int = 0
    ) -> None:
        if not (abs(ppm) < 1e6 and 0 <= lump < math.inf and 0 <= loss <= 1):
            raise InputError(
                "a radio needs ppm within a million, a lump of 0 s or more and a loss of 0 to 1, "
                f"not {ppm:g}, {lump:g} and {loss:g}"
            )
        self._rate, self._lump, self._loss = 1 + ppm * 1e-6, lump, loss
        self._rng = np.random.default_rng(seed)

    def samples_due(self, seconds: float, fs: float) -> int:
        """How many have been delivered or lost, this long after the start."""
        flushed = seconds // self._lump * self._lump if self._lump else seconds
        return int(flushed * self._rate * fs)

    def transmit(self, samples: Floats, first_sample: int) -> bytes:
        """The packets that get through, of µV (n, 8) or (n, 16). One with a NaN never does."""
        width = wire.CHANNELS_PER_PACKET
        daisy_first = np.roll(samples.astype(np.float64), width, axis=1)
        microvolts = daisy_first.reshape(-1, width)
        microvolts[self._rng.random(len(microvolts)) < self._loss] = np.nan
        return _encode(microvolts, first_sample * samples.shape[1] // width)


class CytonEmulator(TerminalDevice):
    """Streams `eeg` to whoever opens `port` and starts the board, `speed` times as fast as life.

    `eeg` yields blocks in µV, (n, 8) at 250 Hz or, with `daisy`, (n, 16) at 125 Hz, and may be
    endless. A packet that would hold a NaN is lost. Stopping the board pauses the data.
    `radio` adds clock error, lumps and random losses.

    `started` is set when streaming first starts, which `time.monotonic` put at `started_at`, and
    `ended` once the data has run out; the board then falls silent.
    """

    def __init__(
        self,
        eeg: Iterable[ArrayLike],
        *,
        daisy: bool,
        speed: float = 1.0,
        radio: Radio | None = None,
    ) -> None:
        self._packets_per_sample = 2 if daisy else 1
        self.n_channels = wire.CHANNELS_PER_PACKET * self._packets_per_sample
        self.fs = wire.PACKETS_PER_SECOND / self._packets_per_sample
        self.started, self.ended = threading.Event(), threading.Event()
        self.started_at: float | None = None
        self.samples_sent = 0  # lost ones included
        self._speed = checked_speed(speed)
        self._radio = radio or Radio()
        self._blocks = iter(eeg)
        self._unsent: Floats = np.empty((0, self.n_channels))
        self._streaming_since: float | None = None
        self._samples_in_stream = 0
        self._refill()  # refuses a wrong shape here, in the caller's thread

    @property
    def seconds_sent(self) -> float:
        """The length of the data sent so far, in its own time."""
        return self.samples_sent / self.fs

    def _step(self, received: bytes) -> float | None:
        for command in received:
            self._obey(bytes([command]))
        if self._streaming_since is None or self.ended.is_set():
            return None
        seconds = (time.monotonic() - self._streaming_since) * self._speed
        due = self._radio.samples_due(seconds, self.fs)
        self._send(due - self._samples_in_stream)
        return TICK_SECONDS if self._samples_in_stream == due else 0.0

    def _obey(self, command: bytes) -> None:
        if command == wire.RESET:
            self._streaming_since = None
            self._discard_output()
            self._write(self._banner() + wire.END_OF_REPLY)
        elif command == wire.DEFAULT_SETTINGS and self._streaming_since is None:
            self._write(b"updating channel settings to default" + wire.END_OF_REPLY)
        elif command == wire.START and self._streaming_since is None:
            self._streaming_since, self._samples_in_stream = time.monotonic(), 0
            self.started_at = self.started_at or self._streaming_since
            self.started.set()
        elif command == wire.STOP:
            self._streaming_since = None
            self._discard_output()

    def _banner(self) -> bytes:
        chips = ("Board", "Daisy")[: self._packets_per_sample]
        lines = [f"On {chip} ADS1299 Device ID: 0x3E\n" for chip in chips]
        return f"OpenBCI V3 8-16 channel\n{''.join(lines)}Firmware: v3.1.2\n".encode()

    def _send(self, at_most: int) -> None:
        samples, self._unsent = self._unsent[:at_most], self._unsent[at_most:]
        self._write(self._radio.transmit(samples, self._samples_in_stream))
        self._samples_in_stream += len(samples)
        self.samples_sent += len(samples)
        self._refill()

    def _refill(self) -> None:
        try:
            while not len(self._unsent):
                self._unsent = real_rows(next(self._blocks), self.n_channels, "eeg", "channel")
        except StopIteration:
            pass
        finally:  # nobody is left waiting if the source fails
            if not len(self._unsent):
                self.ended.set()


class PatientCyton(CytonEmulator):
    """Waits for a host that falls behind, so that too high a speed costs time but no data."""

    def _step(self, received: bytes) -> float | None:
        if self._backlog and not received:
            return TICK_SECONDS
        return super()._step(received)


def _encode(microvolts: Floats, first_counter: int) -> bytes:
    width = wire.CHANNELS_PER_PACKET
    (kept,) = np.nonzero(~np.isnan(microvolts).any(axis=1))
    counts = np.rint(microvolts[kept] / MICROVOLTS_PER_COUNT)
    words = counts.clip(MIN_COUNT, MAX_COUNT).astype(">i4")
    packets = np.zeros(len(kept), wire.PACKET)
    packets["header"], packets["footer"] = wire.HEADER, wire.FOOTERS[0]
    packets["counter"] = (first_counter % 256 + kept) % 256
    packets["channels"] = words.view(np.uint8).reshape(-1, width, 4)[..., 1:]
    return packets.tobytes()
