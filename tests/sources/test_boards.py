import itertools
import os
import platform
import subprocess
import sys
import termios
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from edgeaad.errors import InputError
from edgeaad.files.electrodes import electrode_names
from edgeaad.native.aligner import Block
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.sources import brainflow_board, connection, cyton
from edgeaad.sources.board import ReconnectingBoard, open_board
from support.streaming import read_board
from support.waiting import wait_until

needs_brainflow = pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")
DRIVERS = ["serial", pytest.param("brainflow", marks=needs_brainflow)]
RAIL_UV = 187_500


def open_files():
    return [os.path.realpath(link).split()[0] for link in Path("/proc/self/fd").iterdir()]


def stream(name, driver, eeg):
    with (
        CytonEmulator([eeg], daisy=name == "cyton-daisy", speed=20) as emulator,
        closing(open_board(name, emulator.port, driver)) as board,
    ):
        board.start()
        return board, *read_board(board, len(eeg))


@needs_brainflow
@pytest.mark.parametrize(("name", "n_channels"), [("cyton", 8), ("cyton-daisy", 16)])
def test_the_serial_reader_equals_brainflow_sample_for_sample_through_losses(name, n_channels):
    eeg = np.random.default_rng(0).uniform(-RAIL_UV, RAIL_UV, (900, n_channels))
    eeg[1], eeg[2] = RAIL_UV, -RAIL_UV
    eeg[50, 0] = eeg[127, -1] = eeg[200, -1] = np.nan  # with a Daisy, one packet of a pair
    eeg[300:302] = eeg[400:500] = np.nan
    ours, samples, counters = stream(name, "serial", eeg)
    theirs, their_samples, their_counters = stream(name, "brainflow", eeg)

    assert (ours.fs, ours.channels) == (theirs.fs, theirs.channels)
    np.testing.assert_array_equal(counters, their_counters)
    np.testing.assert_allclose(samples, their_samples, rtol=1e-12)
    np.testing.assert_array_equal(counters, np.flatnonzero(~np.isnan(eeg).any(axis=1)))
    np.testing.assert_allclose(samples, eeg[counters], atol=0.012, rtol=0)  # half a count


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    ("daisy", "asked", "remedy"),
    [(True, "cyton", "--board cyton-daisy,"), (False, "cyton-daisy", "--board cyton,")],
)
def test_the_wrong_kind_of_cyton_is_noticed(driver, daisy, asked, remedy):
    with (
        CytonEmulator([np.zeros((9, 16 if daisy else 8))], daisy=daisy) as emulator,
        closing(open_board(asked, emulator.port, driver)) as board,
        pytest.raises(InputError, match=remedy),
    ):
        board.start()


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_port_that_vanishes_is_released_and_falls_silent(driver, caplog):
    with CytonEmulator([np.zeros((10**5, 8))], daisy=False) as emulator:
        board = open_board("cyton", emulator.port, driver)
        board.start()
        wait_until(board.read)
    with closing(board):
        wait_until(lambda: board.read() is None and "is gone" in caplog.text)
        assert board.read() is None
        if sys.platform == "linux":
            wait_until(lambda: emulator.port not in open_files())


@pytest.mark.parametrize("call", ["read", "write", "_reconfigure_port"])
def test_the_port_may_fail_in_any_call_of_a_reconnection(call, monkeypatch, caplog):
    def fail_at_one_call(*arguments, **options):
        if next(calls) == unlucky:
            raise (termios.error if call == "_reconfigure_port" else serial.SerialException)(5, "")
        return works(*arguments, **options)

    def unplugged(port):
        raise OSError(5, "Input/output error")

    works = getattr(serial.Serial, call)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.01)
    with (
        CytonEmulator([np.zeros((10**5, 8))], daisy=False) as emulator,
        closing(open_board("cyton", emulator.port, "serial")) as board,
    ):
        board.start()
        for unlucky in range(4):
            calls = itertools.count()
            with monkeypatch.context() as patch:
                patch.setattr(cyton.CytonPort, "check", unplugged)
                assert board.read() is None
            with monkeypatch.context() as patch:
                patch.setattr(serial.Serial, call, fail_at_one_call)
                wait_until(board.read)
            assert caplog.text.count("is back") == unlucky + 1


def test_counters_go_on_across_an_outage_by_the_time_that_it_took(monkeypatch):
    def board(*blocks):
        def read():
            if not unread:
                raise OSError("unplugged")
            counters, arrived = unread.pop(0)
            return Block(np.zeros((len(counters), 1)), np.array(counters), arrived)

        unread = list(blocks)
        return SimpleNamespace(fs=100, channels=("Cz",), start=list, read=read, close=list)

    monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
    later = [board(([0, 1], 13.0), ([4], 13.03)), board(([9, 10], 13.03))]
    with closing(ReconnectingBoard("it", board(([7, 8], 10.0)), lambda: later.pop(0))) as joined:
        _, counters = read_board(joined, 307)
    assert counters.tolist() == [0, 1, 300, 301, 304, 305, 306]


