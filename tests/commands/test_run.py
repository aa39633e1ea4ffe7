import argparse
import json
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edgeaad.commands import run
from edgeaad.commands.config import apply_config
from edgeaad.decoders import Csp, StimulusReconstruction
from edgeaad.errors import InputError
from edgeaad.files.model import load_model
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import VirtualDsp
from edgeaad.sources import brainflow_board
from support.sound_server import sound_server
from support.streaming import AUDIO_FS, plain_listener
from support.waiting import wait_until

needs_brainflow = pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")


@pytest.fixture(scope="module")
def trial():
    return plain_listener(300)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, trial):
    folder = tmp_path_factory.mktemp("run")
    training = [plain_listener(60, seed) for seed in (1, 2)]
    StimulusReconstruction().fit(training).save(folder / "listener.eaad")
    sides = [replace(r, direction=np.full(len(r.eeg), side)) for side, r in enumerate(training)]
    Csp().fit(sides).save(folder / "direction.eaad")
    (folder / "cut.eaad").write_bytes((folder / "listener.eaad").read_bytes()[:-9])
    soundfile.write(folder / "talkers.wav", trial.audio, AUDIO_FS)
    soundfile.write(folder / "short.wav", trial.audio[:AUDIO_FS], AUDIO_FS)
    soundfile.write(folder / "mono.wav", trial.audio[:100, 0], AUDIO_FS)
    soundfile.write(folder / "three.wav", np.zeros((100, 3)), AUDIO_FS)
    soundfile.write(folder / "slow.wav", np.zeros((100, 2)), 4000)
    return folder


class Bench:
    """An emulated board and a virtual DSP, and `run` between them."""

    def __init__(self, folder, eeg, speed):
        self.folder, self.plugged = folder, ExitStack()
        self.board = self.plugged.enter_context(CytonEmulator([eeg], daisy=True, speed=speed))

    def __enter__(self):
        self.dsp = VirtualDsp().__enter__()
        return self

    def __exit__(self, *exception):
        self.plugged.close()
        self.dsp.__exit__(*exception)

    def arguments(self, **changes):
        options = {
            "board": "cyton-daisy",
            "port": self.board.port,
            "driver": "serial",
            "audio": self.folder / "talkers.wav",
            "model": self.folder / "listener.eaad",
            "dsp": self.dsp.port,
        } | changes
        return ["run", *(f"--{key}={value}" for key, value in options.items() if value is not None)]

    @contextmanager
    def running(self, **changes):
        command = [sys.executable, "-m", "edgeaad", *self.arguments(**changes), "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture
def bench(folder, trial):
    with Bench(folder, trial.eeg, speed=20) as bench:
        yield bench


def decisions(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_until(process, wanted):
    return next(decision for decision in map(json.loads, process.stdout) if wanted(decision))


def steers(decision):
    return decision["gains_db"][1] < -3


def test_json_lines_steer_towards_the_attended_talker(bench, cli):
    lines = decisions(cli(*bench.arguments(duration=20), "--json"))
    assert [line["t"] for line in lines] == list(range(1, 21))
    last = lines[-1]
    assert list(last) == [
        *("t", "status", "scores", "p", "talker", "gains_db", "bad_channels", "link", "accuracy")
    ]
    assert (last["status"], last["talker"], last["link"]) == ("ok", 0, "connected")
    assert bench.dsp.history[1].min(axis=0)[0] == 0 > bench.dsp.history[1].min(axis=0)[1]
    assert bench.dsp.target_db == (0, 0)


def test_a_direction_model_needs_no_audio(bench, cli, folder):
    arguments = bench.arguments(model=folder / "direction.eaad", audio=None, duration=3)
    assert decisions(cli(*arguments, "--json"))[-1]["direction"] in (0, 1)


def test_a_model_that_will_never_steer_is_named_at_the_start(bench, cli, folder, tmp_path):
    model = load_model(folder / "direction.eaad")
    replace(model, branch=replace(model.branch, unproven=True)).save(tmp_path / "unproven.eaad")
    result = cli(*bench.arguments(model="unproven.eaad", audio=None, duration=1), "--json")
    assert [line["status"] for line in decisions(result)] == ["no-evidence"]
    assert "never steers" in result.stderr


@needs_brainflow
def test_without_a_model_or_a_dsp_it_learns_until_the_file_ends(cli, folder):
    result = cli("run", "--board", "synthetic", "--audio", folder / "short.wav", "--json")
    assert [(line["status"], line["link"]) for line in decisions(result)] == [("learning", "none")]
    assert all(line.startswith("edgeaad: ") for line in result.stderr.splitlines())
    assert "learned first" in result.stderr


def test_options_come_from_a_file_with_the_electrodes_named(bench, cli, tmp_path):
    (tmp_path / "bench.toml").write_text(
        'electrodes = "ceegrid"\nchannels = ["l1", "R10"]\nduration = 99\njson = true\n'
    )
    assert len(decisions(cli(*bench.arguments(model=None, duration=2, config="bench.toml")))) == 2


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 0), ("SIGHUP", 0)])
def test_a_signal_leaves_the_dsp_neutral(bench, name, status):
    if name == "SIGHUP" and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        pytest.skip("under nohup, which `run` respects")
    with bench.running() as process:
        read_until(process, steers)
        wait_until(lambda: bench.dsp.target_db[1] < 0)
        process.send_signal(signal.Signals[name])
        _, errors = process.communicate(timeout=30)
    assert bench.dsp.target_db == (0, 0)  # told so: the DSP's own timeout would come later
    assert process.returncode == status
    assert "Traceback" not in errors


