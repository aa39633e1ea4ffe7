"""The OpenBCI Cyton and Cyton+Daisy on pyserial alone, for hosts where BrainFlow cannot load."""

import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.files.boards import MICROVOLTS_PER_COUNT, PIN_NAMES
from edgeaad.native.aligner import Block
from edgeaad.native.binding import Floats
from edgeaad.ports import FIND_THE_PORT, as_os_error, open_port
from edgeaad.sources import cyton_protocol as wire
from edgeaad.sources.connection import WrongDeviceError
from edgeaad.sources.counter import SampleCounter

REPLY_SECONDS = 4.0
MAX_READ_BYTES = 1 << 16
SWITCH_IT_ON = "switch the board to PC and the dongle to GPIO_6, and check the battery"

_PACKET = re.compile(
    b"%c.{%d}[%s]" % (wire.HEADER, wire.PACKET.itemsize - 2, bytes(wire.FOOTERS)), re.DOTALL
)


class Cyton(NamedTuple):
    name: str
    board_id: int
    packets_per_sample: int


CYTONS = PLAIN, DAISY = Cyton("cyton", 0, 1), Cyton("cyton-daisy", 2, 2)


class CytonPort:
    """The dongle's port, locked against other readers."""

    def __init__(self, name: str | None, cyton: Cyton) -> None:
        if not name:
            raise InputError(
                f"a {cyton.name} needs --port: plug the dongle in, and {FIND_THE_PORT}"
            )
        self.name, self.cyton = name, cyton
        self.serial = open_port(name, "board", wire.BAUD, REPLY_SECONDS, write_timeout=1)

    def greet(self) -> None:
        """Reset the board and check its kind: a Daisy's stream also passes for a plain Cyton's."""
        banner = self.ask(wire.STOP + wire.RESET)
        found = DAISY if b"On Daisy" in banner else PLAIN
        if found != self.cyton:
            raise WrongDeviceError(
                f"the board on {self.name} has {'a' if found is DAISY else 'no'} Daisy: "
                f"use --board {found.name}, or check how the Daisy is seated"
            )

    def ask(self, command: bytes) -> bytes:
        self.serial.write(command)
        reply = self.serial.read_until(wire.END_OF_REPLY)
        if wire.FAILURE in reply or not reply.endswith(wire.END_OF_REPLY):
            raise InputError(f"no Cyton answers on {self.name}: check the port, {SWITCH_IT_ON}")
        return reply

    def check(self) -> None:
        """Raises OSError once the dongle is unplugged, even if another has taken its name."""
        _ = self.serial.in_waiting


class PacketDecoder:
    """The byte stream, however it is split or damaged, to whole samples."""

    def __init__(self, cyton: Cyton) -> None:
        self._paired = cyton is DAISY
        self._rest = b""
        self._last_packet = b""  # the first half of a pair, perhaps

    def decode(self, received: bytes) -> tuple[Floats, list[int]]:
        """µV (n, channels), and each sample's number as BrainFlow gives it."""
        packets = self._frame(received)
        if not self._paired:
            return _microvolts(packets), packets["counter"].tolist()
        packets = np.frombuffer(self._last_packet + packets.tobytes(), wire.PACKET)
        self._last_packet = packets[-1:].tobytes()
        numbers = packets["counter"]
        (even,) = np.nonzero((numbers[:-1] % 2 == 0) & (numbers[1:] == numbers[:-1] + 1))
        halves = _microvolts(packets)
        return np.hstack([halves[even + 1], halves[even]]), numbers[even].tolist()

    def _frame(self, received: bytes) -> NDArray[Any]:
        data = self._rest + received
        found = list(_PACKET.finditer(data))
        self._rest = data[found[-1].end() if found else 0 :][1 - wire.PACKET.itemsize :]
        return np.frombuffer(b"".join(match[0] for match in found), wire.PACKET)


def _microvolts(packets: NDArray[Any]) -> Floats:
    words = np.zeros((len(packets), wire.CHANNELS_PER_PACKET, 4), np.uint8)
    words[..., :3] = packets["channels"]
    counts = words.view(">i4")[..., 0] >> 8  # the shift extends the sign
    return np.asarray(counts * MICROVOLTS_PER_COUNT)


class SerialCyton:
    def __init__(self, port: CytonPort) -> None:
        packets_per_sample = port.cyton.packets_per_sample
        self.fs = wire.PACKETS_PER_SECOND / packets_per_sample
        self.channels: tuple[str, ...] = PIN_NAMES[: wire.CHANNELS_PER_PACKET * packets_per_sample]
        self._port, self._serial = port, port.serial
        self._decoder = PacketDecoder(port.cyton)
        self._counter = SampleCounter(step=packets_per_sample)
        self._streaming = False

    def start(self) -> None:
        self._port.greet()
        self._port.ask(wire.DEFAULT_SETTINGS)
        with as_os_error():
            self._serial.timeout = 0
        self._streaming = True
        self._serial.write(wire.START)

    def read(self) -> Block | None:
        if not self._streaming:
            return None
        self._port.check()
        received = self._serial.read(MAX_READ_BYTES)
        arrived = time.monotonic()
        return self._counter.count(*self._decoder.decode(received), arrived) if received else None

    def close(self) -> None:
        if self._streaming:
            self._streaming = False
            with suppress(OSError):
                self._serial.write(wire.STOP)
        self._serial.close()
