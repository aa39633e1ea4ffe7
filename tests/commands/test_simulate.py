import io
import json
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edgeaad.dsp import SerialDsp
from edgeaad.files.dataset import find_listeners
from edgeaad.files.load import load_recording
from edgeaad.simulation.listener import Listener
from edgeaad.sources.board import open_board
from support.waiting import wait_until


@pytest.fixture
def simulate(tmp_path):
    @contextmanager
    def start(*args):
        command = [sys.executable, "-m", "edgeaad", "simulate", *map(str, args)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    return start


@pytest.fixture(scope="module")
def flac():
    """30 s of three talkers."""
    file, audio = io.BytesIO(), Listener(7, n_talkers=3).trial(30, with_audio=True).audio
    soundfile.write(file, audio, 16000, format="FLAC")
    return file.getvalue()


@pytest.fixture
def talkers(tmp_path, flac):
    (tmp_path / "talkers.flac").write_bytes(flac)
    return "talkers.flac"


def line_with(text, lines):
    return next(line for line in lines if text in line)


def test_a_model_trained_on_the_data_set_follows_the_live_listener(cli, simulate):
    assert cli("simulate", "-o", "data", "--seed", 1).returncode == 0
    assert cli("train", "data", "--decoder", "sr", "-o", "model.eaad").returncode == 0
    with simulate("--json", "--seed", 1, "--duration", 360, "--speed", 100) as process:
        setup = json.loads(process.stdout.readline())
        pasted = shlex.split(setup["command"])[1:]
        run = cli(*pasted, "--model", "model.eaad", "--driver", "serial", "--json")
        assert (process.wait(30), process.stdout.read()) == (0, "")
    assert run.returncode == 0, run.stderr
    talker = [json.loads(line)["talker"] for line in run.stdout.splitlines()]
    assert talker[90:180].count(0) > 60
    assert talker[270:360].count(1) > 60
    assert not Path(setup["audio"]).exists()


def test_it_shows_the_gains_that_arrive_and_warns_when_the_board_stops(simulate):
    arguments = "--duration", 100, "--speed", 5, "--board", "cyton"
    with ThreadPoolExecutor() as reader, simulate(*arguments) as process:
        words = shlex.split(line_with("edgeaad run", process.stdout))
        options = dict(zip(words[2::2], words[3::2], strict=True))
        with (
            closing(open_board(options["--board"], options["--port"], "serial")) as board,
            SerialDsp(options["--dsp"], 2, hold=60) as dsp,
        ):
            dsp.set_gains([0, -6])
            dsp.wait_connected(20)
            board.start()
            row = reader.submit(line_with, "-6.0 dB", process.stdout)
            wait_until(lambda: board.read() and row.done())
        assert row.result().split()[1:4] == ["->", "talker", "0"]
        assert "start `simulate` again" in line_with("board stopped", process.stderr)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_ends_it_tidily(simulate, tmp_path, number, status):
    with simulate("--json", "--duration", 20, "--talkers", 4, "--mix", "mix.wav") as process:
        setup = json.loads(process.stdout.readline())
        info = soundfile.info(setup["audio"])
        process.send_signal(number)
        assert process.wait(30) == status
        assert "Traceback" not in process.stderr.read()
    assert (info.channels, info.duration) == (4, 20)
    assert not Path(setup["audio"]).exists()
    assert soundfile.info(tmp_path / "mix.wav").channels == 1


def test_it_gives_up_waiting_for_a_host_and_leaves_supplied_audio_alone(cli, talkers, tmp_path):
    result = cli("simulate", "--json", "--audio", talkers, "--duration", 0.2, "--preset", "ceegrid")
    setup = json.loads(result.stdout)
    assert Path(setup["audio"]).samefile(tmp_path / talkers)
    assert "--electrodes L1,L2,L4," in setup["command"]


def test_a_data_set_holds_the_listeners_of_consecutive_seeds(cli, tmp_path):
    options = "--seed 4 --listeners 2 --trials 3 --duration 2 --lateralised --board cyton"
    result = cli("simulate", "-o", "data", "--json", *options.split())
    assert json.loads(result.stdout)["listeners"] == ["data/listener04", "data/listener05"]
    files = find_listeners(tmp_path / "data")["listener05"]
    listener = Listener(5, lateralised=True, fs=250, n_channels=8)
    for file, attended in zip(files, [0, 1, 0], strict=True):
        trial = load_recording(file)
        np.testing.assert_array_equal(trial.eeg, listener.trial(2, attended=attended).eeg)
        assert set(trial.direction) == {attended}


def test_each_trial_hears_its_own_stretch_of_supplied_audio(cli, talkers, tmp_path):
    assert cli("simulate", "-o", "one", "--audio", talkers, "--trials", 1).returncode == 0
    cut = "-o", "cut", "--audio", talkers, "--duration", 3, "--trials", 3
    assert cli("simulate", *cut).returncode == 0
    whole = load_recording(tmp_path / "one/listener00/trial00.npz").envelopes
    third = load_recording(tmp_path / "cut/listener00/trial02.npz").envelopes
    np.testing.assert_allclose(third[25:], whole[775:1125], atol=0.01 * whole.max())


def test_it_overwrites_only_when_forced(cli, refused, tmp_path):
    mine = tmp_path / "data/listener00/trial00.npz"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "--force" in refused("simulate", "-o", "data")
    assert "--force" in refused("simulate", "--mix", mine)
    assert mine.read_text() == "mine"
    cli("simulate", "-o", "data", "--force", "--duration", 1, "--trials", 1)
    assert load_recording(mine).duration == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--trials 3", "-o FOLDER"),
        ("-o data --speed 2", "live"),
        ("-o data --listeners 0", "at least 1"),
        ("-o data --seed=-1", "seed"),
        ("-o data --duration 1e9", "at most"),
        ("-o talkers.flac", "is a file"),
        ("--duration 1e9", "shorter"),
        ("--switch-every nan", "above 0"),
        ("--audio absent.wav", "absent.wav"),
        ("--audio talkers.flac --talkers 2", "3 talkers"),
        ("--audio talkers.flac --duration 31", "lasts 30 s"),
        ("--mix absent/mix.wav", "create the folder"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(refused, talkers, tmp_path, options, cause):
    assert cause in refused("simulate", *options.split())
    assert [path.name for path in tmp_path.iterdir()] == [talkers]
