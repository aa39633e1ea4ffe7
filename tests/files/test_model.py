import struct
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeaad import Engine, InputError, Mixture, Model, load_model
from support.listeners import easy_model, easy_trial, with_audio

VERSION_1 = Path(__file__).parent / "version-1"


def chunks_of(data):
    """The file as docs/model-format.md describes it."""
    assert struct.unpack_from("<4sIII", data) == (b"EAAD", 1, len(data), zlib.crc32(data[16:]))
    chunks, at = {}, 16
    while at < len(data):
        tag, size = struct.unpack_from("<4sI", data, at)
        chunks[tag.decode()] = data[at + 8 : at + 8 + size]
        at += 8 + size + -size % 8
    return chunks


def sealed(data):
    return bytes(data[:12]) + struct.pack("<I", zlib.crc32(data[16:])) + bytes(data[16:])


def test_the_file_is_as_documented():
    model = replace(easy_model(), channels=("Fz", "Cz", "T7", "T8", "P7", "Öhr"))
    chunks = chunks_of(model.to_bytes())
    assert list(chunks) == ["CHAN", "BRCH", "WGHT", "STAT"]
    assert chunks["CHAN"].decode() == "Fz\0Cz\0T7\0T8\0P7\0Öhr\0"
    strength = round(model.branch.strength * 2**16)
    rms = round(model.branch.rms * 2**16)
    front_end = 32, 2, 1, 1000, 9000, *[0] * 30, 0
    assert struct.unpack("<48I", chunks["BRCH"]) == (
        1,
        *front_end,
        1,
        9,
        0,
        0,
        strength,
        *[0] * 5,
        rms,
    )
    assert chunks["WGHT"] == model.weights.tobytes()
    assert chunks["STAT"] == model.statistics.tobytes()
    assert list(chunks_of(easy_model("csp").to_bytes())) == ["CHAN", "BRCH", "WGHT", "CLSF", "STAT"]


@pytest.fixture
def stored(monkeypatch):
    """Opens a model of format 1, byte for byte and without PyTorch."""
    monkeypatch.setitem(sys.modules, "torch", None)

    def opened(decoder):
        path = VERSION_1 / f"{decoder}.eaad"
        model = load_model(path)
        assert model.to_bytes() == path.read_bytes()
        return model

    return opened


@pytest.mark.parametrize("attended", [0, 1])
@pytest.mark.parametrize(
    "decoder", ["sr", "csp", "cca", "rgc", "stanet", "whitened", "whitened-adaptive"]
)
def test_a_model_of_format_1_opens_whole_and_decodes(stored, decoder, attended):
    trial = easy_trial(40, attended)
    assert Engine(stored(decoder), 125).process(trial.eeg, trial.envelopes)[-1].talker == attended


def test_a_music_model_of_format_1_opens_whole_decodes_and_separates(stored):
    """Its flute is noise below 1 kHz, and its drums noise above 2 kHz."""
    model, trial = stored("music"), with_audio(easy_trial(40, 0), 8000)
    assert model.instruments == ("flute", "drums")
    engine = Engine(model, 125, instruments=model.instruments, audio_fs=8000)
    assert engine.process(trial.eeg, audio=trial.audio)[-1].talker == 0

    hz = np.fft.rfftfreq(len(trial.audio), 1 / 8000)
    flute, drums = np.fft.irfft(np.fft.rfft(trial.audio.T) * [hz < 1000, hz > 2000])
    found = Mixture(flute + drums, 8000).separate(trial, model, "flute").audio()
    assert np.corrcoef(found[:, 0], flute)[0, 1] > np.corrcoef(flute + drums, flute)[0, 1] + 0.15


def test_a_saved_model_is_private(tmp_path):
    easy_model().save(tmp_path / "m.eaad")
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]


def test_every_flipped_byte_and_every_cut_is_refused():
    data = easy_model("csp").to_bytes()
    for i in range(len(data)):
        for damaged in data[:i], data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :]:
            with pytest.raises(InputError, match=r"lacks|damaged|not an edgeaad model|newer"):
                Model.from_bytes(damaged)


@pytest.mark.parametrize("decoder", ["sr", "csp"])
def test_wrong_contents_under_a_right_checksum_are_refused_or_run_safely(decoder):
    rng, trial = np.random.default_rng(0), easy_trial(2)
    data, n_refused = easy_model(decoder).to_bytes(), 0
    for _ in range(400):
        changed = np.frombuffer(data, np.uint8).copy()
        changed[rng.integers(16, min(len(data), 600), 2)] = rng.choice([0, 1, 3, 127, 128, 255], 2)
        try:
            engine = Engine(Model.from_bytes(sealed(changed)), 125, adapt=decoder == "sr")
        except InputError:
            n_refused += 1
            continue
        assert all(max(d.gains_db) <= 0 for d in engine.process(trial.eeg, trial.envelopes))
    assert 50 < n_refused < 350


def test_a_later_format_asks_for_a_later_release():
    data = easy_model().to_bytes()
    with pytest.raises(InputError, match="newer edgeaad"):
        Model.from_bytes(data[:4] + b"\2" + data[5:])


def test_weights_that_could_overflow_are_refused():
    with pytest.raises(InputError, match="cannot make the model"):
        replace(easy_model(), weights=np.full((9, 6), 32767, np.int16)).to_bytes()
