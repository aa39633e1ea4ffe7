import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.csp import SpatialFilters


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 6, 23), (2, 16, 128)])
def test_features_match_numpy_up_to_full_scale(isa, shape):
    n_bands, _, n_channels = shape
    rng = np.random.default_rng(0)
    size = min(2**19 // n_channels - 1, 32767)
    weights = rng.choice(np.int16([-size, size]), shape)
    window = rng.integers(-4095, 4096, (64, n_bands, n_channels), np.int16)
    window[:8] = 4095 * np.sign(weights[:, 0])  # drives the first filters to their peak
    outputs = np.einsum("bfc,tbc->tbf", weights.astype(float), window) / 256
    features = SpatialFilters(weights, isa).features_q16(window) / 2**16
    np.testing.assert_allclose(features, np.log2(np.mean(outputs**2, axis=0)).ravel(), atol=1e-4)


@pytest.mark.parametrize(
    "window", [np.ones((9, 1, 3), np.int16), np.ones((9, 1, 4)), np.ones((0, 1, 4), np.int16)]
)
def test_a_wrong_window_is_refused(window):
    with pytest.raises(InputError):
        SpatialFilters(np.ones((1, 2, 4), np.int16)).features_q16(window)


def test_many_windows_at_once_are_each_as_it_is_alone():
    rng = np.random.default_rng(0)
    filters = SpatialFilters(rng.integers(-999, 999, (2, 3, 5), np.int16))
    rows, starts = rng.integers(-999, 999, (100, 2, 5), np.int16), range(3, 81, 7)
    alone = [filters.features_q16(rows[start : start + 20]) for start in starts]
    np.testing.assert_array_equal(filters.windows_features_q16(rows, starts, 20), alone)
    with pytest.raises(InputError, match="inside the rows"):
        filters.windows_features_q16(rows, starts, 21)
