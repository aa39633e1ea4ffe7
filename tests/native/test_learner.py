import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.binding import Isa, lib
from edgeaad.native.learner import Learner
from edgeaad.native.model import Reference
from support import float_engine


def exact_statistics(eeg, envelope, n_lags):
    x, s, n = eeg.astype(np.int64), envelope.astype(np.int64), len(eeg)
    cross = [s[: max(n - lag, 0)] @ x[lag:] for lag in range(n_lags)]
    blocks = [x[: max(n - lag, 0)].T @ x[lag:] for lag in range(n_lags)]
    return np.concatenate([[n], np.ravel(cross), np.ravel(blocks)])


def listening(rng, n, n_channels):
    """Smooth, correlated EEG with a weak, delayed copy of the envelope in it."""
    smooth = np.apply_along_axis(
        np.convolve, 0, rng.normal(size=(n, n_channels + 1)), [1, 2, 1], "same"
    )
    envelope, mixing = smooth[:, :1], rng.normal(size=(n_channels, n_channels)) + 1
    eeg = smooth[:, 1:] @ mixing + np.roll(envelope, 2) * rng.normal(size=n_channels)
    return [np.rint(128 * x / x.std()).astype(np.int16) for x in (eeg, envelope)]


def cosine(a, b):
    a, b = np.ravel(a).astype(float), np.ravel(b).astype(float)
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (3, 5, 1), (17, 7, 3), (33, 9, 2), (16, 32, 4), (128, 2, 2)]
)
@pytest.mark.parametrize("n", [1, 128, 701])
def test_full_scale_sums_are_exact_however_they_are_split(isa, shape, n):
    n_channels, n_lags, n_talkers = shape
    rng = np.random.default_rng(0)
    eeg, envelopes = (rng.choice(np.int16([-4095, 4095]), (n, k)) for k in (n_channels, n_talkers))
    eeg[:300], envelopes[:300] = -4095, 4095  # drives every sum to its peak
    learner = Learner(*shape, isa=isa)
    for part in np.split(np.arange(n), np.sort(rng.integers(0, n + 1, 5))):
        learner.add(eeg[part], envelopes[part])
    learner.label(n_talkers - 1)
    expected = exact_statistics(eeg, envelopes[:, -1], n_lags)
    np.testing.assert_array_equal(learner.statistics(), expected)


def test_segments_do_not_touch_and_fade(isa):
    eeg, envelope = listening(np.random.default_rng(1), 501, 5)
    envelopes = np.hstack([envelope, -envelope[::-1]])
    learner = Learner(5, 4, 2, isa=isa)
    learner.add(eeg[:201], envelopes[:201])
    learner.label(1)
    learner.forget(0.75)
    learner.add(eeg[201:], envelopes[201:])
    learner.label(lib.EAAD_ALL_TALKERS)
    first = exact_statistics(eeg[:201], envelopes[:201, 1], 4)
    second = np.mean([exact_statistics(eeg[201:], s, 4) for s in envelopes[201:].T], axis=0)
    np.testing.assert_allclose(learner.statistics(), 0.75 * first + second, rtol=0, atol=1.5)


@pytest.mark.parametrize("seed", range(12))
def test_solution_matches_dense_float_algebra_on_every_isa(isa, seed):
    rng = np.random.default_rng(seed)
    n_channels, n_lags = [(1, 1), (128, 5)][seed] if seed < 2 else rng.integers(2, (40, 12))
    reference = Reference(int(seed % 2))
    eeg, envelope = listening(rng, int(rng.choice([40, 1200, 9000])), n_channels)

    def solve(isa):
        learner = Learner(n_channels, n_lags, reference=reference, isa=isa)
        learner.add(eeg, envelope)
        learner.label(0)
        return learner.solve()

    weights = solve(isa)
    expected = float_engine.solve(*float_engine.moments(eeg, envelope[:, 0], n_lags, reference))
    assert cosine(weights, expected) > 0.99999
    assert np.abs(weights.astype(int)).sum() <= 2**19
    np.testing.assert_array_equal(weights, solve(Isa.PORTABLE))


@pytest.mark.parametrize("repeats", [1, 3, 10, 30, 100])
def test_short_rows_cost_no_accuracy_as_the_ridge_fades(repeats):
    eeg, envelope = listening(np.random.default_rng(4), 6000, 40)
    learner = Learner(40, 9)
    learner.add(eeg, envelope)
    learner.label(0)
    learner.restore(learner.statistics() * repeats)
    covariance, cross, n = float_engine.moments(eeg, envelope[:, 0])
    assert cosine(learner.solve(), float_engine.solve(covariance, cross, n * repeats)) > 0.99999


def test_a_month_of_one_loud_channel_and_copies_of_another_still_solves():
    eeg, envelope = listening(np.random.default_rng(2), 2000, 16)
    eeg[:, 0] *= 8
    eeg[:, 8:] = eeg[:, [1]] // 2
    learner = Learner(16, 9)
    learner.restore(exact_statistics(eeg, envelope[:, 0], 9) * 40_000)
    covariance, cross, n = float_engine.moments(eeg, envelope[:, 0])
    assert cosine(learner.solve(), float_engine.solve(covariance, cross, n * 40_000)) > 0.9999


@pytest.mark.parametrize("flat", ["eeg", "envelope", "all channels alike"])
def test_flat_signals_have_no_solution(flat):
    eeg, envelope = listening(np.random.default_rng(3), 300, 6)
    eeg = {"eeg": 0 * eeg, "all channels alike": eeg[:, [0] * 6]}.get(flat, eeg)
    learner = Learner(6, 3)
    learner.add(eeg, envelope * (flat != "envelope"))
    learner.label(0)
    with pytest.raises(InputError, match="flat or missing"):
        learner.solve()


def test_statistics_that_no_signal_has_are_refused_or_fail_a_pivot(isa):
    learner = Learner(2, 2, reference=Reference.RECORDED, isa=isa)
    with pytest.raises(InputError, match="damaged"):
        learner.restore(np.full(13, 2**62))
    indefinite = [100, 5, 6, 7, 8, *(10**6 * np.array([1, 0, 0, 1, 1, 1, 1, 1]))]
    learner.restore(np.array(indefinite))
    with pytest.raises(InputError, match="no decoder"):
        learner.solve()


def test_one_factorisation_solves_each_cross_sum_as_its_own_would(isa):
    rng, learner = np.random.default_rng(0), Learner(7, 3, isa=isa)
    eeg, envelope = listening(rng, 500, 7)
    statistics = exact_statistics(eeg, envelope[:, 0], 3)
    crosses = rng.integers(-(2**30), 2**30, (4, 21))
    learner.restore(statistics)
    for cross, weights in zip(crosses, learner.solve_each(crosses), strict=True):
        learner.restore(np.r_[statistics[0], cross, statistics[22:]])
        np.testing.assert_array_equal(weights, learner.solve().ravel())
    for impossible in (0, 2**62):
        with pytest.raises(InputError):
            learner.solve_each(np.vstack([crosses, np.full(21, impossible)]))
