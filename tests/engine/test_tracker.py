import numpy as np
import pytest

import accuracy
from edgeaad import InputError, Tracker


def attending(talker, n, n_talkers=2, lead=0.3, seed=0):
    scores = np.random.default_rng(seed).normal(0.1, 0.2, (n, n_talkers))
    scores[:, talker] += lead
    return scores


@pytest.mark.parametrize("n_states", [3, 7, 21])
def test_belief_is_the_published_markov_chain(n_states):
    scores = attending(0, 500, lead=0.03)
    state, expected = n_states // 2, []
    for first, second in scores:
        state = np.clip(state + (1 if first >= second else -1), 0, n_states - 1)
        expected.append(state / (n_states - 1))
    p = Tracker(n_states=n_states).process(scores).p
    np.testing.assert_allclose(p, np.c_[expected, 1 - np.array(expected)], atol=2e-5)


@pytest.mark.parametrize("n_talkers", [2, 3, 4])
def test_gains_follow_a_switch_within_the_limit_and_the_slew(n_talkers):
    scores = np.vstack([attending(k, 100, n_talkers, seed=k) for k in (0, n_talkers - 1)])
    track = Tracker(n_talkers, hop=0.5, limit_db=9, slew_db_per_s=2).process(scores)
    assert (track.talker[60:100] == 0).all()
    assert (track.talker[160:] == n_talkers - 1).all()
    assert (track.gains_db.min(), track.gains_db.max()) == (-9, 0)
    assert np.abs(np.diff(track.gains_db, axis=0, prepend=0)).max() == pytest.approx(1)
    np.testing.assert_allclose(track.p.sum(axis=1), 1, atol=1e-4)


def test_gains_obey_the_law_when_steering_and_are_neutral_otherwise():
    scores = np.vstack([attending(1, 200, 3, lead=0.1), np.full((5, 3), np.nan)])
    track = Tracker(3, slew_db_per_s=100).process(scores)
    law = -12 * (track.p.max(axis=1, keepdims=True) - track.p)
    steering = track.talker >= 0
    assert steering[50:200].all()
    assert not steering[200:].any()
    np.testing.assert_allclose(track.gains_db, law * steering[:, None], atol=0.011)


def test_the_gate_is_a_fading_z_score_with_hysteresis():
    rng = np.random.default_rng(1)
    scores = rng.normal(0, 0.2, (4000, 2)) + 0.05 * np.repeat([1, 0, 1, 0], 1000)[:, None]
    total, squares, is_open, expected = 0, 0, False, []
    for evidence in scores.sum(axis=1):
        total, squares = (
            total * (1 - 1 / 120) + evidence,
            squares * (1 - 1 / 120) ** 2 + evidence**2,
        )
        is_open = total / np.sqrt(squares) >= (1.5 if is_open else 3)
        expected.append(is_open)
    assert 0.3 < np.mean(expected) < 0.7
    np.testing.assert_array_equal(Tracker().process(scores).talker >= 0, expected)


@pytest.mark.parametrize("strength", [0, 0.2, 0.6])
@pytest.mark.parametrize("n", [100, 1800])
def test_noise_does_not_steer_even_with_a_validated_model(strength, n):
    rng = np.random.default_rng(2)
    runs = [Tracker(strength=strength).process(rng.normal(0, 0.2, (n, 2))) for _ in range(200)]
    assert np.mean([run.gains_db.min(axis=1) >= -1 for run in runs]) > 0.98


def test_validation_opens_the_gate_sooner():
    runs = np.random.default_rng(3).normal(0.05, 0.2, (100, 400, 2))
    without, validated = (
        np.median([np.argmax(Tracker(strength=s).process(run).talker >= 0) for run in runs])
        for s in (0, 0.33)
    )
    assert validated < 0.9 * without


def test_a_talker_who_falls_silent_does_not_keep_the_others_down():
    later = attending(1, 60, seed=1)
    later[:, 0] = np.nan
    track = Tracker().process(np.vstack([attending(0, 60), later]))
    assert track.gains_db[59, 1] < -9
    assert (track.gains_db[90:, 1] == 0).all()


def test_blocks_of_any_length_give_the_same_track():
    scores, tracker = attending(0, 300, lead=0.05), Tracker()
    parts = [tracker.process(part).gains_db for part in np.split(scores, [0, 1, 77])]
    np.testing.assert_array_equal(np.vstack(parts), Tracker().process(scores).gains_db)


def test_the_gate_is_open_on_a_real_decoders_output(real_data):
    assert accuracy.open_share(real_data / "correlations") >= 0.85


@pytest.mark.parametrize(
    ("settings", "scores", "message"),
    [
        ({}, np.zeros(5), r"shape \(n_samples, 2\)"),
        ({}, np.full((5, 2), 40.0), "correlations"),
        ({"n_talkers": 5}, None, "2 to 4 talkers"),
        ({"hop": 0}, None, "window must be 0.1 to 600 s"),
        ({"limit_db": -3}, None, "gain limit"),
        ({"slew_db_per_s": float("nan")}, None, "slew"),
    ],
)
def test_bad_input_names_its_cause(settings, scores, message):
    with pytest.raises(InputError, match=message):
        Tracker(**settings).process(scores)
