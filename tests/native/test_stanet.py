from dataclasses import replace

import numpy as np
import pytest

from edgeaad import InputError, Model, Stanet
from edgeaad.native.binding import ONE_Q16, Isa
from edgeaad.native.model import FrontEnd
from edgeaad.native.stanet import Layer, Network, layer_shapes
from support.stanet_oracle import logits_and_mask, names, random_layers, random_windows


def random_model(n_channels, n_classes=2):
    return Stanet().model_of(names(n_channels), random_layers(n_channels, n_classes))


def test_it_has_the_published_number_of_parameters():
    assert len(random_model(64).weights) == 3801


@pytest.mark.parametrize(("n_channels", "n_classes"), [(1, 2), (3, 8), (16, 2), (67, 3), (128, 2)])
def test_logits_and_attention_follow_the_float_network(isa, n_channels, n_classes):
    layers = random_layers(n_channels, n_classes)
    network = Network(Stanet().model_of(names(n_channels), layers), isa)
    windows = random_windows(6, n_channels)
    windows[0], windows[1, :, ::3] = 0, 0  # every channel bad, and some
    for window in windows:
        logits, mask = logits_and_mask(layers, window)
        np.testing.assert_allclose(network.logits_q16(window) / ONE_Q16, logits, atol=0.02)
        attention = network.attention_q16(window) / ONE_Q16
        np.testing.assert_allclose(attention, np.abs(mask).mean(axis=0), atol=0.003)


@pytest.mark.parametrize("n_channels", [16, 64])
def test_decisions_equal_the_float_ones_even_astride_the_boundary(n_channels):
    layers, windows = random_layers(n_channels), random_windows(400, n_channels)
    logits = np.array([logits_and_mask(layers, window)[0] for window in windows])
    centre = logits.mean(axis=0)
    layers["output"] = Layer(layers["output"].weights, layers["output"].biases - centre)
    network = Network(Stanet().model_of(names(n_channels), layers))
    decisions = np.array([network.logits_q16(window).argmax() for window in windows])
    assert 0.4 < decisions.mean() < 0.6
    assert np.mean(decisions == (logits - centre).argmax(axis=1)) >= 0.99


def test_filters_that_add_up_all_channels_see_little_of_the_averages_rounding(isa):
    layers = random_layers(64)
    layers["excite"] = Layer(0 * layers["excite"].weights, np.ones(64))
    layers["filters"] = Layer(np.full((5, 5, 64), 0.1), np.zeros(5))
    layers["norm"] = Layer(np.full((64, 1, 1), 1 / 128), np.zeros(64))
    network, windows = Network(Stanet().model_of(names(64), layers), isa), random_windows(20, 64)
    errors = [network.logits_q16(w) / ONE_Q16 - logits_and_mask(layers, w)[0] for w in windows]
    assert np.sqrt(np.mean(np.square(errors))) < 0.005  # 0.012 with whole counts


def extreme_model(n_channels, rng):
    """Every sum of weights at its limit, with any biases and shifts."""
    arrays = []
    for n_outputs, n_taps, n_inputs in layer_shapes(n_channels, 2).values():
        size, signs = min(65535 // (n_taps * n_inputs), 32767), rng.choice([-1, 1], 2)
        arrays += [size * rng.choice(signs, n_outputs * n_taps * n_inputs)]
        arrays += [rng.choice([-32768, 0, 0, 32767], n_outputs)]
    weights, shifts = np.concatenate(arrays).astype(np.int16), rng.choice([1, 12, 15, 15], 9)
    return replace(random_model(n_channels), weights=weights, classifier=shifts.astype(np.int32))


def test_every_isa_gives_the_same_bits_for_any_model_and_input(isa):
    rng = np.random.default_rng(0)
    for n_channels in [2, 5, 16] * 8:
        full_scale = rng.choice(np.int16([-32768, 32767]), (64, n_channels))
        for model in extreme_model(n_channels, rng), random_model(n_channels):
            network, reference = Network(model, isa), Network(model, Isa.PORTABLE)
            for window in full_scale, random_windows(1, n_channels)[0]:
                for method in Network.logits_q16, Network.attention_q16:
                    assert method(network, window).tolist() == method(reference, window).tolist()


def test_models_that_could_overflow_or_are_at_another_rate_are_refused():
    model = random_model(8)
    for damaged in (
        replace(model, weights=np.full_like(model.weights, 410)),  # 160 of them pass 65535
        replace(model, classifier=np.zeros_like(model.classifier)),
        replace(model, classifier=np.full_like(model.classifier, 16)),
        replace(model, classifier=None),
        replace(model, branch=replace(model.branch, front_end=FrontEnd(32, 2, ((1, 9),)))),
        Model.blank(model.channels),
    ):
        with pytest.raises(InputError):
            Network(damaged)
    Network(replace(model, weights=np.full_like(model.weights, 409)))


@pytest.mark.parametrize(("weight", "bias"), [(1e5, 0), (0, 40), (np.nan, 0), (0, np.nan)])
def test_layers_that_do_not_fit_are_refused(weight, bias):
    layers = random_layers(4) | {"values": Layer(np.full((5, 1, 5), weight), np.full(5, bias))}
    with pytest.raises(InputError, match="values layer"):
        Stanet().model_of(names(4), layers)


@pytest.mark.parametrize("window", [np.zeros((63, 4), np.int16), np.zeros((64, 4))])
def test_a_window_of_another_shape_or_type_is_refused(window):
    with pytest.raises(InputError, match="int16 of shape"):
        Network(random_model(4)).logits_q16(window)
