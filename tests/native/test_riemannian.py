import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.binding import Isa
from edgeaad.native.riemannian import TangentSpace


def matrix_function(function, matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


def ledoit_wolf(window):
    """From its definition, with every sample's outer product."""
    x = window.astype(float)
    plain = x.T @ x / len(x)
    target = np.eye(len(plain)) * np.trace(plain) / len(plain)
    noise = sum(np.sum((np.outer(row, row) - plain) ** 2) for row in x) / len(x) ** 2
    weight = np.clip(noise / max(np.sum((plain - target) ** 2), 1e-9), 1e-3, 1)
    return (1 - weight) * plain + weight * target


def as_features(matrix):
    return (matrix * np.where(np.eye(len(matrix)), 1, 2**0.5))[np.triu_indices(len(matrix))]


def scene(n_samples, n_channels):
    """A window whose sources span 40 dB, and the whitener of another like it."""
    rng = np.random.default_rng(n_channels)
    mixing = np.geomspace(1, 0.01, n_channels)[:, None] * rng.normal(size=(n_channels, n_channels))
    mixed = rng.normal(size=(2, n_samples, n_channels)) @ mixing
    window, other = np.rint(128 * mixed / mixed.std()).astype(np.int16)
    whitener = matrix_function(lambda values: values**-0.5, ledoit_wolf(other))
    return window, np.rint(whitener * 2**30).astype(np.int32)


@pytest.mark.parametrize("shape", [(64, 1), (7, 5), (64, 16), (128, 23), (641, 67), (64, 128)])
@pytest.mark.parametrize("whitened", [True, False])
def test_features_match_an_eigendecomposition_with_the_same_bits_everywhere(isa, shape, whitened):
    window, whitener = scene(*shape)
    if not whitened:
        whitener = np.eye(shape[1], dtype=np.int32) << 23
    w = whitener / 2**30
    expected = as_features(matrix_function(np.log2, w @ ledoit_wolf(window) @ w))
    space = TangentSpace(whitener, isa)
    space.features_q16(window[::-2])  # leaves nothing behind
    found = space.features_q16(window)
    np.testing.assert_allclose(found / 2**16, expected, atol=1e-3)
    np.testing.assert_array_equal(found, TangentSpace(whitener, Isa.PORTABLE).features_q16(window))


def test_one_source_at_full_scale_on_every_channel_has_a_logarithm(isa):
    window = np.outer(np.resize([-1, 1], 300), np.full(128, 4095)).astype(np.int16)
    found = TangentSpace(np.eye(128, dtype=np.int32) << 23, isa).features_q16(window)
    expected = as_features(matrix_function(np.log2, ledoit_wolf(window) / 128**2))
    np.testing.assert_allclose(found / 2**16, expected, atol=0.02)


def test_channels_of_zeros_are_replaced_by_what_the_reference_expects_of_them():
    window, whitener = scene(200, 9)
    bad, good = [2, 7], [0, 1, 3, 4, 5, 6, 8]
    w = whitener / 2**30
    reference = np.linalg.inv(w @ w)
    seen = reference[np.ix_(good, good)]
    spread = reference[:, good] @ np.linalg.inv(seen)
    completed = reference + spread @ (ledoit_wolf(window[:, good]) - seen) @ spread.T
    window[:, bad] = 0
    found = TangentSpace(whitener).features_q16(window) / 2**16
    expected = as_features(matrix_function(np.log2, w @ completed @ w))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_silence_or_a_whitener_of_zeros_gives_no_features():
    window, whitener = scene(64, 5)
    assert TangentSpace(whitener).features_q16(0 * window) is None
    assert TangentSpace(0 * whitener).features_q16(window) is None


def test_any_whitener_and_samples_give_the_same_bounded_answer_everywhere(isa):
    rng, n_answered = np.random.default_rng(0), 0
    for _ in range(100):
        n = rng.integers(1, 20)
        whitener = rng.integers(-(2**31), 2**31, (n, n), np.int32) >> int(rng.integers(32))
        whitener[rng.random(n) < 0.3] = whitener[0]
        space = TangentSpace(whitener, isa)
        for window in rng.integers(-(2**15), 2**15, (2, rng.integers(1, 140), n), np.int16):
            window *= rng.random(n) < 0.8
            found = space.features_q16(window)
            np.testing.assert_equal(
                found, TangentSpace(whitener, Isa.PORTABLE).features_q16(window)
            )
            assert found is None or np.abs(found).max() <= 64 << 16
            n_answered += found is not None
    assert n_answered > 50


@pytest.mark.parametrize(
    "window", [np.ones((9, 3), np.int16), np.ones((9, 4)), np.ones((0, 4), np.int16)]
)
def test_a_wrong_window_is_refused(window):
    with pytest.raises(InputError):
        TangentSpace(np.eye(4, dtype=np.int32)).features_q16(window)