@pytest.mark.parametrize("reply", [b"", b"Failure: Communications timeout$$$"])
def test_a_silent_port_and_a_board_that_is_off_are_refused(reply, monkeypatch):
    monkeypatch.setattr(cyton, "REPLY_SECONDS", 0.1)
    dongle, host = os.openpty()
    with closing(open_board("cyton", os.ttyname(host), "serial")) as board:
        os.write(dongle, reply)
        with pytest.raises(InputError, match=r"no Cyton answers.*battery"):
            board.start()
    os.close(dongle)
    os.close(host)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_second_reader_is_kept_off_the_port(driver):
    with (
        CytonEmulator([np.zeros((9, 8))], daisy=False) as emulator,
        closing(open_board("cyton", emulator.port, driver)),
        pytest.raises(InputError, match="in use"),
    ):
        open_board("cyton", emulator.port, driver)


@needs_brainflow
@pytest.mark.parametrize("name", ["synthetic", "SYNTHETIC_BOARD", "Synthetic-Board", "-1"])
def test_boards_go_by_name_or_id(name):
    assert open_board(name).channels[:3] == ("Fz", "C3", "Cz")


@needs_brainflow
def test_a_board_without_names_or_known_numbers_is_counted_by_rows(tmp_path):
    rows = np.random.default_rng(0).integers(0, 200, (40, 15)).astype(float)  # as a Ganglion's
    rows[:, 13] = 1e9 + np.arange(40) / 200
    np.savetxt(tmp_path / "ganglion.csv", rows, "%.6f", "\t")
    settings = {"file": str(tmp_path / "ganglion.csv"), "master_board": "ganglion"}
    with closing(open_board("playback-file", settings=settings)) as board:
        board.start()
        samples, counters = read_board(board, 40)
    assert (board.fs, board.channels) == (200, ("E1", "E2", "E3", "E4"))
    np.testing.assert_array_equal(samples, rows[:, 1:5])
    np.testing.assert_array_equal(counters, np.arange(40))


@needs_brainflow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "cyton-daisey"}, "unknown board cyton-daisey.*such as cyton-daisy"),
        ({"name": "9999"}, "unknown board 9999"),
        ({"name": "emotibit"}, "no EEG channels"),
        ({"name": "playback-file"}, "master_board"),
        ({"name": "synthetic", "settings": {"mac": "x"}}, "no setting mac.*mac_address"),
        ({"name": "synthetic", "settings": {"timeout": "x"}}, "whole number"),
        ({"name": "synthetic", "driver": "serial"}, "only cyton and cyton-daisy"),
        ({"name": "cyton", "driver": "usb"}, "no driver usb"),
        ({"name": "Cyton+Daisy"}, "needs --port"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        open_board(**arguments)


@needs_brainflow
def test_brainflow_streams_quietly_without_pkg_resources():
    script = """
import sys, time
sys.modules["pkg_resources"] = None
from edgeaad.sources.board import open_board
board = open_board("synthetic")
board.start()
while not (block := board.read()):
    time.sleep(0.01)
board.close()
print(block.samples.shape[1])
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert (result.stdout, result.stderr) == ("16\n", "")


@pytest.fixture
def arm_without_brainflow(monkeypatch):
    monkeypatch.setitem(sys.modules, "brainflow", None)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")


@pytest.mark.usefixtures("arm_without_brainflow")
def test_where_brainflow_cannot_load_a_cyton_gets_the_serial_reader_and_others_the_cause():
    with (
        CytonEmulator([np.zeros((9, 16))], daisy=True) as emulator,
        closing(open_board("2", emulator.port)) as board,
    ):
        board.start()
        assert read_board(board, 9)[0].shape == (9, 16)
    with pytest.raises(InputError, match=r"x86-64.*aarch64: build BrainFlow from source"):
        open_board("ganglion")


def test_electrodes_are_a_shipped_map_or_names_in_pin_order():
    ears = [f"{ear}{site}" for ear in "LR" for site in (1, 2, 4, 5, 7, 8, 9, 10)]
    assert electrode_names("cEEGrid", 16) == tuple(ears)
    assert electrode_names("T7, T8,Cz", 3) == ("T7", "T8", "Cz")


@pytest.mark.parametrize(
    ("electrodes", "message"),
    [
        ("ceegrid", "has 2 channels.*name 16"),
        ("cgrid", "a map that fits.*ceegrid"),
        ("T7,t7", "twice"),
    ],
)
def test_electrodes_that_do_not_fit_are_refused(electrodes, message):
    with pytest.raises(InputError, match=message):
        electrode_names(electrodes, 2)
