"""Lost samples stay gaps of the right size, and late ones make none."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from edgeaad import InputError, load_recording
from support.eeg_files import START, board_rows, brainflow_text, eeg, gui_text

CYTON, DAISY = eeg(3000), eeg(2000, 16)
TIME = -2


@pytest.fixture
def read(tmp_path):
    def read(rows, version=None, **hints):
        daisy = rows.shape[1] == 32
        fs = 125 if daisy else 250
        content = gui_text(rows, version, fs) if version else brainflow_text(rows)
        (tmp_path / "f.txt").write_text(content)
        board = "cyton-daisy" if daisy else "cyton"
        return load_recording(tmp_path / "f.txt", **{"board": board} | hints)

    return read


def without(samples, lost):
    expected = samples.copy()
    expected[lost] = np.nan
    return expected


@pytest.mark.parametrize("n_lost", [1, 2, 127, 128, 130, 256, 700])
@pytest.mark.parametrize("burst", [1, 62])
def test_a_loss_is_sized_past_the_counters_wrap(read, n_lost, burst):
    lost = np.s_[600 : 600 + n_lost]
    rows = np.delete(board_rows(DAISY[:1600], 125, 2, burst=burst), lost, axis=0)
    assert_array_equal(read(rows).eeg, without(DAISY[:1600], lost))


@pytest.mark.parametrize("seed", range(8))
def test_random_losses_bursts_and_clock_errors(read, seed):
    rng = np.random.default_rng(seed)
    rows = board_rows(CYTON, 250 * rng.uniform(0.995, 1.005), burst=rng.choice([1, 4, 125]))
    rows[:, TIME] = np.maximum.accumulate(rows[:, TIME] + rng.exponential(0.002, len(rows)))
    lost = rng.random(len(rows)) < 0.01
    lost[1000 : 1000 + rng.integers(200, 900)] = True
    lost[[0, -1]] = False
    assert_array_equal(read(rows[~lost]).eeg, without(CYTON, lost))


@pytest.mark.parametrize("version", [3, 4, 6])
def test_each_generations_time_column_sizes_a_loss_even_over_midnight(read, version):
    rows, lost = board_rows(CYTON), np.s_[1000:1515]
    rows[:, TIME] += 86400 - START % 86400 - 5
    assert_array_equal(read(np.delete(rows, lost, axis=0), version).eeg, without(CYTON, lost))


def test_a_repeated_number_is_a_stale_row(read):
    rows = board_rows(DAISY, 125, 2)
    rows[500, 0], rows[500, 9:17] = rows[499, 0], rows[499, 9:17]
    assert_array_equal(read(rows).eeg, without(DAISY, 500))


@pytest.mark.parametrize("number", [0, 99, 101, 103, 228])
def test_one_damaged_number_shifts_nothing(read, number):
    rows = board_rows(CYTON[:400])
    rows[100, 0] = number
    assert_array_equal(read(rows, version=2).eeg[102:], CYTON[102:400])


def test_a_stall_that_is_made_up_for_loses_nothing(read, caplog):
    rows = board_rows(CYTON)
    rows[1000:1768, TIME] = rows[1768, TIME]
    assert_array_equal(read(rows).eeg, CYTON)
    assert not caplog.messages


@pytest.mark.parametrize("jump", [-3600, -2.5, 2.5, 3600, 86400 * 30])
def test_setting_the_computers_clock_makes_no_gap(read, jump, caplog):
    rows = board_rows(CYTON)
    rows[1500:, TIME] += jump
    assert_array_equal(read(rows).eeg, CYTON)
    assert "computer's clock" in caplog.text


def test_a_stream_that_starts_again_is_placed_by_time(read):
    rows = board_rows(CYTON)
    rows[1700:, 0] = np.arange(1300) % 256
    lost = np.s_[1000:1700]
    assert_array_equal(read(np.delete(rows, lost, axis=0)).eeg, without(CYTON, lost))


def test_times_that_a_spreadsheet_rounded(read, caplog):
    rows = board_rows(CYTON)
    rows[:, TIME] = rows[:, TIME].round()
    lost = np.s_[1000:1300]
    assert_array_equal(read(np.delete(rows, lost, axis=0)).eeg, without(CYTON, lost))
    for n in range(2620, 2640, 4):  # the last second has only just begun
        assert_array_equal(read(rows[:n]).eeg, CYTON[:n])
    rows[:, TIME] = START + 1e4 * (np.arange(3000) > 2000)
    assert_array_equal(read(np.delete(rows, 7, axis=0)).eeg, without(CYTON, 7))
    assert "times are rounded" in caplog.text


def test_a_board_whose_rate_the_times_contradict_is_refused(read):
    rows = board_rows(CYTON, 500)
    with pytest.raises(InputError, match=r"times suggest 500 Hz, not 250.*--fs"):
        read(rows)
    assert read(rows, fs=500).fs == 500


def test_an_absurd_gap_is_refused_before_it_is_allocated(read):
    rows = np.delete(board_rows(CYTON), 1500, axis=0)
    rows[1500:, TIME] += 3e7
    with pytest.raises(InputError, match="after row 1500: split the file"):
        read(rows)


def test_a_fast_clock_is_pointed_out_where_there_is_audio_and_measured_on_request(
    read, tmp_path, caplog
):
    rows = board_rows(CYTON, 252, burst=4)
    assert (read(rows).fs, caplog.messages) == (250, [])
    soundfile.write(tmp_path / "f.wav", np.zeros((96000, 2)), 8000)
    assert read(rows).fs == 250
    assert "add --measure-fs" in caplog.text
    assert read(rows, measure_fs=True).fs == pytest.approx(252, abs=0.02)
    with pytest.raises(InputError, match="--measure-fs needs"):
        read(rows, version=2, measure_fs=True)
