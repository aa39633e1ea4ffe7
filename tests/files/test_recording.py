import numpy as np
import pytest

from edgeaad import InputError, load_recording
from edgeaad.files.atomic import replacing
from edgeaad.files.dataset import find_listeners
from edgeaad.files.readers import npz
from support.listeners import easy_trial, with_audio

ARRAYS = {"eeg": np.ones((9, 2)), "fs": 125, "channels": ["Cz", "T7"], "envelopes": np.ones((9, 2))}


def test_a_recording_comes_back_whole(tmp_path):
    recording = with_audio(easy_trial(1))
    recording.save(tmp_path / "r.npz")
    np.testing.assert_equal(vars(load_recording(tmp_path / "r.npz")), vars(recording))


def test_arrays_as_other_programs_save_them_are_read(tmp_path):
    eeg = np.asfortranarray(np.arange(18).reshape(9, 2).astype(">i2"))
    changes = {"eeg": eeg, "fs": [[125.0]], "channels": [b"CZ ", b"t7"], "attended": np.ones(9)}
    np.savez_compressed(tmp_path / "r.npz", **ARRAYS | changes, notes="anything")
    recording = load_recording(tmp_path / "r.npz", ["T7", "cz"])
    assert (recording.fs, recording.attended.tolist()) == (125, [1] * 9)
    np.testing.assert_array_equal(recording.eeg, eeg[:, ::-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"eeg": np.ones((2, 9))}, r"eeg must have shape \(n_samples, 2\), time first"),
        ({"eeg": np.ones((0, 2))}, "eeg must be real numbers"),
        ({"envelopes": np.ones(9)}, r"shape \(n_samples, n_talkers\)"),
        ({"envelopes": np.ones((2, 9))}, "a row for each of the 9 EEG samples"),
        ({"fs": 0}, "fs must be one positive number"),
        ({"fs": None}, "needs the arrays fs"),
        ({"channels": ["Cz", "CZ"]}, "named twice"),
        ({"channels": np.array(["Cz", "T7"], object)}, "plain arrays"),
        ({"audio": np.ones((99, 2))}, "add audio_fs"),
        ({"attended": np.full(9, 2)}, "numbered from 0"),
        ({"attended": np.full(9, 0.5)}, "whole numbers"),
        ({"format_version": 2}, "newer edgeaad"),
    ],
)
def test_a_wrong_recording_is_refused_by_name(tmp_path, changes, message):
    np.savez(tmp_path / "r.npz", **{k: v for k, v in (ARRAYS | changes).items() if v is not None})
    with pytest.raises(InputError, match=rf"r\.npz.*{message}"):
        load_recording(tmp_path / "r.npz")


def test_a_damaged_file_is_refused_or_read_rightly(tmp_path):
    path = tmp_path / "r.npz"
    np.savez_compressed(path, **ARRAYS)
    data, n_refused = path.read_bytes(), 0
    for i in range(len(data)):
        path.write_bytes(data[:i] + bytes([data[i] ^ 0x51]) + data[i + 1 :])
        try:
            np.testing.assert_array_equal(load_recording(path).eeg, ARRAYS["eeg"])
        except InputError:
            n_refused += 1
    assert n_refused > len(data) / 2


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "MAX_BYTES", 100)
    np.savez(tmp_path / "r.npz", **ARRAYS)
    with pytest.raises(InputError, match="unpacks to over"):
        load_recording(tmp_path / "r.npz")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "kept").write_text("old")

    def write_and_fail():
        with replacing(tmp_path / "kept") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_data_set_is_a_folder_per_listener_or_one_listeners_folder(tmp_path):
    for name in ["a/1.npz", "a/day2/2.NPZ", "a/._1.npz", "a/notes.txt", "b/1.npz", "b/2.npz"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = {name: [p.name for p in paths] for name, paths in find_listeners(tmp_path).items()}
    assert found == {"a": ["1.npz", "2.NPZ"], "b": ["1.npz", "2.npz"]}
    assert list(find_listeners(tmp_path / "b")) == ["b"]
