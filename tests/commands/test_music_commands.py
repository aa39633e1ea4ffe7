"""Music from `simulate` to `separate`, as users run it."""

import io
import json
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from edgeaad import Mixture, load_model, load_recording
from edgeaad.commands import demo, main
from edgeaad.separation.picture import draw
from edgeaad.simulation.band import AUDIO_FS, play
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.dsp import VirtualDsp
from support.music import keen_model, keen_trial

SEPARATE = "separate", "mix.wav", "duet.npz", "--model", "m.eaad", "--source", "piano"


@pytest.fixture
def printed(tmp_path, capfd):
    """Run a command in this process, and return its standard output."""

    def run(*args):
        with chdir(tmp_path):
            status = main(list(map(str, args)))
        out, err = capfd.readouterr()
        assert status == 0, err
        return out

    return run


@pytest.fixture
def duet(tmp_path):
    trial = keen_trial(["piano", "flute"], 5)
    trial.save(tmp_path / "duet.npz")
    keen_model().save(tmp_path / "m.eaad")
    soundfile.write(tmp_path / "mix.wav", trial.audio.sum(axis=1) / 2**15, AUDIO_FS)
    return trial


def test_any_stems_make_a_data_set_to_train_and_evaluate_on(printed, refused, tmp_path):
    for name in ("flute", "bass"):
        soundfile.write(tmp_path / f"{name}.wav", np.outer(play(name, 4, 0), [1, 0.5]), 8000)
    printed(
        "simulate", "--music", "flute.wav", "bass.wav", "-o", "set", "--duration", 4, "--trials", 2
    )
    solo, trial = (
        load_recording(tmp_path / f"set/listener00/{n}00.npz") for n in ("solo", "trial")
    )
    assert (solo.sources, trial.sources) == (("flute",), ("flute", "bass"))
    halves = np.split(0.75 * play("flute", 4, 0), 2)
    for recording, half in zip((solo, trial), halves, strict=True):
        np.testing.assert_allclose(recording.audio[:, 0] / 2**15, half, atol=1e-4)
    mixture = soundfile.read(tmp_path / "set/listener00/trial00.mixture.wav")[0]
    np.testing.assert_allclose(mixture.mean(axis=1), trial.audio.sum(axis=1) / 2**15, atol=1e-3)

    assert "It knows flute, bass" in printed("train", "set", "--feature", "mel", "-o", "m.eaad")
    assert load_model(tmp_path / "m.eaad").n_features == 24
    assert "rendering=stereo" in printed("evaluate", "set", "--windows", 2, "--feature", "envelope")
    found = json.loads(printed("evaluate", "set", "--windows", "1,4", "--json"))
    assert list(found["features"]) == ["envelope", "gammatone", "mel", "magnitude"]
    assert found["listeners"]["listener00"]["accuracy"] == found["accuracy"]
    assert "--report does not apply" in refused("evaluate", "set", "--report", "r.html")


@pytest.mark.parametrize(("name", "words"), [("late", "late.wav is silent"), ("a,b", "no comma")])
def test_a_stem_that_cannot_be_learned_is_refused_before_any_is_written(
    refused, tmp_path, name, words
):
    bass = play("bass", 4, 0)
    soundfile.write(tmp_path / "bass.wav", bass, AUDIO_FS)
    soundfile.write(
        tmp_path / f"{name}.wav", bass * (np.arange(len(bass)) >= len(bass) / 2), AUDIO_FS
    )
    assert words in refused("simulate", "--music", "bass.wav", f"{name}.wav", "-o", "set")
    assert not (tmp_path / "set").exists()


def test_run_steers_each_instrument_and_replay_repeats_it(printed, refused, tmp_path):
    trial = keen_trial(["drums", "piano"], 30, attended=1)
    keen_model().save(tmp_path / "m.eaad")
    replace(trial, attended=None).save(tmp_path / "duet.npz")
    soundfile.write(tmp_path / "stems.wav", trial.audio, AUDIO_FS)
    eeg = np.pad(trial.eeg, [(0, 250), (0, 10)], "wrap")
    electrodes = ",".join([*trial.channels, *"ABCDEFGHIJ"])
    with PatientCyton([eeg], daisy=True, speed=100) as board, VirtualDsp(2, speed=100) as dsp:
        live = printed(
            *("run", "--board", "cyton-daisy", "--driver", "serial", "--port", board.port),
            *("--electrodes", electrodes, "--audio", "stems.wav", "--instruments", "Drums,piano"),
            *("--model", "m.eaad", "--dsp", dsp.port, "--duration", 29, "--record", "r.eaadrec"),
            "--json",
        )

    def gains(lines):
        return [json.loads(line)["gains_db"] for line in lines.splitlines()]

    assert gains(live) == gains(printed("replay", "r.eaadrec", "--json"))
    for drums, piano in (
        gains(live)[-1],
        gains(printed("replay", "duet.npz", "--model", "m.eaad", "--json"))[-1],
    ):
        assert drums < -3 < piano == 0
    assert "--instruments" in refused("replay", "duet.npz", "--model=m.eaad", "--audio=stems.wav")


def test_separate_writes_the_instrument_a_remix_and_a_picture(printed, duet, tmp_path):
    replace(duet, audio=None, sources=None, attended=None).save(tmp_path / "duet.npz")
    assert json.loads(printed(*SEPARATE, "-o", "a.wav", "--json"))["eeg_follows"]
    printed(*SEPARATE, "-o", "b.wav", "--remix", 6, "--picture", "b.png")
    alone, remix, mixture = (soundfile.read(tmp_path / f"{n}.wav")[0] for n in ("a", "b", "mix"))
    piano, flute = (np.corrcoef(alone, stem)[0, 1] for stem in duet.audio.T)
    assert piano > 0.8 > 0.5 > flute
    np.testing.assert_allclose(remix, (alone + mixture) / 2, atol=1e-3)
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_any_name_is_only_text_in_the_picture(duet):
    separation = Mixture(duet.audio[:, 0], AUDIO_FS).separate(duet, keen_model(), "piano")
    draw(separation, "$x^{$ <b>ピアノ", picture := io.BytesIO(), "svg")
    assert "$x^{$ &lt;b&gt;ピアノ" in picture.getvalue().decode()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--source", "tuba"], "no solo of 'tuba'"),
        (["-o", "mix.wav", "--force"], "the mixture itself"),
        (["-o", "mine.wav"], "--force"),
        (["-o", "out.mp3"], ".wav"),
        (["--remix=-3"], "0 dB or more"),
        (["--contrast", "nan"], "from 0 to"),
        (["--picture", "m.eaad", "--force"], ".png"),
    ],
)
def test_separate_refuses_and_leaves_nothing(refused, duet, tmp_path, options, words):
    (tmp_path / "mine.wav").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in refused(*SEPARATE, "-o", "out.wav", *options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_demo_plays_a_duet(printed, monkeypatch):
    monkeypatch.setattr(demo, "TRIAL_SECONDS", 5)
    monkeypatch.setattr(demo, "DURATION", 40)
    text = printed("demo", "--music", "--speed", 200)
    assert text.count("-> piano") == 2
    assert "favoured the attended instrument" in text
