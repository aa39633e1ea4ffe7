import json
import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edgeaad import load_model, load_recording
from edgeaad.calibration import plan
from edgeaad.commands import main
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.dsp import VirtualDsp
from support.cued import CHECK, FS, REST, cued_listener
from support.sound_server import sound_server
from support.streaming import AUDIO_FS, talkers

TRIALS, SECONDS, SEED = 8, 10, 3


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Plugs in a board with this EEG, and gives the start of a command that reads it."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def plug(eeg, audio=None, speed=300):
            port = stack.enter_context(PatientCyton([eeg], daisy=True, speed=speed)).port
            command = ["calibrate", "--board=cyton-daisy", "--driver=serial", f"--port={port}"]
            if audio is not None:
                soundfile.write("talkers.wav", audio, AUDIO_FS)
                command.append("--audio=talkers.wav")
            session = f"--trials={TRIALS}", f"--seconds={SECONDS}", f"--seed={SEED}"
            return [*command, *session, "--output=anna.eaad"]

        yield plug


def listener(swapping=True, **traits):
    return cued_listener(plan(TRIALS, 2, swapping, SEED), SECONDS, **traits)


@pytest.mark.parametrize("seed", range(5))
def test_every_round_of_the_plan_has_each_talker_on_each_side(seed):
    trials = plan(12, 2, True, seed)
    for start in range(0, 12, 4):
        pairs = sorted((trial.talker, trial.side) for trial in trials[start : start + 4])
        assert pairs == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert trials == plan(12, 2, True, seed) != plan(12, 2, True, seed + 1)
    assert Counter(trial.talker for trial in plan(12, 3, False, seed)) == {0: 4, 1: 4, 2: 4}


def test_a_listener_who_follows_the_cues_gets_a_model(bench, capsys, caplog):
    eeg, audio = listener()
    eeg[:, 2] = 0
    Path("bench.toml").write_text('state = "for-run.eaad"\nlimit_db = 6\naudio_delay = 0.01')
    with VirtualDsp() as dsp:
        command = [*bench(eeg, audio), f"--dsp={dsp.port}", "--config=bench.toml", "--json"]
        assert main(command) == 0
    assert not np.any(dsp.history[1])
    out, cues = capsys.readouterr()
    report = json.loads(out)
    assert report["beats_chance"]
    assert report["accuracy"][-1] > 0.9
    assert report["bad_channels"] == {"C3": "flat"}
    assert "C3 is flat" in caplog.text
    assert "heard again" not in caplog.text
    assert load_model("anna.eaad").branch.front_end.delay == 0.01

    cued = [line.split()[-1] for line in cues.splitlines() if line.startswith("Trial")]
    paths = sorted(Path("anna-trials").iterdir())
    planned = plan(TRIALS, 2, True, SEED)
    for number, (path, trial, cue) in enumerate(zip(paths, planned, cued, strict=True)):
        kept = load_recording(path)
        assert cue == ("LEFT", "RIGHT")[trial.side]
        assert kept.attended.tolist() == [-1] * REST * FS + [trial.talker] * SECONDS * FS
        assert kept.direction.tolist() == [-1] * REST * FS + [trial.side] * SECONDS * FS
        start = (CHECK + number * (REST + SECONDS)) * FS
        np.testing.assert_allclose(kept.eeg, eeg[start : start + len(kept.eeg)], atol=0.03)

    assert main(["train", "anna-trials", "--output=again.eaad", "--audio-delay=0.01"]) == 0
    assert Path("again.eaad").read_bytes() == Path("anna.eaad").read_bytes()
    assert main(["evaluate", "anna-trials"]) == 0


def test_a_listener_who_does_not_track_is_not_said_to(bench, capsys, caplog):
    eeg, audio = listener(tracking=False)
    assert main(bench(eeg, audio[: 50 * AUDIO_FS])) == 0
    assert "not clearly above chance" in capsys.readouterr().out
    assert "heard again" in caplog.text
    assert np.isfinite(load_recording("anna-trials/trial-08.eaadrec").envelopes).all()


@pytest.mark.parametrize("lateralised", [True, False])
def test_direction_needs_no_audio_and_steers_only_if_proven(bench, capsys, lateralised):
    eeg, _ = listener(swapping=False, tracking=False, lateralised=lateralised, seed=1)
    assert main([*bench(eeg), "--decoder=csp", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["beats_chance"] == lateralised
    assert load_model("anna.eaad").branch.unproven != lateralised


def test_ctrl_c_keeps_the_trials_so_far(bench):
    command = [sys.executable, "-m", "edgeaad", *bench(*listener(), speed=40)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        next(line for line in process.stdout if line.startswith("Trial 2"))
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate()
    assert process.returncode == 130
    assert "so far are in anna-trials" in messages
    assert load_recording("anna-trials/trial-01.eaadrec").duration == REST + SECONDS
    assert not Path("anna.eaad").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--output=talkers.wav", "never overwritten"),
        ("--folder=.", "never overwritten"),
        ("--folder=anna.eaad", "both"),
        ("--trials=6", "multiple of 4"),
        ("--trials=0", "4 or more"),
        ("--seconds=1", "--seconds"),
        ("--audio=", "needs the talkers' audio"),
        ("--audio-delay=100", "delay"),
        ("--channels=Cz", "no channel Cz"),
        ("--dsp=absent", "absent"),
    ],
)
def test_a_refused_start_leaves_nothing(bench, capsys, option, message):
    assert main([*bench(np.zeros((1, 16)), talkers(1, AUDIO_FS)), option]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["talkers.wav"]


SWAP = """
import numpy as np, time
from edgeaad.sources.audio import EegClock, RecordedAudio
from edgeaad.sources.sound_device import SoundInput
from edgeaad.sources.stimulus import SwappingPlayback

left_only = np.float32(np.sin(np.arange(441000) * 0.1)[:, None] * [0.5, 0])
playing = SwappingPlayback(RecordedAudio([left_only] * 3, 44100, 2), "speaker")
ear = SoundInput("listener")
playing.start(), ear.start()
for side in 0, 1, 0:
    playing.swapped = bool(side)
    while True:
        time.sleep(0.02)
        reported, heard = (source.read(EegClock(0, 0)) for source in (playing, ear))
        assert reported is None or not reported.frames[:, 1].any()
        if heard and np.ptp(heard.frames[:, side]) > 0.5 > 100 * np.ptp(heard.frames[:, 1 - side]):
            break
playing.close(), ear.close()
"""


def test_the_outputs_swap_but_what_is_reported_stays_by_talker(monkeypatch):
    with sound_server() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        subprocess.run([sys.executable, "-c", SWAP], check=True, timeout=60)
