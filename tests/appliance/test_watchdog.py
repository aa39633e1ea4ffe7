"""`run` under a stand-in for systemd's notification socket."""

import signal
import socket

import pytest

from edgeaad.appliance.watchdog import Watchdog
from support.fault_bench import HASTE, Run, Socket, facing_board, write_files
from support.waiting import wait_until

QUICK = HASTE + "from edgeaad.appliance import watchdog; watchdog.FEED_EVERY_SECONDS = 0.05\n"
HANG_ON_SIGUSR1 = "import signal, time; signal.signal(signal.SIGUSR1, lambda *_: time.sleep(99))\n"


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("notify")
        receiver.settimeout(30)
        yield receiver


def read_until(systemd, wanted):
    return list(iter(lambda: systemd.recv(4096).decode(), wanted))


def falls_silent(systemd):
    systemd.settimeout(0.5)
    try:
        systemd.recv(4096)
    except TimeoutError:
        return True
    return False


def test_it_is_fed_through_a_lost_board_and_not_by_a_loop_that_hangs(systemd, tmp_path):
    write_files(tmp_path)
    options = {"board": "cyton-daisy", "driver": "serial", "model": "direction.eaad"}
    under_systemd = {"prelude": QUICK + HANG_ON_SIGUSR1, "environment": {"NOTIFY_SOCKET": "notify"}}
    with Socket(tmp_path / "eeg") as port:
        port.plug(facing_board())
        with Run(port=port.link, **options, **under_systemd) as run:
            assert read_until(systemd, "READY=1") == []
            assert read_until(systemd, "WATCHDOG=1") == []  # without waiting for a decision
            port.unplug()
            read_until(systemd, "STATUS=board-lost, link none")
            read_until(systemd, "WATCHDOG=1")
            run.process.send_signal(signal.SIGUSR1)
            wait_until(lambda: falls_silent(systemd))
            assert run.end(signal.SIGTERM) == 0
    read_until(systemd, "STOPPING=1")


def test_a_systemd_that_does_not_read_holds_nothing_up(systemd):
    watchdog = Watchdog("notify")
    for number in range(5000):  # far more than the socket holds
        watchdog.show(str(number))
    watchdog.close()
    assert systemd.recv(4096) == b"STATUS=0"
