from dataclasses import astuple

import numpy as np
import pytest

from edgeaad.evaluation.switching import compare_followers, mean_over, moving_mean, switch_test


def clear(n):
    return np.tile([0.3, 0.0], (n, 1))


@pytest.mark.parametrize("hop", [1, 0.5])
def test_a_follower_that_lags_is_late_by_its_lag(hop):
    def late(scores, hop):
        talkers = np.roll(scores.argmax(axis=1), round(9 / hop))
        return talkers, -12 * (1 - np.eye(2)[talkers])

    found = switch_test(clear(1000), late, hop, every=90)
    assert astuple(found) == pytest.approx((9 + hop, 1, 0, 12 * (81 - 9) / 90))


def test_no_choice_counts_half_and_a_miss_the_whole_stretch():
    def undecided(scores, hop):
        return np.full(len(scores), -1), np.zeros_like(scores)

    assert astuple(switch_test(clear(400), undecided)) == (180, 0.5, 0, 0)
    assert switch_test(clear(359), undecided) is None


def test_each_lapse_in_the_second_half_is_a_false_switch():
    def lapsing(scores, hop):
        lapse = np.isin(np.arange(len(scores)) % 120, [30, 80, 81, 100])
        return scores.argmax(axis=1) ^ lapse, np.zeros_like(scores)

    assert astuple(switch_test(clear(600), lapsing, every=120)) == pytest.approx((1, 0.95, 2, 0))


def test_the_moving_mean_turns_after_half_its_length_within_the_slew():
    talkers, gains_db = moving_mean(np.repeat([[0.25, 0], [0, 0.25]], 60, axis=0), 1)
    assert talkers.tolist() == [0] * 80 + [1] * 40
    assert gains_db[79:83].tolist() == [[0, -12], [-6, -6], [-12, 0], [-12, 0]]


def test_real_scores_give_the_figures_of_another_implementation(real_data):
    scores = [np.load(path)["window_1s"] for path in (real_data / "correlations").glob("*.npz")]
    found = mean_over(compare_followers(one, 1, 180) for one in scores)
    assert astuple(found["moving-mean"])[:3] == pytest.approx((25.1, 0.858, 1.01), rel=0.01)
    assert astuple(found["markov-chain"])[:3] == pytest.approx((39.6, 0.857, 1.04), rel=0.03)
