"""LSL as a live source. test_lsl.py runs these in a network of their own."""

import uuid
from contextlib import closing

import numpy as np
import pytest
import soundfile

from edgeaad.errors import InputError
from edgeaad.sources import connection, lsl
from edgeaad.sources.board import open_board
from edgeaad.sources.lsl import StampCounter
from support.fault_bench import Run
from support.lsl import outlet
from support.streaming import read_board, talkers
from support.waiting import wait_until

FS = 125
EARS = [("L1", "EEG", "microvolts"), ("AccX", "misc", "g"), ("R1", "eeg", "V"), ("R2", "EEG", "mV")]


@pytest.fixture
def name(monkeypatch):
    monkeypatch.setattr(lsl, "GLANCE_SECONDS", 0.1)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.01)
    return f"Ann's {uuid.uuid4().hex}"


def test_the_eeg_channels_come_named_in_microvolts_with_their_gaps(name, caplog):
    kept = np.delete(np.arange(600), [200, *range(300, 440)])
    values = np.random.default_rng(0).normal(0, 20, (len(kept), 4))
    sender = outlet(name, EARS)
    with closing(open_board("LSL", name)) as board:
        board.start()
        sender.push_chunk(values, (500 + kept / FS).tolist())
        samples, counters = read_board(board, 600)
    assert (board.fs, board.channels, caplog.text) == (FS, ("L1", "R1", "R2"), "")
    np.testing.assert_array_equal(samples, values[:, [0, 2, 3]] * [1, 1e6, 1e3])
    np.testing.assert_array_equal(counters, kept)


def test_a_stream_is_got_back_but_another_of_its_name_is_not_taken(name, caplog):
    def hears(value):
        sender.push_sample([value] * 2)
        return (block := board.read()) and block.samples[-1, 0] == value

    sender = outlet(name, 2, channel_format="int16")
    with closing(open_board("lsl", name)) as board:
        board.start()
        wait_until(lambda: hears(1))
        sender = outlet(name, 2, source_id="another listener's")
        wait_until(lambda: hears(2) or "another source" in caplog.text)
        assert "is back" not in caplog.text
        sender = outlet(name, 2)
        wait_until(lambda: hears(3))
    assert board.channels == ("E1", "E2")
    assert [caplog.text.count(words) for words in ("read as µV", "is gone", "is back")] == [1] * 3


@pytest.mark.parametrize(
    ("streams", "message"),
    [
        ([{"channels": 1, "channel_format": "string"}], "holds text"),
        ([{"channels": 2, "fs": 0}], "no regular rate"),
        ([{"channels": EARS[1:2]}], "no channel that is of type EEG"),
        ([{"channels": EARS[:1] * 2}], "named twice"),
        ([], "there is no LSL stream"),
    ],
)
def test_streams_that_are_not_eeg_are_refused(name, monkeypatch, streams, message):
    senders = [outlet(name, **stream) for stream in streams]
    if not senders:
        monkeypatch.setattr(lsl, "SEARCH_SECONDS", 0.1)
    with pytest.raises(InputError, match=message):
        open_board("lsl", name)


def test_a_name_is_needed_and_must_be_one_stream_s(name, monkeypatch):
    monkeypatch.setattr(lsl, "GLANCE_SECONDS", 1)
    with pytest.raises(InputError, match="name as --port"):
        open_board("lsl")
    senders = [outlet(name, 2) for _ in range(2)]
    with pytest.raises(InputError, match=f"{len(senders)} LSL streams"):
        open_board("lsl", name)


def test_run_decides_on_a_stream(name, tmp_path):
    soundfile.write(tmp_path / "talkers.wav", talkers(3, 8000), 8000)
    sender = outlet(name, EARS)
    with Run(board="lsl", port=name, audio=tmp_path / "talkers.wav", duration=2) as run:
        assert sender.wait_for_consumers(20)
        sender.push_chunk(np.random.default_rng(0).normal(0, 20, (3 * FS, 4)) / [1, 1, 1e6, 1e3])
        assert run.process.wait(20) == 0
    assert [(d["t"], d["status"]) for d in run.decisions] == [(1, "learning"), (2, "learning")]


def counted(stamps, seed=0):
    counter = StampCounter(FS)
    cuts = np.unique(np.random.default_rng(seed).integers(1, len(stamps), 200))
    return np.concatenate([counter.count(block) for block in np.split(stamps, cuts)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("chunk", [1, 8, 62])
@pytest.mark.parametrize("dated_back", [True, False])
def test_jitter_and_drift_are_no_loss_and_a_loss_among_them_is_sized(seed, chunk, dated_back):
    """Each chunk is stamped as it is sent, up to 20 ms late, on a clock that is 500 ppm off."""
    rng = np.random.default_rng(seed)
    ends = np.arange(chunk - 1, 60 * FS, chunk)
    sent = ends / FS * 1.0005 + rng.uniform(0, 0.02, len(ends))
    stamps = (sent[:, None] - dated_back * np.arange(chunk)[::-1] / FS).ravel()
    np.testing.assert_array_equal(counted(stamps, seed), np.arange(len(stamps)))
    kept = np.delete(np.arange(len(stamps)), slice(2480, 2728))
    assert np.abs(counted(stamps[kept], seed) - kept).max() <= 4


@pytest.mark.parametrize("leap", [-3600, 3600])
def test_setting_the_senders_clock_loses_nothing(leap):
    stamps = np.arange(2000) / FS
    stamps[900:] += leap
    np.testing.assert_array_equal(counted(stamps), np.arange(2000))
