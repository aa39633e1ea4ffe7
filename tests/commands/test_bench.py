import json
import time

import pytest

from edgeaad.commands import bench as command
from edgeaad.commands import main
from edgeaad.decoders import Csp
from edgeaad.engine import Engine
from edgeaad.simulation.dsp import VirtualDsp
from support.fault_bench import facing


@pytest.fixture
def bench(capsys):
    def run(*options):
        assert main(["bench", "--json", *map(str, options)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_every_stage_and_every_decision_is_counted(bench):
    report = bench("--duration=21", "--hop=2", "--n-channels=8", "--isa=portable", "--budget=60")
    assert (report["isa"], report["n_channels"], report["adapting"]) == ("portable", 8, True)
    assert list(report["stages_us"]) == ["envelope", "align", "decode", "send"]
    for spread in (*report["stages_us"].values(), report["end_to_end_us"], report["round_trip_us"]):
        assert 0 < spread["p50"] <= spread["p99"] <= spread["worst"]
    assert sum(entry["count"] for entry in report["histogram"]) == 10
    top = report["histogram"][-1]["up_to_us"]
    assert top / 2 <= report["end_to_end_us"]["worst"] <= top
    assert report["waiting"]["window"] == 2
    assert 0 < report["engine_bytes"] < report["peak_resident_bytes"]
    assert report["verdict"] == "within"


def test_a_slow_stage_shows_in_its_row_and_in_the_verdict(bench, monkeypatch):
    process = Engine.process_counts

    def slowly(engine, *block):
        time.sleep(0.002)
        return process(engine, *block)

    monkeypatch.setattr(Engine, "process_counts", slowly)
    report = bench("--duration=2")
    assert min(report["stages_us"]["decode"]["p50"], report["end_to_end_us"]["p50"]) >= 2000
    assert report["verdict"] == "over"
    assert 0 < report["processor_us"]["p50"] < report["stages_us"]["decode"]["p50"] / 2


def test_a_slow_device_is_told_so_in_good_time(capsys, monkeypatch):
    monkeypatch.setattr(command, "DEADLINE_SECONDS", 0)
    monkeypatch.setattr(command, "MAX_LOAD", 0)
    assert main(["bench"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("1 s of noise")
    assert text.index("Computing delay") < text.index("Evidence delay") < text.index("too slow")


def test_a_given_dsp_is_timed_and_never_steered(bench, tmp_path):
    Csp().fit([facing(side, 30) for side in (0, 1, 0, 1)]).save(tmp_path / "csp.eaad")
    with VirtualDsp(slew_db_per_s=24) as dsp:
        report = bench("--model", tmp_path / "csp.eaad", "--dsp", dsp.port, "--duration=60")
        assert not dsp.history[1].any()
    assert (report["branches"], report["adapting"], report["audio_fs"]) == (["csp"], False, None)
    assert "envelope" not in report["stages_us"]
    assert report["waiting"]["glide"] == 0.5


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--talkers=9", "2 to 4 talkers"),
        ("--audio-fs=0", "audio rate"),
        ("--duration=1", "must be 2 to"),
        ("--model=absent.eaad", "there is no model"),
        ("--dsp=absent", "no such port"),
    ],
)
def test_bad_input_is_refused(capsys, option, message):
    assert main(["bench", option]) == 2
    assert message in capsys.readouterr().err
