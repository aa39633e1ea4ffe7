"""STAnet in the engine, and all else that needs no PyTorch."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_expit, softmax

from edgeaad import Engine, InputError, Model, Recording, Stanet
from edgeaad.commands import main
from edgeaad.decoders.stanet import referenced
from edgeaad.native.model import Reference
from edgeaad.native.stanet import Layer
from support.listeners import CHANNELS, easy_trial
from support.stanet_oracle import logits_and_mask, random_layers

LAYERS = random_layers(len(CHANNELS), n_classes=3)
MODEL = Stanet().model_of(CHANNELS, LAYERS)


def noise(seconds, fs=64):
    eeg = np.random.default_rng(0).normal(0, 20, (seconds * fs, len(CHANNELS)))
    return Recording(eeg, fs, CHANNELS, direction=np.zeros(len(eeg), int))


@pytest.mark.parametrize(
    ("hop", "looks"),
    [(1, {0: 64}), (0.25, {0: 16}), (3, {128: 64, 64: 64, 0: 64}), (1.5, {32: 64, 0: 32})],
)
def test_a_window_averages_its_seconds(hop, looks):
    """`looks` has how many rows before the window's end each second ends, and its weight."""
    recording = noise(12)
    rows = Stanet().summarise(recording).rows[:, 0]
    decisions = [d for d in Engine(MODEL, 64, hop=hop).process(recording.eeg) if d.t > 8]
    assert len(decisions) > 1
    for decision in decisions:
        ends = [round(64 * decision.t) - before for before in looks]
        logits = [logits_and_mask(LAYERS, rows[end - 64 : end])[0] for end in ends]
        expected = softmax(np.average(log_expit(logits), axis=0, weights=list(looks.values())))
        np.testing.assert_allclose(decision.p_direction, expected, atol=0.003)


def test_decisions_are_the_same_on_every_isa_and_block_split(isa):
    eeg = noise(8, fs=125).eeg
    eeg[500:540] = np.nan
    whole = Engine(MODEL, 125, hop=0.7).process(eeg)
    engine = Engine(MODEL, 125, hop=0.7, isa=isa)
    assert [d for block in np.split(eeg, [1, 2, 99, 520]) for d in engine.process(block)] == whole
    assert any(decision.p_direction for decision in whole)


def test_a_short_hop_waits_for_half_a_second_of_usable_eeg():
    recording = noise(4)
    first_usable = np.argmax(Stanet().summarise(recording).labels == 0)
    decisions = Engine(MODEL, 64, hop=0.125).process(recording.eeg)
    first_scored = next(d for d in decisions if d.direction is not None)
    assert 32 <= 64 * first_scored.t - first_usable < 40


@pytest.mark.parametrize(("n_flat", "status"), [(1, "ok"), (2, "no-evidence")])
def test_it_stops_steering_once_over_a_quarter_of_the_electrodes_are_bad(n_flat, status):
    certain = Layer(LAYERS["output"].weights, np.array([9.0, -9, -9]))
    eeg = noise(90).eeg
    eeg[60 * 64 :, :n_flat] = 0
    decisions = Engine(Stanet().model_of(CHANNELS, LAYERS | {"output": certain}), 64).process(eeg)
    assert (decisions[58].status, decisions[-1].status) == ("ok", status)
    assert decisions[-1].direction == 0


def test_training_references_the_eeg_as_the_engine_does():
    windows = np.int16([[[1, 0, 2, 6], [0, 0, 3, 9]], [[0] * 4] * 2])
    expected = [[[-2, 0, -1, 3], [-4, 0, -1, 5]], [[0] * 4] * 2]
    assert referenced(windows, Reference.AVERAGE).tolist() == expected
    assert referenced(windows, Reference.RECORDED).tolist() == windows.tolist()


def test_electrode_weights_are_the_mask_in_the_models_order_and_need_no_labels():
    constant = Layer(0 * LAYERS["excite"].weights, np.array([0, 0.5, 3, -20, 1, 2]))
    model = Stanet().model_of(CHANNELS, LAYERS | {"excite": constant})
    recording = replace(noise(5), direction=None).pick(CHANNELS[::-1])
    assert Stanet.electrode_weights(model, recording).tolist() == [0, 0.5, 3, 1, 1, 2]
    with pytest.raises(InputError, match="no whole second"):
        Stanet.electrode_weights(model, noise(1))


def test_info_ranks_the_electrodes_by_attention(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    constant = Layer(0 * LAYERS["excite"].weights, np.array([0, 0.5, 3, 1.5, 1, 2]))
    Stanet().model_of(CHANNELS, LAYERS | {"excite": constant}).save("stanet.eaad")
    Model.blank(CHANNELS).save("other.eaad")
    noise(5).save("trial.npz")
    assert main(["info", "stanet.eaad", "--attention", "trial.npz", "--json"]) == 0
    ranked = json.loads(capsys.readouterr().out)["attention"]
    assert list(ranked) == [CHANNELS[i] for i in (2, 5, 3, 4, 1, 0)]
    assert list(ranked.values()) == [3, 2, 1.5, 1, 0.5, 0]
    assert main(["info", "other.eaad", "--attention", "trial.npz"]) == 2
    assert "only a stanet model" in capsys.readouterr().err


def test_a_saved_model_replays_without_pytorch(cli, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    MODEL.save(tmp_path / "model.eaad")
    recording = noise(5)
    recording.save(tmp_path / "trial.npz")
    result = cli("replay", "trial.npz", "--model", "model.eaad", "--json")
    assert result.returncode == 0, result.stderr
    expected = Engine(MODEL, 64).process(recording.eeg)[-1].p_direction
    assert json.loads(result.stdout.splitlines()[-1])["p_direction"] == expected


def test_training_without_pytorch_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install '\.\[stanet\]'"):
        Stanet().fit([easy_trial(5, 0), easy_trial(5, 1)])


@pytest.mark.parametrize(
    ("direction", "message"),
    [
        (None, "no `direction` labels"),
        ([-1] * 10, "with direction 0"),
        ([0] * 10, "with direction 1"),
        ([0] * 5 + [2] * 5, "with direction 1"),
        ([8] * 10, "at most 8"),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(direction, message):
    with pytest.raises(InputError, match=message):
        Stanet().fit(replace(noise(10), direction=direction and np.repeat(direction, 64)))


@pytest.mark.parametrize("setting", [{"epochs": 0}, {"threads": 0}, {"seed": -1}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match="at least"):
        Stanet(**setting)
