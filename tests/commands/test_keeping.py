"""`run --state` and `run --record`, in real processes."""

import json
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edgeaad import load_model, load_recording
from edgeaad.commands import main
from edgeaad.decoders import Csp, Whitened
from edgeaad.files.readers.journal import Journal
from edgeaad.simulation.cyton import CytonEmulator
from support.streaming import AUDIO_FS, plain_listener

KILLS = Path(__file__).parents[2] / "tools" / "kills.py"


@pytest.fixture(scope="module")
def trial():
    return plain_listener(120)


@pytest.fixture(scope="module")
def given(tmp_path_factory, trial):
    folder = tmp_path_factory.mktemp("given")
    training = [plain_listener(20, seed) for seed in (1, 2)]
    Whitened().fit(training).save(folder / "listener.eaad")
    sides = [replace(r, direction=np.full(len(r.eeg), side)) for side, r in enumerate(training)]
    Csp().fit(sides).save(folder / "direction.eaad")
    soundfile.write(folder / "talkers.wav", trial.audio, AUDIO_FS)
    return folder


@pytest.fixture
def board(trial, given, tmp_path, monkeypatch):
    """Plugs in a board, and gives the start of a command that reads it."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def plug(eeg=trial.eeg):
            port = stack.enter_context(CytonEmulator([eeg], daisy=True, speed=40)).port
            options = "--board=cyton-daisy", "--driver=serial", f"--audio={given}/talkers.wav"
            return ["run", *options, f"--port={port}", "--json"]

        yield plug


@pytest.fixture
def edgeaad(capsys):
    """Runs a command in this process, and gives its JSON lines."""

    def run(*args):
        assert main(list(map(str, args))) == 0, capsys.readouterr().err
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@contextmanager
def started(*args, **options):
    command = [sys.executable, "-m", "edgeaad", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, wanted):
    return next(decision for decision in map(json.loads, process.stdout) if wanted(decision))


def test_sigterm_saves_and_the_next_run_goes_on_with_the_same_delay(board, edgeaad, given):
    seed = f"--model={given}/listener.eaad"
    with started(*board(), seed, "--state=state", "--audio-delay=0.02", "--record=a") as process:
        read_until(process, lambda decision: decision["t"] >= 66)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 0
    saved = load_model("state")
    assert not np.array_equal(saved.weights, load_model(given / "listener.eaad").weights)
    assert [part.statistics.any() for part in saved.parts] == [True] * 3
    added = {"link": None, "accuracy": None}
    replayed = [decision | added for decision in edgeaad("replay", "a", "--json")]
    assert replayed == [decision | added for decision in Journal("a").decisions()]
    for number, options in enumerate([[seed, "--audio-delay=0.02"], []]):
        saved = load_model("state")
        edgeaad(*board(), *options, "--state=state", f"--record={number}", "--duration=3")
        assert Journal(str(number)).header.model.to_bytes() == saved.to_bytes()
        assert load_model("state").branch.front_end.delay == 0.02
    assert sorted(path.name for path in Path().iterdir()) == ["0", "1", "a", "state"]


def test_replay_gives_the_runs_decisions_through_gaps_and_a_lost_board(
    board, edgeaad, given, trial
):
    eeg = trial.eeg[: 30 * 125].copy()  # and then the board falls silent
    eeg[1000:1060] = np.nan
    eeg[2000:, 3] = 0
    settings = "--hop=0.5", "--states=8", "--limit-db=9", "--slew=4", "--audio-delay=0.01"
    options = f"--model={given}/listener.eaad", "--state=state", "--record=day.eaadrec"
    live = edgeaad(*board(eeg), *settings, *options, "--duration=32")
    assert {"ok", "board-lost"} <= {decision["status"] for decision in live}
    assert any(decision["bad_channels"] for decision in live)
    assert edgeaad("replay", "day.eaadrec", "--json") == live
    kept = Journal("day.eaadrec").decisions()
    assert [decision | {"link": "none", "accuracy": None} for decision in kept] == live

    slower = edgeaad("replay", "day.eaadrec", "--json", "--hop=2")
    assert [decision["t"] for decision in slower] == list(range(2, 33, 2))
    assert min(min(decision["gains_db"]) for decision in slower) >= -9
    other = edgeaad("replay", "day.eaadrec", "--json", f"--model={given}/direction.eaad")
    assert "direction" in other[0]
    assert main(["replay", "day.eaadrec", "--channels=Fp1,Fp2"]) == 2

    (facts,) = edgeaad("info", "day.eaadrec", "--json")
    assert (facts["duration"], facts["n_talkers"], facts["gaps"]) == (32, 2, 2)
    edgeaad("convert", "day.eaadrec", "-o", "day.npz", "--json")
    np.testing.assert_allclose(load_recording("day.npz").eeg[:900], eeg[:900], atol=0.03)


@pytest.mark.parametrize("direction", [False, True], ids=["no model", "direction, no audio"])
def test_replay_gives_the_decisions_of_other_kinds_of_run(board, edgeaad, given, direction):
    command = [word for word in board() if not (direction and word.startswith("--audio"))]
    by_direction = f"--model={given}/direction.eaad", "--directions=1,0"
    options = by_direction if direction else ["--channels=C4,Fp1,O2"]
    live = edgeaad(*command, *options, "--record=run", "--duration=6")
    assert len(live) == 6
    assert edgeaad("replay", "run", "--json") == live


def test_a_folder_takes_a_new_recording_at_each_start(board, edgeaad):
    Path("run-0007-20991231-2359.eaadrec").write_text("kept")
    runs = [edgeaad(*board(), "--record=.", f"--duration={seconds}") for seconds in (1, 2)]
    old, *new = sorted(Path().iterdir())
    assert (old.read_text(), [path.name[:8] for path in new]) == ("kept", ["run-0008", "run-0009"])
    assert [edgeaad("replay", path, "--json") for path in new] == runs


def test_a_full_disk_is_said_once_and_stops_nothing(board, edgeaad):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (19_000, 19_000))

    options = "--state=state", "--save-every=1", "--record=run", "--duration=8", "--hop=0.5"
    with started(*board(), *options, preexec_fn=limit) as process:
        out, messages = process.communicate()
    live = [json.loads(line) for line in out.splitlines()]
    assert (process.returncode, len(live)) == (0, 16)
    assert messages.count("cannot save the state") == messages.count("recording run ends") == 1
    assert [path.name for path in Path().iterdir()] == ["run"]
    replayed = edgeaad("replay", "run", "--json")
    assert len(replayed) >= 2
    assert replayed == live[: len(replayed)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--state={0}/listener.eaad --model={0}/listener.eaad", "its own file"),
        ("--state={}/listener.eaad", "not a state"),
        ("--state={}/talkers.wav", "not a state"),
        ("--state=s --record=./s", "its own file"),
        ("--state=nowhere/s", "create the folder"),
        ("--save-every=5", "add --state"),
        ("--state=s --record={}/talkers.wav", "never overwritten"),
        ("--state=s --record=r --hop=1000", "window"),
        ("--state=s --record=r --dsp=no-such-port", "no-such-port"),
    ],
)
def test_a_refused_start_changes_no_file(board, given, capsys, options, message):
    before = {path: path.read_bytes() for path in given.iterdir()}
    assert main([*board(), "--duration=1", *options.format(given).split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())
    assert {path: path.read_bytes() for path in given.iterdir()} == before


def test_kills_lose_neither_the_state_nor_the_recording():
    result = subprocess.run([sys.executable, KILLS, "--kills=2"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["states_loaded"] == 2
