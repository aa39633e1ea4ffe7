"""The importer, on files that are laid out as the KU Leuven set is. They are not the originals."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from edgeaad import load_recording
from support.listeners import easy_trial, with_audio

# The part, the attended track, and the track that is played to the left ear.
PLAN = [("part1", 1, 1), ("part2", 2, 1), ("part1", 2, 2), ("rep_part2", 1, 2)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kul")
    (folder / "stimuli").mkdir()
    trials = np.empty((1, len(PLAN)), object)
    for i, (part, track, left) in enumerate(PLAN):
        trial = easy_trial(21, track - 1, fs=128, seed=int(part[-1]))
        for number, audio in enumerate(with_audio(trial, 8000).audio.T, 1):
            soundfile.write(folder / f"stimuli/{part}_track{number}_dry.wav", audio, 8000)
        eeg = np.random.default_rng(i).normal(0, 10, (20 * 128, 64))
        eeg[:, 44:50] = trial.eeg[: len(eeg)]
        trials[0, i] = {
            "RawData": {"EegData": eeg},
            "FileHeader": {"SampleRate": 128},
            "stimuli": np.array([[f"{part}_track{n}_hrtf.wav"] for n in (left, 3 - left)], object),
            "attended_ear": "L" if track == left else "R",
            "attended_track": track,
            "repetition": int(part.startswith("rep")),
        }
    for name in ("S1.mat", "S10.mat"):
        savemat(folder / name, {"trials": trials})
    return folder


@pytest.fixture
def download(original, tmp_path):
    return shutil.copytree(original, tmp_path / "kul")


def test_the_set_converts_and_evaluates(cli, download, tmp_path):
    report = json.loads(cli("convert", download, "-o", "set", "--json").stdout)
    assert (report["listeners"], report["trials"]) == (2, 8)
    trials = [load_recording(path) for path in sorted((tmp_path / "set" / "S10").iterdir())]
    found = [(t.stimulus, t.attended[0], t.direction[0]) for t in trials]
    assert found == [("part1", 0, 0), ("part2", 1, 1), ("part1", 1, 0), ("part2", 0, 1)]
    assert (trials[0].channels[47], trials[0].fs, trials[0].envelopes.shape) == (
        "Cz",
        128,
        (2560, 2),
    )
    result = json.loads(cli("evaluate", "set", "--windows", 5, "--json").stdout)
    assert list(result["listeners"]) == ["S01", "S10"]
    assert result["accuracy"][0] > 0.9


def test_a_missing_stimulus_is_named_and_leaves_no_half_listener(refused, download, tmp_path):
    (download / "stimuli" / "rep_part2_track1_dry.wav").unlink()
    assert "rep_part2_track1_dry.wav" in refused("convert", download / "S1.mat", "-o", "set")
    assert list((tmp_path / "set").iterdir()) == []


def test_other_files_are_refused_and_nothing_is_overwritten(refused, download, tmp_path):
    (tmp_path / "set" / "S10").mkdir(parents=True)
    assert "S10 exists" in refused("convert", download, "-o", "set")
    assert "KU Leuven" in refused("convert", download / "stimuli", "-o", "set")
    (download / "S1.mat").write_bytes((download / "S1.mat").read_bytes()[:9999])
    assert "damaged" in refused("convert", download / "S1.mat", "-o", "set")
    savemat(download / "S1.mat", {"other": 1})
    assert "not laid out" in refused("convert", download / "S1.mat", "-o", "set")
