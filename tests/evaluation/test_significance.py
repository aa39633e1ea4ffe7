import numpy as np
from scipy.stats import permutation_test

from edgeaad.evaluation.significance import FEWEST_TRIALS, LEVEL, trials_beat_chance


def test_the_verdict_is_that_of_the_exact_test():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(40):
        leads = rng.normal(0.06, 0.1, 10)
        exact = permutation_test(
            (leads,), np.mean, permutation_type="samples", alternative="greater"
        ).pvalue
        if abs(exact - LEVEL) > 0.005:
            verdicts.append(trials_beat_chance(0.5 + leads, 0.5))
            assert verdicts[-1] == (exact < LEVEL)
    assert 5 < sum(verdicts) < len(verdicts) - 5


def test_too_few_trials_prove_nothing():
    assert trials_beat_chance([1] * FEWEST_TRIALS, 0.5)
    assert not trials_beat_chance([1] * (FEWEST_TRIALS - 1), 0.5)
    assert not trials_beat_chance([0.5] * 12, 0.5)
