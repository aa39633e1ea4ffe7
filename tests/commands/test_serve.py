import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edgeaad import Engine, load_model
from edgeaad.commands import main
from edgeaad.commands.serve_requests import MAX_LINE_BYTES, RequestReader, as_array
from edgeaad.errors import InputError
from edgeaad.native.json_rows import parse_json_rows
from support.listeners import CHANNELS, easy_model, easy_trial, with_audio
from support.music import keen_model

CLIENT = Path(__file__).parents[2] / "examples" / "serve_client.py"
TRIAL = easy_trial(12, attended=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "listener.eaad"
    easy_model().save(path)
    return path


@pytest.fixture
def serve(model, monkeypatch, capsysbinary, tmp_path):
    """Gives the exit status, and every line that came back."""

    def run(requests, *options, model=model):
        (tmp_path / "requests").write_bytes(b"".join(requests))
        words = ["serve", "--fs", 125, *(["--model", model] if model else []), *options]
        with (tmp_path / "requests").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            status = main(list(map(str, words)))
        return status, [json.loads(line) for line in capsysbinary.readouterr().out.splitlines()]

    return run


def line(**fields):
    return json.dumps(fields).encode() + b"\n"


def as_text(**arrays):
    return line(**{name: np.where(np.isnan(a), None, a).tolist() for name, a in arrays.items()})


def as_bytes(**arrays):
    """Announced in the opposite order to that of the bytes, which must not matter."""
    layouts = {name: {"rows": len(a), "type": a.dtype.name} for name, a in reversed(arrays.items())}
    return line(**layouts) + b"".join(a.tobytes() for a in arrays.values())


def decided(replies):
    return [decision for reply in replies for decision in reply.get("decisions", [])]


def by_python(eeg=TRIAL.eeg, **heard):
    heard = heard or {"envelopes": TRIAL.envelopes}
    return [decision.to_dict() for decision in Engine(easy_model(), 125).process(eeg, **heard)]


def test_any_split_into_text_and_bytes_gives_the_decisions_of_python(serve):
    rng = np.random.default_rng(0)
    eeg = TRIAL.eeg.copy()
    eeg[300:400] = eeg[700:705, 2] = np.nan
    cuts = [0, 1, *np.sort(rng.integers(1, len(eeg), 30))]
    blocks = zip(np.split(eeg, cuts), np.split(TRIAL.envelopes, cuts), strict=True)
    requests = [rng.choice([as_text, as_bytes])(eeg=x, envelopes=s) for x, s in blocks]
    status, (hello, *replies) = serve(requests)
    assert (status, hello["protocol"], hello["channels"]) == (0, 1, list(CHANNELS))
    assert len(replies) == len(requests)
    assert decided(replies) == by_python(eeg)
    assert decided(replies)[-1]["talker"] == 1


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" , ", " : ")])
def test_a_line_reads_as_json_reads_it_even_when_damaged(separators):
    rng, widths = np.random.default_rng(0), {"eeg": 3, "envelopes": 2}
    arrays = {name: rng.normal(0, 50, (4, width)).tolist() for name, width in widths.items()}
    arrays["eeg"][3] = [None, 7, 1e-30]
    whole = json.dumps(arrays, separators=separators)

    def outcome(read, text):
        try:
            return {k: as_array(k, v, widths[k]).tobytes() for k, v in read(text).items()}
        except (InputError, json.JSONDecodeError, KeyError):
            return "refused"

    def by_reader(text):
        return RequestReader(io.BytesIO(text.encode()), widths).read()

    assert outcome(by_reader, whole) == outcome(json.loads, whole) != "refused"
    assert parse_json_rows(whole.encode(), widths).keys() == widths.keys()
    for at, patch in itertools.product(range(len(whole)), ["", "], []", *'"[],+-.0e \0']):
        text = whole[:at] + patch + whole[at + 1 :]
        assert outcome(by_reader, text) == outcome(json.loads, text), text


def test_audio_and_columns_in_the_hosts_own_order(serve):
    audio = np.int16(with_audio(TRIAL, 8000).audio * 32768)
    eeg = np.float32(TRIAL.eeg)
    request = as_bytes(eeg=np.column_stack([eeg[:, ::-1], eeg[:, 0] * 0]), audio=audio)
    electrodes = ",".join([*CHANNELS[::-1], "aux"])
    _, replies = serve([request], "--audio-fs", 8000, "--electrodes", electrodes)
    assert decided(replies) == by_python(eeg, audio=audio, audio_fs=8000) != []


