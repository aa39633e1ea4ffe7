"""`info` and `convert`, and the other commands on users' own files."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from edgeaad import Model, load_recording
from edgeaad.commands import main
from support.eeg_files import board_rows, brainflow_text, eeg, gui_text
from support.listeners import easy_model, easy_trial, with_audio


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in this process, and return what it printed, or its error if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        found = main(command.split())
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


@pytest.fixture
def daisy(tmp_path):
    samples = eeg(500, 16)
    rows = np.delete(board_rows(samples, 125, 2), np.s_[100:125], axis=0)
    samples[100:125] = np.nan
    (tmp_path / "daisy.csv").write_text(brainflow_text(rows))
    (tmp_path / "cues.csv").write_text("start,attended\n1,0\n3,1\n")
    soundfile.write(tmp_path / "talk.flac", np.tile([0.25, -0.5], (32000, 1)), 8000)
    return samples


def test_convert_joins_eeg_audio_and_labels_and_info_describes_them(run, daisy, tmp_path):
    report = run(
        "convert daisy.csv -o d.npz --board cyton-daisy --electrodes ceegrid --channels r1,l1 "
        "--audio talk.flac --labels cues.csv --json"
    )
    with np.load(tmp_path / "d.npz") as saved:
        np.testing.assert_array_equal(saved["eeg"], daisy[:, [8, 0]])
        assert saved["attended"].tolist() == [-1] * 125 + [0] * 250 + [1] * 125
        assert (saved["audio"][-1].tolist(), saved["audio_fs"]) == ([0.25, -0.5], 8000)
    facts = json.loads(run("info d.npz --json"))
    assert facts == json.loads(report) | {"format": "edgeaad recording"}
    assert (facts["channels"], facts["fs"], facts["duration"]) == (["R1", "L1"], 125, 4)
    assert (facts["lost_samples"], facts["gaps"], facts["longest_gap"]) == (25, 1, 0.2)
    assert "0 for 2 s, 1 for 1 s" in run("info d.npz")


def test_convert_overwrites_only_when_told(run, daisy, tmp_path):
    (tmp_path / "d.npz").write_text("mine")
    assert "add --force" in run("convert daisy.csv -o d.npz --board 2", 2)
    assert "add --board" in run("convert daisy.csv -o d.npz --force", 2)
    assert ".npz" in run("convert daisy.csv -o daisy.csv --board 2 --force", 2)
    assert (tmp_path / "d.npz").read_text() == "mine"
    run("convert daisy.csv -o d.npz --board 2 --force")
    np.testing.assert_array_equal(load_recording(tmp_path / "d.npz").eeg, daisy)


def test_info_on_a_model_and_on_audio(run, tmp_path):
    easy_model().save(tmp_path / "listener")
    model = json.loads(run("info listener --json"))
    assert (model["kind"], model["channels"][2], model["needs_audio"]) == ("model", "T7", True)
    soundfile.write(tmp_path / "one.ogg", np.zeros(4000), 8000)
    audio = json.loads(run("info one.ogg --json"))
    assert (audio["kind"], audio["n_talkers"], audio["duration"]) == ("audio", 1, 0.5)
    assert "no recording nowhere" in run("info nowhere", 2)


def test_info_names_every_branch_and_the_delay(run, tmp_path):
    Model.blank(["Cz"]).with_delay(0.25).save(tmp_path / "state")
    model = json.loads(run("info state --json"))
    assert (model["decoder"], model["audio_delay"]) == ("whitened", 0.25)
    assert "reconstruction, whitened, self_taught" in run("info state")


def test_a_files_text_cannot_command_the_terminal(run, tmp_path):
    trial = easy_trial(1).pick(["Cz", "Fz"])
    replace(trial, channels=("\x1b[2J", "Ö\x9b\n"), sources=("\a", "b")).save(tmp_path / "e.npz")
    for printed in run("info e.npz"), run("info e.npz --channels Cz", 2):
        assert r"\x1b[2J, Ö\x9b\n" in printed
        assert printed.replace("\n", "").isprintable()


def test_a_folder_of_gui_files_is_trained_on_evaluated_and_replayed(run, tmp_path):
    folder = tmp_path / "anna"
    folder.mkdir()
    for i in range(3):
        trial = with_audio(easy_trial(15, i % 2, seed=i), 8000)
        rows = board_rows(trial.eeg[:, [0, 1, 2, 3, 4, 5, 0, 1]], 125)
        (folder / f"t{i}.txt").write_text(gui_text(rows, 4, 125))
        (folder / f"t{i}.labels.csv").write_text(f"start,attended\n0,{i % 2}\n")
        soundfile.write(folder / f"t{i}.wav", trial.audio, 8000)
    (folder / "notes.txt").write_text("Slept badly.\n")
    run("convert anna/t0.txt -o anna/t0.npz")  # which must not count as a fourth trial

    assert json.loads(run("train anna -o m.eaad --json"))["minutes"] == 0.75
    assert json.loads(run("evaluate anna --windows 5 --json"))["accuracy"][0] > 0.85
    assert "go with one recording" in run("train anna -o m.eaad --labels anna/t0.labels.csv", 2)
    (folder / "t0.labels.csv").write_text("which replay never reads")
    replayed = [run(f"replay anna/t0.{kind} --model m.eaad --json") for kind in ("txt", "npz")]
    assert replayed[0] == replayed[1]
    assert len(replayed[0].splitlines()) == 15

    (folder / "t1.labels.csv").unlink()
    assert "found no t1.labels.csv beside it" in run("train anna -o m.eaad", 2)
    (folder / "t1.labels.csv").write_text("start,attended\n0,1\n")
    (folder / "t2.txt").write_text("emptied by mistake")
    assert "t2.txt: it is not a recording" in run("evaluate anna", 2)
