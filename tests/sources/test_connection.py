import threading
from contextlib import closing

import pytest

from edgeaad.errors import InputError
from edgeaad.sources import connection
from edgeaad.sources.connection import Connection, WrongDeviceError
from support.waiting import wait_until


class Device:
    def __init__(self, news=None, start=lambda: None):
        self.news, self.start, self.closed = news, start, False

    def read(self):
        if isinstance(self.news, OSError):
            raise self.news
        return self.news

    def close(self):
        self.closed = True


@pytest.fixture(autouse=True)
def hasty(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.001)
    monkeypatch.setattr(connection, "STALL_SECONDS", 0.01)


def failing(error):
    def start():
        raise error

    return Device(start=start)


def test_a_short_stall_is_told_once_and_the_device_is_left_alone(caplog, monkeypatch):
    monkeypatch.setattr(connection, "GIVE_UP_SECONDS", 60)
    device = Device("news")
    with closing(Connection("it", device, pytest.fail)) as link:
        assert link.read(Device.read) == "news"
        device.news = None
        wait_until(lambda: link.read(Device.read) or caplog.messages)
        link.read(Device.read)
        device.news = "more"
        assert (link.read(Device.read), device.closed) == ("more", False)
    assert caplog.messages == ["it sends nothing; trying to get it back", "it is back"]


def test_every_failed_attempt_is_closed_and_only_a_stranger_is_mentioned(caplog):
    errors = [InputError("off"), OSError("gone"), *[WrongDeviceError("a stranger")] * 2]
    devices = [Device(OSError("unplugged")), *map(failing, errors), Device("news")]
    with closing(Connection("it", devices[0], iter(devices[1:]).__next__)) as link:
        wait_until(lambda: link.read(Device.read))
    assert all(device.closed for device in devices)
    assert caplog.messages == [
        "it is gone (unplugged); trying to get it back",
        "not reconnecting: a stranger",
        "it is back",
    ]


def test_neither_reading_nor_closing_waits_for_a_handshake():
    greeted, answer = threading.Event(), threading.Event()
    slow = Device("news", start=lambda: greeted.set() or answer.wait(60))
    link = Connection("it", Device(OSError()), lambda: slow)
    link.read(Device.read)
    assert greeted.wait(20)
    assert link.read(Device.read) is None
    link.close()
    assert not slow.closed
    answer.set()
    wait_until(lambda: slow.closed)
    assert link.read(Device.read) is None
