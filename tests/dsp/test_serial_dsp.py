import errno
import os
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from contextlib import suppress

import pytest
import serial

from edgeaad.dsp import SerialDsp
from edgeaad.dsp import port as ports
from edgeaad.errors import InputError
from edgeaad.native.link import Receiver
from edgeaad.simulation.dsp import VirtualDsp
from edgeaad.simulation.terminal import TerminalDevice
from support import link_codec as wire
from support.waiting import wait_until

STEERED, STEERED_ON_WIRE = [0, -2.56], struct.pack("<2h", 0, -256)
NEUTRAL_ON_WIRE = bytes(4)


class Sketch(TerminalDevice):
    """A device that answers with `respond(received)`, and remembers all that it was sent."""

    def __init__(self, respond):
        self.respond, self.heard = respond, b""

    def _step(self, received):
        self._write(self.respond(received))
        self.heard += received
        return 0.01

    def gains_heard(self):
        return [body[3:] for body in wire.bodies(self.heard) if body[0] == wire.GAINS]


def firmware(n_talkers=2):
    receiver = Receiver(n_talkers)
    return lambda received: receiver.receive(received, time.monotonic())


def later_firmware(received):
    numbers = [int.from_bytes(body[1:3], "little") for body in wire.bodies(received)]
    return b"".join(wire.dsp_hello(number, version=2) for number in numbers)


def test_gains_arrive_and_an_exception_leaves_the_dsp_neutral():
    with Sketch(firmware()) as device:
        with suppress(KeyboardInterrupt), SerialDsp(device.port, 2, hold=60) as dsp:
            assert dsp.wait_connected(20)
            assert dsp.round_trip > 0
            assert dsp.hello == (1, 2, 12, 6, 0)
            dsp.set_gains(STEERED)
            wait_until(lambda: device.gains_heard()[-3:] == [STEERED_ON_WIRE] * 3)
            raise KeyboardInterrupt
        wait_until(lambda: device.gains_heard()[-1] == NEUTRAL_ON_WIRE)
        dsp.close()
        assert dsp.state == "closed"


def test_the_frame_is_written_by_the_call_that_sets_the_gains(monkeypatch):
    written, write = [], ports.Port.write

    def spy(port, frame):
        written.append((threading.current_thread(), wire.bodies(frame)[0][3:]))
        write(port, frame)

    monkeypatch.setattr(ports.Port, "write", spy)
    with VirtualDsp() as device, SerialDsp(device.port, 2) as dsp:
        assert dsp.wait_connected(20)
        dsp.set_gains(STEERED)
        assert (threading.current_thread(), STEERED_ON_WIRE) in written


def test_a_hung_decoder_holds_no_gain():
    with Sketch(firmware()) as device, SerialDsp(device.port, 2, hold=0.3) as dsp:
        assert dsp.wait_connected(20)
        dsp.set_gains(STEERED)
        wait_until(lambda: STEERED_ON_WIRE in device.gains_heard())
        wait_until(lambda: device.gains_heard()[-1] == NEUTRAL_ON_WIRE)


def test_a_killed_host_holds_no_gain():
    script = (
        "import sys; from edgeaad.dsp import SerialDsp; "
        "SerialDsp(sys.argv[1], 2, hold=60).set_gains([-9, 0]); sys.stdin.read()"
    )
    with VirtualDsp(speed=20) as device:
        command = [sys.executable, "-c", script, device.port]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as host:
            wait_until(lambda: device.gains_db == (-9, 0))
            host.send_signal(signal.SIGKILL)
        wait_until(lambda: device.gains_db == (0, 0))


@pytest.mark.parametrize(
    "respond",
    [lambda _: b"", lambda received: received, lambda _: b"Gain is 3 dB\r\n\0"],
    ids=["mute", "echo", "chatter"],
)
def test_another_sketch_is_never_called_connected(respond):
    with Sketch(respond) as device, SerialDsp(device.port, 2) as dsp:
        dsp.set_gains([-6, 0])
        wait_until(lambda: len(wire.bodies(device.heard)) >= 3)
        assert not dsp.wait_connected(0.05)
        assert (dsp.state, dsp.hello, device.gains_heard()) == ("no-answer", None, [])


@pytest.mark.parametrize(
    ("respond", "message"),
    [(firmware(3), "mixes 3 talkers, not 2"), (later_firmware, "speaks version 2")],
    ids=["talkers", "version"],
)
def test_a_mismatch_is_named_and_gets_no_gains(respond, message):
    with Sketch(respond) as device:
        with SerialDsp(device.port, 2) as dsp:
            dsp.set_gains([-6, 0])
            with pytest.raises(InputError, match=message):
                dsp.wait_connected(20)
            assert dsp.state in ("wrong-talkers", "wrong-version")
        assert device.gains_heard() == []