@pytest.mark.parametrize("send", [as_text, as_bytes])
def test_audio_in_counts_is_refused_as_floats_and_not_clipped(serve, send):
    eeg, audio = TRIAL.eeg[:250], with_audio(TRIAL, 8000).audio[:16000]
    requests = [send(eeg=eeg, audio=audio * scale) for scale in (32768, 8)]
    _, (_, refusal, reply) = serve(requests, "--audio-fs", 8000)
    assert "full scale of 1" in refusal["error"]
    assert reply["decisions"] == by_python(eeg, audio=audio * 8, audio_fs=8000) != []


def test_a_model_that_takes_only_audio_gets_no_hello_without_its_rate(serve, tmp_path):
    keen_model().save(model := tmp_path / "music.eaad")
    assert serve([], "--instruments=flute,piano", model=model) == (2, [])
    assert serve([], "--instruments=flute,piano", "--audio-fs=8000", model=model)[0] == 0


def test_a_new_trial_drops_the_unfinished_window(serve):
    block = as_bytes(eeg=TRIAL.eeg[:100], envelopes=TRIAL.envelopes[:100])
    _, (_, *replies) = serve([block, line(new_trial=True), block, b"\r\n", block])
    assert [len(reply["decisions"]) for reply in replies] == [0, 0, 0, 1]


def test_what_is_learned_is_kept_at_the_end_of_the_input(serve, tmp_path):
    trial = easy_trial(30)  # a second is learned from once it is 20 s old
    request = as_bytes(eeg=trial.eeg, envelopes=trial.envelopes)
    options = "--electrodes", ",".join(CHANNELS), "--state", tmp_path / "state.eaad"
    counts = []
    for _ in range(2):
        assert serve([request], *options, model=None)[0] == 0
        counts.append(load_model(tmp_path / "state.eaad").statistics[0])
    assert 0 < counts[0] < counts[1]


ROW = [0] * len(CHANNELS)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line(), 'has "eeg"'),
        (line(eeg=[ROW], envelope=[[1, 2]]), 'has "eeg"'),
        (line(new_trial=1), 'has "eeg"'),
        (line(eeg=ROW), "a list of 6 numbers"),
        (line(eeg=[ROW, [1]]), "a list of 6 numbers"),
        (line(eeg=[["1"] * 6]), "a list of 6 numbers"),
        (line(eeg=[[10**400] * 6]), "a list of 6 numbers"),
        (line(eeg=[ROW], envelopes=[]), "the EEG's clock"),
        (line(eeg=[ROW], audio=[[0, 0]]), "--audio-fs"),
        (as_bytes(eeg=np.zeros((75001, 6), np.int16)), "600 s at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_leaves_no_trace(serve, bad, cause):
    status, (_, refusal, reply) = serve([bad, as_bytes(eeg=TRIAL.eeg, envelopes=TRIAL.envelopes)])
    assert (status, refusal["fatal"]) == (0, False)
    assert cause in refusal["error"]
    assert reply["decisions"] == by_python()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"\xff\xfe\n", "JSON in UTF-8"),
        (b"[" * 100_000 + b"\n", "JSON in UTF-8"),
        (b"[1]\n", "JSON object"),
        (b" " * (MAX_LINE_BYTES + 1), "at most"),
        (line(eeg={"rows": 10**12, "type": "int16"}), "at most"),
        (line(eeg={"rows": -1, "type": "int16"}), "must be announced"),
        (line(eeg={"rows": 1, "type": ["float16"]}), "must be announced"),
        (line(emg={"rows": 1, "type": "int16"}), "no array"),
        (line(eeg={"rows": 100, "type": "int16"}), "bytes short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stream_that_has_lost_its_framing_ends_with_status_2(serve, bad, cause):
    status, (_, refusal) = serve([bad, line(eeg=[ROW])])
    assert (status, refusal["fatal"]) == (2, True)
    assert cause in refusal["error"]


@pytest.mark.parametrize("options", [["--audio-fs", 100], ["--fs", "nan"], ["--electrodes", "Cz"]])
def test_bad_options_get_no_hello(serve, options):
    assert serve([], *options) == (2, [])


def test_the_example_client_converses_with_a_real_process(model, tmp_path):
    np.savetxt(tmp_path / "samples.csv", np.hstack([TRIAL.eeg, TRIAL.envelopes]), delimiter=",")
    command = [sys.executable, CLIENT, model, "125", tmp_path / "samples.csv"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    output = subprocess.check_output(command, text=True, env=os.environ | {"PATH": path})
    expected = [[d["t"], d["status"], *d["gains_db"]] for d in by_python()]
    assert output.splitlines() == [" ".join(map(str, fields)) for fields in expected]
