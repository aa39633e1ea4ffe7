import itertools
import time

import numpy as np
import pytest
import serial

from edgeaad.errors import InputError
from edgeaad.files.boards import load_brainflow
from edgeaad.simulation.cyton import CytonEmulator, Radio
from support.waiting import wait_until

MICROVOLTS_PER_COUNT = 4.5 / (2**23 - 1) / 24 * 1e6


def read_with_brainflow(port, board_id, n_samples):
    """The package numbers and counts of the first samples that the real driver delivers."""
    pytest.importorskip("brainflow")
    brainflow = load_brainflow()
    params = brainflow.BrainFlowInputParams()
    params.serial_port = port
    board = brainflow.BoardShim(board_id, params)
    board.prepare_session()
    try:
        board.start_stream()
        wait_until(lambda: board.get_board_data_count() >= n_samples)
        rows = board.get_board_data()[:, :n_samples]
    finally:
        board.release_session()
    return rows[0], np.rint(rows[board.get_eeg_channels(board_id)].T / MICROVOLTS_PER_COUNT)


@pytest.mark.parametrize(("board_id", "n_channels"), [(0, 8), (2, 16)], ids=["cyton", "daisy"])
def test_brainflow_reads_every_count_and_sees_the_losses(board_id, n_channels):
    counts = np.random.default_rng(0).integers(-(2**23), 2**23, (600, n_channels))
    counts[:2] = [[-(2**23)], [2**23 - 1]]
    eeg = counts * MICROVOLTS_PER_COUNT
    eeg[:2] *= 3  # beyond the rails
    eeg[[40, 300, 301]] = np.nan
    kept = np.flatnonzero(~np.isnan(eeg[:, 0]))
    with CytonEmulator(np.split(eeg, [0, 1, 77]), daisy=n_channels == 16, speed=20) as board:
        numbers, received = read_with_brainflow(board.port, board_id, len(kept))
        assert board.ended.wait(10)
    np.testing.assert_array_equal(received, counts[kept])
    np.testing.assert_array_equal(numbers, kept * (n_channels // 8) % 256)
    assert board.seconds_sent == 600 / {8: 250, 16: 125}[n_channels]


def test_a_second_client_follows_one_that_left_the_board_streaming():
    ramp = (np.full((1, 16), count * MICROVOLTS_PER_COUNT) for count in itertools.count())
    with CytonEmulator(ramp, daisy=True, speed=10) as board:
        with serial.Serial(board.port, timeout=10) as first:
            first.write(b"b")
            assert len(first.read(66)) == 66
        wait_until(lambda: board.samples_sent >= 500)
        with serial.Serial(board.port, timeout=10) as second:
            second.write(b"sv")  # BrainFlow gives up if 500 bytes of the old stream come first
            assert second.read_until(b"$$$").endswith(b"$$$")
        numbers, received = read_with_brainflow(board.port, 2, 100)
    assert received[0, 0] >= 500
    np.testing.assert_array_equal(received - received[0, 0], np.indices((100, 16))[0])
    np.testing.assert_array_equal(numbers, np.arange(0, 200, 2))


def test_the_board_waits_for_the_start_and_never_runs_ahead_of_its_clock():
    with (
        CytonEmulator([np.zeros((250, 8))], daisy=False, speed=5) as board,
        serial.Serial(board.port, timeout=10) as client,
    ):
        client.write(b"v")
        assert client.read_until(b"$$$").startswith(b"OpenBCI")
        assert not board.started.is_set()
        client.write(b"b")
        assert len(client.read(250 * 33)) == 250 * 33
        assert time.monotonic() - board.started_at >= 1 / 5


def test_a_client_that_does_not_read_cannot_stall_the_board():
    with (
        CytonEmulator([np.zeros((10_000, 8))] * 10, daisy=False, speed=1e4) as board,
        serial.Serial(board.port) as client,
    ):
        client.write(b"b")
        assert board.ended.wait(20)


def test_a_wrong_shape_is_refused_at_once():
    with pytest.raises(InputError, match=r"\(n_samples, 16\)"):
        CytonEmulator([np.zeros((10, 8))], daisy=True)


def test_a_source_that_fails_later_is_reported_on_leaving():
    def stream_to_the_end():
        with (
            CytonEmulator([np.zeros((1, 8)), np.zeros(8)], daisy=False) as board,
            serial.Serial(board.port) as client,
        ):
            client.write(b"b")
            assert board.ended.wait(10)

    with pytest.raises(InputError, match="shape"):
        stream_to_the_end()


@pytest.mark.parametrize(
    ("radio", "due"),
    [(Radio(), 12_550), (Radio(ppm=-5000), 12_487), (Radio(ppm=1300, lump=0.5), 12_516)],
)
def test_a_radio_has_its_own_clock_and_lumps(radio, due):
    assert radio.samples_due(100.401, 125) == due


def test_a_radio_loses_single_packets_the_same_way_however_the_stream_is_split():
    eeg = np.zeros((2000, 16))
    expected = Radio(loss=0.1, seed=3).transmit(eeg, 0)
    assert expected != Radio(loss=0.1, seed=4).transmit(eeg, 0)
    assert len(expected) / 33 == pytest.approx(3600, abs=76)  # four standard deviations
    steps = np.diff(np.frombuffer(expected, np.uint8)[1::33])
    assert np.mean(steps == 2) == pytest.approx(0.09, abs=0.02)
    radio = Radio(ppm=5000, lump=0.5, loss=0.1, seed=3)
    with (
        CytonEmulator(np.split(eeg, [1, 77]), daisy=True, speed=50, radio=radio) as board,
        serial.Serial(board.port, timeout=10) as client,
    ):
        client.write(b"b")
        assert client.read(len(expected)) == expected


@pytest.mark.parametrize("flaw", [{"ppm": -1e6}, {"lump": -1}, {"loss": 2}, {"lump": np.nan}])
def test_an_impossible_radio_is_refused(flaw):
    with pytest.raises(InputError, match="a radio needs"):
        Radio(**flaw)
