import numpy as np
import pytest
from scipy import stats

from edgeaad.significance import (
    CROSS_VALIDATED_LEVEL,
    FEWEST_TRIALS,
    LEVEL,
    interval_over_listeners,
    interval_over_runs,
    threshold_of_guesses,
    threshold_of_runs,
)


def beats_chance(accuracies):
    leads = (np.asarray(accuracies) - 0.5) / len(accuracies)
    return np.mean(accuracies) > threshold_of_runs(0.5, leads)


def test_the_verdict_on_runs_is_that_of_the_exact_test():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        leads = rng.normal(0.11, 0.1, 10)
        exact = stats.permutation_test(
            (leads,), np.mean, permutation_type="samples", alternative="greater"
        ).pvalue
        verdicts.append(beats_chance(0.5 + leads))
        assert verdicts[-1] == (exact < CROSS_VALIDATED_LEVEL)
    assert 5 < sum(verdicts) < len(verdicts) - 5


def test_trials_that_train_each_other_pass_by_chance_1_time_in_40():
    """A nearest-mean classifier of noise, leaving one trial out."""
    rng, labels, passes = np.random.default_rng(0), np.resize([1, -1], 20), []
    for _ in range(400):
        signed = rng.normal(size=(20, 30)) * labels[:, None]
        margins = np.sum(signed * (signed.sum(axis=0) - signed), axis=1)
        passes.append(beats_chance(stats.norm.cdf(margins / 50)))
    assert np.mean(passes) < 1.5 * LEVEL


def test_too_few_trials_prove_nothing():
    assert beats_chance([1] * FEWEST_TRIALS)
    assert not beats_chance([1] * (FEWEST_TRIALS - 1))
    assert not beats_chance([0.5] * 12)


@pytest.mark.parametrize("chance", [1 / 2, 1 / 3, 1 / 4])
@pytest.mark.parametrize("n", [1, 7, 100, 50_000])
def test_the_threshold_of_guesses_is_the_binomial_quantile(chance, n):
    assert threshold_of_guesses(chance, n) == stats.binom.ppf(1 - LEVEL, n, chance) / n


@pytest.mark.parametrize("n", [2, 9, 200])
def test_the_interval_over_listeners_is_students(n):
    accuracies = np.random.default_rng(n).normal(0.6, 0.01, n)
    expected = stats.ttest_1samp(accuracies, 0).confidence_interval()
    assert interval_over_listeners(accuracies) == pytest.approx(tuple(expected), abs=1e-5)


@pytest.mark.parametrize("concentration", [2, 1e6], ids=["in runs", "independent"])
def test_the_interval_over_runs_covers_the_truth(concentration):
    rng, counted = np.random.default_rng(0), np.full(10, 60.0)
    shares = rng.beta(0.7 * concentration, 0.3 * concentration, (500, 10))
    low, high = np.transpose([interval_over_runs(c, counted) for c in rng.binomial(60, shares)])
    assert 0.93 < np.mean((low < 0.7) & (high > 0.7)) < 0.995
