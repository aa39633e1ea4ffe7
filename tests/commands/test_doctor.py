import json
import sys

import numpy as np
import pytest
import soundfile

from edgeaad.checks import eeg as eeg_checks
from edgeaad.checks import link
from edgeaad.commands import main
from edgeaad.simulation.cyton import CytonEmulator, Radio
from edgeaad.simulation.dsp import VirtualDsp
from support.sound_server import sound_server


@pytest.fixture
def doctor(capsys, monkeypatch, tmp_path):
    """Returns the exit status and the findings by check, away from this machine's sound system."""
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    monkeypatch.chdir(tmp_path)

    def run(*options):
        try:
            status = main(["doctor", *options, "--json"])
        except SystemExit as exit_:
            status = exit_.code
        report, by_check = json.loads(capsys.readouterr().out), {}
        assert report["ok"] == (status == 0)
        for finding in report["findings"]:
            assert bool(finding["remedy"]) == (finding["level"] != "ok")
            by_check.setdefault(finding["check"], []).append(finding)
        return status, by_check

    return run


def healthy(seconds=20):
    return np.random.default_rng(0).normal(np.linspace(-4e4, 4e4, 16), 15, (125 * seconds, 16))


def daisy(eeg, **radio):
    return CytonEmulator([eeg], daisy=True, speed=20, radio=Radio(**radio))


def reading(board):
    return "--board=cyton-daisy", "--driver=serial", f"--port={board.port}"


def test_a_sound_bench_passes_from_the_config_of_run(doctor, tmp_path):
    eeg = healthy()
    eeg[:, 15] = 0  # not in use
    with daisy(eeg) as board, VirtualDsp(3, limit_db=9, slew_db_per_s=4) as dsp:
        (tmp_path / "bench.toml").write_text(
            f'board = "cyton-daisy"\ndriver = "serial"\nport = "absent"\ndsp = "{dsp.port}"\n'
            'electrodes = "ceegrid"\nchannels = ["L1", "r9"]\n'
            'state = "listener.eaad"\nduration = 3600\nmonitor = true\nadapt = true\n'
        )
        status, found = doctor("--config=bench.toml", f"--port={board.port}")
        assert not dsp.history[1].any()
    assert status == 0
    assert [finding["values"]["channel"] for finding in found["electrode"]] == ["L1", "R9"]
    assert {finding["level"] for finding in found["electrode"] + found["board"]} == {"ok"}
    values = found["dsp"][0]["values"]
    assert (values["n_talkers"], values["limit_db"], values["slew_db_per_s"]) == (3, 9, 4)
    assert values["round_trip"] > 0
    assert [path.name for path in tmp_path.iterdir()] == ["bench.toml"]


def test_each_bad_electrode_is_named_despite_lost_packets(doctor):
    eeg = healthy()
    eeg[:, 1], eeg[:, 4] = 0, -1e6
    eeg[:, 6] += np.random.default_rng(1).normal(0, 600, len(eeg))
    eeg[:, 9] += 150000
    eeg[:, 12] += 2000 * np.sin(2 * np.pi * 50 * np.arange(len(eeg)) / 125)
    eeg[25::40] = np.nan
    with daisy(eeg) as board:
        status, found = doctor(*reading(board))
    faults = {i: f["values"]["fault"] for i, f in enumerate(found["electrode"]) if f["remedy"]}
    assert faults == {1: "flat", 4: "railed", 6: "noisy", 9: "near the rail", 12: "strong hum"}
    assert (status, found["board"][0]["level"]) == (1, "warning")
    assert found["board"][0]["values"]["loss"] == pytest.approx(1 / 40, abs=0.003)


def test_heavy_loss_fails(doctor):
    with daisy(healthy(), loss=0.1) as board:
        status, found = doctor(*reading(board))
    assert (status, found["board"][0]["level"]) == (1, "failed")


def test_silent_devices_fail(doctor, monkeypatch):
    monkeypatch.setattr(eeg_checks, "SILENCE_SECONDS", 0.2)
    monkeypatch.setattr(link, "ANSWER_SECONDS", 0.2)
    with daisy(healthy(1)) as board, daisy(healthy(1)) as not_a_dsp:
        status, found = doctor(*reading(board), f"--dsp={not_a_dsp.port}")
    assert status == 1
    assert "silent" in found["board"][0]["message"]
    assert "no DSP answers" in found["dsp"][0]["message"]


def test_absent_devices_are_all_reported(doctor):
    status, found = doctor("--board=cyton", "--port=one", "--dsp=other", "--audio=absent.wav")
    assert (status, found["audio"][0]["level"]) == (1, "failed")
    assert "plug the board in" in found["board"][0]["remedy"]
    assert "plug the DSP in" in found["dsp"][0]["remedy"]


def test_the_dsp_must_mix_as_many_talkers_as_the_audio_has(doctor):
    soundfile.write("talkers.wav", np.zeros((100, 3)), 8000)
    with VirtualDsp(2) as dsp:
        status, found = doctor("--audio=talkers.wav", f"--dsp={dsp.port}")
    assert status == 1
    assert "mixes 2 talkers, not 3" in found["dsp"][0]["message"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--board cyton", "--port"),
        ("--board nonesuch --driver serial", "only cyton"),
        ("--port one", "needs a board"),
        ("--listen 1", "from 5 to 120"),
        ("--board cyton --port one --dsp one", "same port"),
        ("--config misspelt.toml", "unknown key bord"),
    ],
)
def test_bad_input_is_refused(options, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "misspelt.toml").write_text('bord = "cyton"')
    assert main(["doctor", *options.split()]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert message in printed.err


def test_the_plain_report_lists_sound_devices_and_gives_remedies(cli, monkeypatch):
    with sound_server() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        result = cli("doctor", "--dsp", "absent")
    assert (result.returncode, result.stderr) == (1, "")
    for words in ("listener:", "FAILED   dsp", "-> there is no such port", "Failed: 1."):
        assert words in result.stdout
