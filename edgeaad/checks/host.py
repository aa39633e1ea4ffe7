"""This machine: its serial ports, BrainFlow and sound. No port is opened."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edgeaad.checks.finding import Finding, failure
from edgeaad.errors import InputError, import_extra
from edgeaad.files.boards import load_brainflow
from edgeaad.ports import STABLE_NAMES
from edgeaad.sources.portaudio import load_sounddevice

LINUX_PORTS = ("ttyUSB*", "ttyACM*", "ttyAMA*", "rfcomm*")
UDEV_RULE = 'ACTION=="add", SUBSYSTEM=="usb-serial", DRIVER=="ftdi_sio", ATTR{latency_timer}="1"'


def check_ports(root: Path = Path("/")) -> list[Finding]:
    """On Linux, `root` is the folder that holds dev and sys."""
    if sys.platform == "linux":
        ports = sorted(port for pattern in LINUX_PORTS for port in (root / "dev").glob(pattern))
        findings = [finding for port in ports for finding in _check_linux_port(port, root)]
    else:
        from serial.tools.list_ports import comports

        findings = [
            Finding("port", "ok", str(port), values={"port": port.device}) for port in comports()
        ]
    remedy = "plug in the dongle and the DSP, with cables that carry data"
    return findings or [Finding("port", "warning", "there is no serial port", remedy)]


def _check_linux_port(port: Path, root: Path) -> Iterator[Finding]:
    aliases = (root / STABLE_NAMES.relative_to("/")).glob("*")
    alias = next((str(alias) for alias in aliases if alias.resolve() == port.resolve()), None)
    values = {"port": str(port), "by_id": alias}
    yield Finding("port", "ok", f"{port} is {alias}" if alias else str(port), values=values)
    if not os.access(port, os.R_OK | os.W_OK):
        yield Finding("permission", "warning", f"you may not use {port}", _how_to_get_access(port))
    timer = root / "sys/bus/usb-serial/devices" / port.name / "latency_timer"
    with suppress(OSError, ValueError):  # only FTDI adapters have one
        yield _check_latency_timer(port, timer)


def _how_to_get_access(port: Path) -> str:
    with suppress(KeyError):  # a group without a name
        if port.stat().st_gid != 0:
            return f"run `sudo usermod -aG {port.group()} $USER`, and log in again"
    return 'give it to the dialout group with a udev rule (GROUP="dialout"), and join that group'


def _check_latency_timer(port: Path, timer: Path) -> Finding:
    milliseconds = int(timer.read_text())
    message = f"the FTDI latency timer of {port} is {milliseconds} ms"
    values = {"port": str(port), "latency_timer": milliseconds / 1000}
    if milliseconds <= 1:
        return Finding("latency", "ok", message, values=values)
    remedy = (
        f"run `echo 1 | sudo tee {timer}`; to make it last, put this line in "
        f"/etc/udev/rules.d/99-ftdi-latency.rules: {UDEV_RULE}"
    )
    return Finding("latency", "warning", f"{message}, so samples come in lumps", remedy, values)


def check_brainflow() -> Finding:
    """Only a warning, since a Cyton can be read without it."""
    try:
        version = load_brainflow().BoardShim.get_version()
    except InputError as error:
        return failure("brainflow", error, "reinstall BrainFlow", "warning")
    return Finding("brainflow", "ok", f"BrainFlow {version} loads")


def check_sound() -> list[Finding]:
    """Only warnings, since a direction model needs no audio."""
    try:
        import_extra("soundfile", "audio")
        devices = load_sounddevice().query_devices()
    except (InputError, OSError) as error:
        return [failure("sound", error, "reinstall the audio extra", "warning")]
    findings = []
    for device in devices:
        values = {"index": device["index"], "name": device["name"]}
        values |= {f"{kind}s": device[f"max_{kind}_channels"] for kind in ("input", "output")}
        message = "device {index}, {name}: {inputs} inputs, {outputs} outputs".format_map(values)
        findings.append(Finding("sound", "ok", message, values=values))
    if all(device["max_input_channels"] < 2 for device in devices):
        remedy = "plug in an interface with an input for each talker, or give --audio a file"
        findings.append(Finding("sound", "warning", "no device has two inputs", remedy))
    return findings