def test_a_closed_pipe_leaves_the_dsp_neutral(bench):
    with bench.running() as process:
        read_until(process, steers)
        process.stdout.close()
        assert process.wait(30) == 141
    assert bench.dsp.target_db == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_output_to_a_full_disk_stops_no_steering(bench):
    command = [sys.executable, "-m", "edgeaad", *bench.arguments(duration=20), "--json"]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("the output ends here")) == (0, 1)
    assert bench.dsp.history[1][:, 1].min() < 0


def test_an_unknown_sound_device_gets_the_list_of_those_there(bench, cli, monkeypatch):
    with sound_server() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        result = cli(*bench.arguments(audio="studio"))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "choose from 0 (speaker)" in result.stderr


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"board": None}, "which board"),
        pytest.param({"board": "cython", "driver": None}, "unknown board", marks=needs_brainflow),
        ({"port": "absent"}, "board's port absent: there is no such port"),
        ({"port": None}, "needs --port"),
        ({"dsp": "absent"}, "DSP's port absent"),
        ({"audio": None}, "needs the talkers' audio"),
        ({"audio": "dsp", "dsp": None}, "add --dsp PORT"),
        ({"audio": "absent.wav"}, "no audio file"),
        ({"audio": "mono.wav"}, "one channel"),
        ({"audio": "slow.wav"}, "audio rate must be"),
        ({"audio": "three.wav"}, "mixes 2 talkers"),
        ({"audio": None, "play": "speaker"}, "--play plays an audio file"),
        ({"model": "cut.eaad"}, "damaged"),
        ({"model": "mono.wav"}, "not an edgeaad model"),
        ({"electrodes": "ceegrid"}, "no channel Fp1"),
        ({"model": None, "channels": "T7,Cz"}, "no channel Cz"),
        ({"duration": "nan"}, "seconds above 0"),
        ({"config": "absent.toml"}, "cannot read the config file"),
    ],
)
def test_bad_input_gets_one_message_before_the_board_is_started(
    bench, refused, tmp_path, changes, cause
):
    for file in bench.folder.iterdir():
        (tmp_path / file.name).symlink_to(file)
    assert cause in refused(*bench.arguments(**changes))
    assert not bench.board.started.is_set()


def configured(tmp_path, text, *words):
    class Parser(argparse.ArgumentParser):
        def error(self, message):
            raise InputError(message)

    parser = Parser()
    run.configure(parser)
    (tmp_path / "run.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    args = parser.parse_args(words)
    apply_config(tmp_path / "run.toml", parser, args)
    return args


def test_the_command_line_wins_even_where_it_repeats_a_default(tmp_path):
    text = 'board = -1\nlimit_db = 6\nhop = 2\ndriver = "serial"\ntalkers = 3\nadapt = true\n'
    args = configured(tmp_path, text, "--limit-db=12", "--driver=auto", "--talkers=2")
    assert (args.limit_db, args.driver, args.talkers) == (12, "auto", 2)
    assert (args.board, args.hop, args.adapt) == ("-1", 2, True)


def test_a_file_from_windows_with_a_table_and_a_switch_that_is_off(tmp_path):
    text = '\ufeffadapt = false\r\n[brainflow]\r\nmac_address = "a:b"\r\ntimeout = 5\r\n'
    args = configured(tmp_path, text)
    assert (args.adapt, args.brainflow) == (False, [("mac_address", "a:b"), ("timeout", "5")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dur = 3", "unknown key dur"),
        ("quiet = false", "unknown key quiet"),
        ("help = true", "unknown key help"),
        ("[run]\nboard = 2", "unknown key run"),
        ('duration = "long"', "--duration.*not long"),
        ("board = true", "--board"),
        ("board = cyton", "must be TOML.*line 1"),
        ('board = "cyton"'.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_file_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"run.toml.*{cause}"):
        configured(tmp_path, text)
