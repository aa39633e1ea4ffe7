import numpy as np
import pytest

from edgeaad.evaluation.following import following

NEUTRAL, FIRST, SECOND = [0, 0], [0, -6], [-6, 0]


def test_a_switch_is_followed_once_the_new_talker_stays_favoured():
    attended = np.repeat([0, 1, 0], [20, 50, 30])
    gains = np.repeat([NEUTRAL, FIRST, SECOND, FIRST, SECOND], [5, 25, 9, 1, 60], axis=0)
    result = following(attended, gains, hop=1)
    assert result.switch_delays == [20, None]
    assert (result.favoured, result.misled, result.neutral) == pytest.approx((0.54, 0.41, 0.05))
    assert following(attended, gains, hop=2).switch_delays == [20, None]


def test_the_attended_talker_must_be_louder_than_every_other():
    gains = np.array([[0, -3, -3], [0, 0, -3], [-1, 0, -3], [-1, -3, 0]])
    result = following(np.zeros(4, int), gains, hop=1)
    assert (result.favoured, result.neutral, result.misled) == (0.25, 0.25, 0.5)
    assert result.switch_delays == []
