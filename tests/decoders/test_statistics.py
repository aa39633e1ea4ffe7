import numpy as np
import pytest

from edgeaad.decoders.statistics import cross_sums


@pytest.mark.parametrize(("n_sound", "n_later"), [(0, 0), (3, 3), (50, 90), (5000, 5000)])
@pytest.mark.parametrize("n_lags", [1, 9])
def test_cross_sums_are_exact_at_every_lag(n_sound, n_later, n_lags):
    rng = np.random.default_rng(n_sound)
    sound, later = (rng.integers(-4095, 4096, shape) for shape in [(n_sound, 3), (n_later, 5)])
    padded = np.pad(later, [(0, n_lags), (0, 0)])
    expected = np.stack([sound.T @ padded[lag:][:n_sound] for lag in range(n_lags)], axis=1)
    np.testing.assert_array_equal(cross_sums(np.int16(sound), np.int16(later), n_lags), expected)
