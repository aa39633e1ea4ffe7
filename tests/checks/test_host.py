import os
import sys
from types import SimpleNamespace

import pytest

from edgeaad.checks.host import check_brainflow, check_ports, check_sound

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="these checks read Linux's folders")
DONGLE = "usb-FTDI_FT231X_USB_UART_DM00D7TW-if00-port0"


@pytest.fixture
def timer(tmp_path):
    """In a tree with a dongle on ttyUSB0 and a DSP on ttyACM0."""
    (tmp_path / "dev/serial/by-id").mkdir(parents=True)
    for name in ("ttyUSB0", "ttyACM0", "tty1"):
        os.mkfifo(tmp_path / "dev" / name)  # opening one would hang
    (tmp_path / "dev/serial/by-id" / DONGLE).symlink_to("../../ttyUSB0")
    timer = tmp_path / "sys/bus/usb-serial/devices/ttyUSB0/latency_timer"
    timer.parent.mkdir(parents=True)
    timer.write_text("1\n")
    return timer


@on_linux
def test_ports_are_listed_with_their_lasting_names(tmp_path, timer):
    dsp, dongle, latency = findings = check_ports(tmp_path)
    assert {finding.level for finding in findings} == {"ok"}
    assert dsp.values == {"port": f"{tmp_path}/dev/ttyACM0", "by_id": None}
    assert dongle.values["by_id"] == f"{tmp_path}/dev/serial/by-id/{DONGLE}"
    assert latency.values["latency_timer"] == 0.001
    assert [finding.level for finding in check_ports(tmp_path / "sys")] == ["warning"]


@on_linux
def test_a_slow_timer_and_a_forbidden_port_have_remedies(tmp_path, timer, monkeypatch):
    timer.write_text("16\n")
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "ttyACM0")  # root may all
    permission, latency = (finding for finding in check_ports(tmp_path) if finding.remedy)
    assert "ttyACM0" in permission.message
    assert "usermod" in permission.remedy or "dialout" in permission.remedy
    assert "16 ms" in latency.message
    assert f"echo 1 | sudo tee {timer}" in latency.remedy


def test_missing_software_is_a_warning_with_a_remedy(monkeypatch):
    for module in ("brainflow", "sounddevice"):
        monkeypatch.setitem(sys.modules, module, None)
    brainflow, (sound,) = check_brainflow(), check_sound()
    assert (brainflow.level, sound.level) == ("warning", "warning")
    assert "brainflow" in brainflow.remedy.lower()
    assert "pip install sounddevice" in sound.remedy


def test_a_lone_microphone_is_not_enough(monkeypatch):
    device = {"index": 0, "name": "webcam", "max_input_channels": 1, "max_output_channels": 0}
    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(query_devices=lambda: [device]))
    assert [finding.level for finding in check_sound()] == ["ok", "warning"]