def test_a_dsp_that_boots_slowly_with_a_banner_is_steered_also_after_a_reset(caplog):
    def booting(_):
        return b"Tympan: starting up...\r\n"

    with Sketch(booting) as device, SerialDsp(device.port, 2, hold=60) as dsp:
        dsp.set_gains(STEERED)
        for _ in range(2):
            device.respond = booting
            wait_until(lambda: dsp.state == "no-answer" and device.heard)
            device.heard = b""
            device.respond = firmware()
            assert dsp.wait_connected(20)
            wait_until(lambda: STEERED_ON_WIRE in device.gains_heard())
        wait_until(lambda: "is back" in caplog.text)
    assert caplog.messages[:2] == [
        f"the DSP on {device.port} does not answer; trying to get it back",
        f"the DSP on {device.port} is back",
    ]


def test_a_dsp_that_stops_reading_blocks_nothing_and_then_gets_only_the_newest_gains():
    reading, receiver, targets = threading.Event(), Receiver(2), set()

    def respond(received):
        reading.wait(60)
        replies = b""
        for byte in received:
            replies += receiver.receive(bytes([byte]), time.monotonic())
            targets.add(receiver.update(time.monotonic()).target_db)
        return replies

    reading.set()
    with Sketch(respond) as device, SerialDsp(device.port, 2, hold=60) as dsp:
        assert dsp.wait_connected(20)
        reading.clear()
        for step in range(5000):  # far more than the system would buffer
            dsp.set_gains([-1 - step / 1000, 0])
        dsp.set_gains([0, -7])
        wait_until(lambda: dsp.state == "no-answer")
        time.sleep(0.5)  # by now the DSP's session is over too
        reading.set()
        wait_until(lambda: (0, -7) in targets)
    assert targets == {(0, 0), (0, -7)}


def test_a_full_port_loses_bytes_instead_of_waiting():
    device_end, client_end = os.openpty()
    port = ports.Port(os.ttyname(client_end), 115200, read_timeout=0)
    for _ in range(1000):
        port.write(bytes(1000))
    assert 0 < len(os.read(device_end, 10**6)) < 10**6
    port.close()
    os.close(device_end)
    os.close(client_end)


def test_an_unplugged_dsp_is_found_again_under_a_new_number(tmp_path, monkeypatch):
    monkeypatch.setattr("edgeaad.ports.STABLE_NAMES", tmp_path)
    alias = tmp_path / "usb-Teensyduino_USB_Serial_1-if00"
    with VirtualDsp() as replugged:
        with VirtualDsp() as first:
            alias.symlink_to(first.port)
            dsp = SerialDsp(first.port, 2, hold=60)
            assert dsp.wait_connected(20)
            alias.unlink()
        with dsp:
            dsp.set_gains([-4, 0])
            wait_until(lambda: dsp.state == "port-lost")
            dsp.set_gains([-5, 0])
            alias.symlink_to(replugged.port)
            wait_until(lambda: replugged.target_db == (-5, 0))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("read", serial.SerialException("device disconnected")),
        ("fileno", OSError(errno.EIO, "Input/output error")),
        ("reset_output_buffer", termios.error(errno.EIO, "Input/output error")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_that_a_serial_call_fails_is_survived(call, error, monkeypatch):
    def fail(*_):
        raise error

    with VirtualDsp() as device:
        monkeypatch.setattr(serial.Serial, call, fail)
        with SerialDsp(device.port, 2, hold=60) as dsp:
            wait_until(lambda: dsp.state == "port-lost")
            dsp.set_gains([-5, 0])
            monkeypatch.undo()
            wait_until(lambda: device.target_db == (-5, 0))


def test_a_port_that_cannot_be_used_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match="no such port; plug the DSP in"):
        SerialDsp(str(tmp_path / "ttyACM0"), 2)
    notes = tmp_path / "notes.txt"
    notes.write_text("kept")
    with pytest.raises(InputError, match="check that it is a serial port"):
        SerialDsp(str(notes), 2)
    assert notes.read_text() == "kept"
    with VirtualDsp() as device, SerialDsp(device.port, 2):
        with pytest.raises(InputError, match="it is in use"):
            SerialDsp(device.port, 2)
        with pytest.raises(InputError, match="9600 or more"):
            SerialDsp(device.port, 2, baud=134)


def test_a_forbidden_port_names_the_group_to_join(tmp_path, monkeypatch):
    def forbid(*_):  # file modes would not stop root
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "open", forbid)
    with pytest.raises(InputError, match="dialout"):
        SerialDsp(str(tmp_path / "ttyACM0"), 2)
