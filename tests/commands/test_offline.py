"""`train`, `evaluate` and `replay`, as users run them."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from edgeaad import Engine, load_model, mesd
from edgeaad.files.labels import read_labels
from edgeaad.simulation.dsp import VirtualDsp
from support.listeners import easy_model, easy_trial, easy_trials, with_audio


@pytest.fixture(autouse=True)
def files(tmp_path):
    for listener in ("one", "two"):
        (tmp_path / "set" / listener).mkdir(parents=True)
        for i, trial in enumerate(easy_trials()):
            trial.save(tmp_path / "set" / listener / f"trial{i}.npz")
    easy_trial(40, 1).save(tmp_path / "new.npz")
    easy_model().save(tmp_path / "m.eaad")


def lines_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("decoder", ["sr", "csp"])
def test_train_then_replay_is_the_python_engine(cli, tmp_path, decoder):
    arguments = (
        "set/one",
        "--decoder",
        decoder,
        "--channels",
        "t8,t7,cz,p7",
        "-o",
        "m.eaad",
        "--json",
    )
    trained = cli("train", *arguments)
    assert ("may steer by drift" in trained.stderr) == (decoder == "csp")
    report = json.loads(trained.stdout)
    assert (report["channels"], report["minutes"]) == (["T8", "T7", "Cz", "P7"], 2)
    assert report["validation"]["beats_chance"]

    lines = lines_of(cli("replay", "new.npz", "--model", "m.eaad", "--json"))
    trial = easy_trial(40, 1).pick(report["channels"])
    decisions = Engine(load_model(tmp_path / "m.eaad"), 125).process(trial.eeg, trial.envelopes)
    assert lines == [
        decision.to_dict() | {"link": "none", "accuracy": None} for decision in decisions
    ]
    assert lines[-1]["talker"] == 1
    assert ("p_direction" in lines[-1]) == (decoder == "csp")


def test_the_decoder_follows_from_the_labels(cli, tmp_path):
    assert "whitened on 6 channels" in cli("train", "new.npz", "-o", "a.eaad").stdout
    for i, trial in enumerate(easy_trials()):
        replace(trial, envelopes=None).save(tmp_path / "set" / "one" / f"trial{i}.npz")
    assert "csp on 6 channels" in cli("train", "set/one", "-o", "a.eaad").stdout


def test_evaluate_reports_each_listener_and_their_mean(cli, tmp_path):
    for i, trial in enumerate(easy_trials()[:3]):  # the responses cancel, so this one is hopeless
        replace(trial, eeg=trial.eeg * (-1) ** i).save(tmp_path / "set" / "two" / f"trial{i}.npz")
    replace(easy_trials()[3], eeg=-easy_trials()[3].eeg).save(tmp_path / "set/two/trial3.npz")
    (report,) = lines_of(cli("evaluate", "set", "--windows", "1,5", "--json"))
    one, two = report["listeners"]["one"], report["listeners"]["two"]
    assert (report["windows"], one["n_windows"], one["accuracy"][1]) == ([1, 5], [120, 24], 1)
    assert (one["mesd"], two["mesd"]) == (mesd([1, 5], one["accuracy"]).mesd, None)
    assert report["accuracy"] == pytest.approx(np.mean([one["accuracy"], two["accuracy"]], axis=0))
    rows = cli("evaluate", "set").stdout.splitlines()
    assert [row.split()[0] for row in rows[:4]] == ["whitened", "one", "two", "mean"]
    assert ["*" in row for row in rows[1:3]] == [True, False]


def test_replay_takes_audio_from_a_file_and_ignores_the_labels(cli, tmp_path):
    trial = with_audio(easy_trial(40, 1))
    soundfile.write(tmp_path / "swapped.wav", trial.audio[:, ::-1], 16000)
    lines = lines_of(
        cli("replay", "new.npz", "--model", "m.eaad", "--audio", "swapped.wav", "--json")
    )
    assert (len(lines), lines[-1]["talker"]) == (40, 0)


def test_replay_in_real_time_talks_to_a_dsp(cli, tmp_path):
    easy_trial(1).save(tmp_path / "short.npz")
    with VirtualDsp() as dsp:
        start = time.monotonic()
        result = cli("replay", "short.npz", "--realtime", "--hop", 0.5, "--dsp", dsp.port, "--json")
        assert time.monotonic() - start > 1
    assert [(line["t"], line["link"]) for line in lines_of(result)] == [
        (0.5, "connected"),
        (1, "connected"),
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nowhere -o m.eaad", "no file or folder nowhere"),
        ("train set/one --channels Cz,Oz -o m.eaad", "trial0.npz: the EEG has no channel Oz"),
        ("train set/one transposed.npz -o m.eaad", "transposed.npz: eeg must have shape"),
        ("train set/one --decoder lstm -o m.eaad", "invalid choice"),
        ("train set/one --band 9-1 -o m.eaad", "a band must"),
        ("train set/one --decoder csp --window 0 -o m.eaad", "a window must be"),
        ("train set/one -o new.npz", "new.npz exists and is not a model"),
        ("train set/one -o no/m.eaad", "create the folder no"),
        ("evaluate new.npz", "two or more recordings"),
        ("evaluate set --windows 1,100", "no 100 s window"),
        ("evaluate set --windows 1,x", "--windows"),
        ("replay new.npz --model new.npz", "not an edgeaad model"),
        ("replay new.npz --model cut.eaad", "damaged"),
        ("replay new.npz --model m.eaad --channels Cz,Fz", "trained on other channels"),
        ("replay m.eaad", "not a recording"),
        ("replay deaf.npz", "no envelopes or audio"),
        ("replay new.npz --audio mono.wav", "one channel"),
        ("replay new.npz --audio m.eaad", "as audio"),
        ("replay new.npz --dsp nowhere", "nowhere"),
        ("replay new.npz --limit-db 99", "gain limit"),
        ("", "COMMAND"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(refused, tmp_path, command, message):
    trial = easy_trial(2)
    np.savez(tmp_path / "transposed.npz", eeg=trial.eeg.T, fs=125, channels=trial.channels)
    replace(trial, envelopes=None).save(tmp_path / "deaf.npz")
    soundfile.write(tmp_path / "mono.wav", np.zeros(8000), 8000)
    (tmp_path / "cut.eaad").write_bytes(easy_model().to_bytes()[:-8])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert message in refused(*command.split())
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_replay_labels_a_recording_in_hindsight(cli, refused, tmp_path):
    first, second = easy_trial(60, 0), easy_trial(60, 1, seed=1)
    names = "eeg", "envelopes", "attended", "direction"
    both = replace(first, **{n: np.r_[getattr(first, n), getattr(second, n)] for n in names})
    replace(both, attended=None, direction=None).save(tmp_path / "both.npz")
    replace(both, envelopes=both.envelopes[::-1]).save(tmp_path / "unheard.npz")
    easy_model().save(tmp_path / "sr.eaad")
    assert cli("replay", "both.npz", "--model=sr.eaad", "--smooth=both.csv").returncode == 0
    labels = read_labels(tmp_path / "both.csv", len(both.eeg), both.fs)["attended"]
    assert np.mean(labels == both.attended) > 0.97
    assert "exists" in refused("replay", "both.npz", "--model=sr.eaad", "--smooth=both.csv")
    unheard = cli("replay", "unheard.npz", "--model=sr.eaad", "--smooth=unheard.csv")
    assert "does not measurably follow" in unheard.stderr
    assert not (tmp_path / "unheard.csv").exists()
