import os
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edgeaad import load_recording
from edgeaad.errors import InputError
from edgeaad.files import recorder
from edgeaad.files.model import Model
from edgeaad.files.readers.journal import Header, Journal
from edgeaad.files.recorder import Recorder
from support.waiting import wait_until

SAMPLE = Path(__file__).parent / "version-1" / "run.eaadrec"
HEADER = Header(64.0, 2, Model.blank(["L1", "R1"]), {"hop": 0.5})
LOST = -(2**31) + 1


def write_sample(path):
    """A second in which row i holds i and -i µV, with a loss of each kind."""
    eeg = np.int32(np.arange(64)[:, None] * [64, -64])
    envelopes = np.int32(np.arange(64)[:, None] * [1, 2])
    mask = np.full(64, 3, np.uint8)
    eeg[5, 1], mask[10], mask[20], mask[30] = LOST, 2, 1, 6
    with closing(Recorder(path, HEADER)) as file:
        file.add(eeg[:32], envelopes[:32], mask[:32], [{"t": 0.5}])
        file.add(eeg[32:], envelopes[32:], mask[32:], [{"t": 1.0}], labels=(1, 0))


@pytest.mark.parametrize("fresh", [False, True], ids=["version 1", "written now"])
def test_a_recording_opens_whole(tmp_path, caplog, fresh):
    path = tmp_path / "run" if fresh else SAMPLE
    if fresh:
        write_sample(path)
        assert path.stat().st_mode & 0o777 == 0o600
    eeg, envelopes = np.arange(64.0)[:, None] * [1, -1], np.arange(64.0)[:, None] * [1, 2]
    eeg[5, 1] = eeg[[10, 30]] = envelopes[20] = np.nan
    recording, journal = load_recording(path), Journal(path)
    assert (recording.fs, recording.channels) == (64, ("L1", "R1"))
    np.testing.assert_array_equal(recording.eeg, eeg)
    np.testing.assert_array_equal(recording.envelopes, envelopes)
    assert recording.attended.tolist() == [-1] * 32 + [1] * 32
    assert recording.direction.tolist() == [-1] * 32 + [0] * 32
    assert journal.decisions() == [{"t": 0.5}, {"t": 1.0}]
    assert journal.header.settings == {"hop": 0.5}
    assert next(journal.counts([1]))[2][30] == 6
    assert not caplog.text


@pytest.mark.parametrize("harm", ["cut", "flipped"])
def test_damage_anywhere_costs_only_what_follows(tmp_path, harm):
    data, whole, lengths = SAMPLE.read_bytes(), load_recording(SAMPLE).eeg, []
    path = tmp_path / "harmed"
    for at in range(0, len(data), 17):
        rest = b"" if harm == "cut" else bytes([data[at] ^ 0x40]) + data[at + 1 :]
        path.write_bytes(data[:at] + rest)
        try:
            eeg = load_recording(path).eeg
        except InputError:
            eeg = whole[:0]
        np.testing.assert_array_equal(eeg, whole[: len(eeg)])
        lengths.append(len(eeg))
    assert lengths == sorted(lengths)
    assert set(lengths) == {0, 32, 64}


def test_a_later_version_is_refused(tmp_path):
    (path := tmp_path / "later").write_bytes(b"\x89EAADREC\2\0\0\0" + SAMPLE.read_bytes()[12:])
    with pytest.raises(InputError, match="newer edgeaad"):
        load_recording(path)


def second_of(value):
    rows = np.full((64, 2), 64 * value, np.int32)
    return rows, rows, np.full(64, 3, np.uint8)


def test_samples_reach_the_file_while_an_fsync_hangs(tmp_path, monkeypatch):
    disk, path = threading.Event(), tmp_path / "run"
    monkeypatch.setattr(os, "fsync", lambda _: disk.wait())
    with closing(Recorder(path, HEADER)) as file:
        for second in range(1, 4):
            file.add(*second_of(second))
            wait_until(lambda n=second: path.stat().st_size > n * 64 * HEADER.row.itemsize)
        disk.set()


def test_a_stalled_disk_ends_the_recording_without_a_hole(tmp_path, monkeypatch, caplog):
    disk, write = threading.Event(), Recorder._write
    monkeypatch.setattr(Recorder, "_write", lambda self: disk.wait() and write(self))
    monkeypatch.setattr(recorder, "MAX_WAITING_BYTES", 10_000)
    with closing(Recorder(tmp_path / "run", HEADER)) as file:
        for second in range(100):
            file.add(*second_of(second))
        disk.set()
        file.add(*second_of(100))
    assert caplog.text.count("does not keep up") == 1
    kept = load_recording(tmp_path / "run").eeg[::64, 0].tolist()
    assert kept == list(range(len(kept)))
    assert 5 < len(kept) < 10
