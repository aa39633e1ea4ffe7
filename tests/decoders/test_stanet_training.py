from dataclasses import replace

import numpy as np
import pytest

from edgeaad import Recording, Stanet, load_model
from edgeaad.commands import main
from edgeaad.decoders.stanet import referenced, seconds_of
from edgeaad.native.model import Kind, Reference
from edgeaad.native.stanet import Network
from support.stanet_oracle import logits_and_mask, names, random_layers, random_windows

torch = pytest.importorskip("torch", reason="training STAnet takes the `stanet` extra, PyTorch")
stanet_torch = pytest.importorskip("edgeaad.decoders.stanet_torch")
CHANNELS = tuple(names(5))


def trial(seconds, n_classes=2, seed=0):
    """In direction k, electrode k is the loud one."""
    direction = np.arange(64 * seconds) * n_classes // (64 * seconds)
    eeg = np.random.default_rng(seed).normal(0, 10, (len(direction), len(CHANNELS)))
    eeg[np.arange(len(eeg)), direction] *= 4
    return Recording(eeg, 64, CHANNELS, direction=direction)


def test_the_network_that_is_trained_is_the_published_one():
    layers, windows = random_layers(7, n_classes=3), random_windows(4, 7)
    eeg = torch.from_numpy(referenced(windows, Reference.AVERAGE))
    logits = stanet_torch.forward(stanet_torch.tensors_of(layers), eeg)
    np.testing.assert_allclose(logits, [logits_and_mask(layers, w)[0] for w in windows], atol=1e-4)


@pytest.mark.parametrize("spread", [0, 0.01, 1])
def test_the_lines_left_out_of_a_step_are_nowhere_the_highest(spread):
    rng, x = np.random.default_rng(0), torch.linspace(-50, 50, 10001).double()
    for _ in range(20):
        lines = torch.tensor(rng.normal(size=(2, 10, 1)).round(1) * [[[1]], [[spread]]])
        slopes, intercepts = stanet_torch.upper_lines(*lines)
        assert len(slopes) < 10
        expected = (lines[0] * x + lines[1]).amax(0)
        np.testing.assert_allclose((slopes * x + intercepts).amax(0), expected, atol=1e-9)


def test_it_learns_three_directions_and_keeps_its_decisions_in_integers():
    decoder, unseen = Stanet(epochs=5), trial(150, n_classes=3, seed=1)
    layers = decoder.train(CHANNELS, [decoder.summarise(trial(150, n_classes=3))])
    model = decoder.model_of(CHANNELS, layers)
    assert decoder.score(model, unseen, 1).correct.mean() > 0.9
    network, windows = Network(model), seconds_of(decoder.summarise(unseen).rows)
    same = [
        network.logits_q16(w).argmax() == logits_and_mask(layers, w)[0].argmax() for w in windows
    ]
    assert np.mean(same) >= 0.99


def test_the_seed_alone_decides_the_model_and_pytorch_is_left_as_it_was():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (Stanet(epochs=1, seed=s).fit(trial(10)).model_ for s in (0, 0, 1))
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_an_electrode_that_was_dead_in_training_gets_no_gain():
    recording = trial(10)
    model = Stanet(epochs=1).fit(replace(recording, eeg=recording.eeg * [1, 1, 1, 0, 1])).model_
    assert (model.weights[: len(CHANNELS)] != 0).tolist() == [True, True, True, False, True]


def test_the_train_command_writes_a_model(tmp_path):
    trial(10).save(tmp_path / "trial.npz")
    options = ["--decoder", "stanet", "--epochs", "1", "--band", "8-30"]
    main(["train", str(tmp_path / "trial.npz"), "-o", str(tmp_path / "model.eaad"), *options])
    branch = load_model(tmp_path / "model.eaad").branch
    assert (branch.kind, branch.front_end.bands) == (Kind.STANET, ((8, 30),))


def test_a_terminal_sees_each_networks_progress(tmp_path, capsys, monkeypatch):
    for seed in range(2):
        trial(10, seed=seed).save(tmp_path / f"{seed}.npz")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    options = ["--decoder=stanet", "--epochs=1", "-o", str(tmp_path / "model.eaad")]
    assert main(["train", str(tmp_path), *options]) == 0
    shown = capsys.readouterr().err
    assert "20/25 training" in shown
    assert "20/25 validating, fold 2" in shown
