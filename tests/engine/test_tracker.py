from functools import partial

import numpy as np
import pytest
from scipy import linalg

import accuracy
import following
from edgeaad import InputError, Tracker
from edgeaad.evaluation.switching import switch_test, tracked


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
    assert -9 <= track.gains_db.min() < -8.8
    assert track.gains_db.max() == 0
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


def test_the_gate_is_a_fading_z_score_with_hysteresis_that_a_lapse_resets():
    rng, keep = np.random.default_rng(1), 1 - 1 / 120
    strengths = np.repeat([0.04, 0, 0.12, 0], 1000)
    scores = rng.normal(0, 0.2, (4000, 2)) + strengths[:, None]
    total = squares = weight = count = lapse = n_lapses = 0
    is_open, expected = False, []
    for evidence in scores.sum(axis=1):
        total, weight = total * keep + evidence, weight * keep + 1
        squares, count = squares * keep**2 + evidence**2, count * keep**2 + 1
        mean = total / weight
        lapse = is_open * max(lapse + mean * (mean / 2 - evidence) * count / squares, 0)
        if lapse > 7:
            total, n_lapses = 0, n_lapses + 1
        is_open = total / np.sqrt(squares) >= (1.5 if is_open else 3)
        expected.append(is_open)
    assert n_lapses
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


def transitions(n_talkers, hop, dwell):
    """Of a chain in continuous time that leaves each talker at the rate 1 / dwell."""
    rates = (1 - n_talkers * np.eye(n_talkers)) / (n_talkers - 1) / dwell
    return linalg.expm(rates * hop)


def moderate_log_likelihoods(n, n_talkers):
    """None far enough from the rest to be clipped. Attention moves on every 40 windows."""
    scores = np.random.default_rng(4).uniform(-0.5, 0.5, (n, n_talkers)) - 70
    scores[np.arange(n), np.arange(n) // 40 % n_talkers] += 0.6
    scores[100:110] = np.nan
    return scores


@pytest.mark.parametrize(("n_talkers", "hop", "dwell"), [(2, 1, 95), (3, 0.5, 20), (4, 2, 300)])
def test_belief_is_a_hidden_markov_filter_with_a_lead_for_the_leader(n_talkers, hop, dwell):
    scores = moderate_log_likelihoods(400, n_talkers)
    track = Tracker(n_talkers, hop, dwell=dwell, log_likelihoods=True).process(scores)
    belief, moves = np.ones(n_talkers), transitions(n_talkers, hop, dwell)
    leader, since, n_led = 0, -np.inf, 0
    for i, row in enumerate(np.nan_to_num(scores)):
        belief = belief @ moves * np.exp(row - row.max())
        belief /= belief.sum()
        leads = i and min(track.talker[i - 1 : i + 1]) >= 0
        if track.p[i].argmax() != leader:
            leader, since = track.p[i].argmax(), track.t[i] if leads else -np.inf
        expected = belief.copy()
        if leads:
            expected[leader] *= np.exp(0.25 + 1.75 * max(1 - (track.t[i] - since) / 20, 0))
            n_led += 1
        np.testing.assert_allclose(track.p[i], expected / expected.sum(), atol=5e-4)
    assert n_led > 200


@pytest.mark.parametrize("window", [[-10, 0, -30], [-1, 0, -900, -900], [-5, 0, -5, -np.inf]])
def test_a_hopeless_talker_does_not_put_the_others_level(window):
    tracker = Tracker(len(window), log_likelihoods=True)
    for track in tracker.process([window] * 60), tracker.smooth([window] * 60):
        assert track.talker[-1] == 1
        assert track.gains_db[-1, 0] < -11


@pytest.mark.parametrize("n_talkers", [2, 3])
def test_the_smoother_is_forward_backward(n_talkers):
    scores, moves = moderate_log_likelihoods(300, n_talkers), transitions(n_talkers, 1, 40)
    seen = np.exp(np.nan_to_num(scores + 70))
    forward, backward = [np.ones(n_talkers)], [np.ones(n_talkers)]
    for early, late in zip(seen, seen[::-1], strict=True):
        forward.append(forward[-1] @ moves * early)
        backward.append(moves @ (backward[-1] * late))
    expected = np.array(forward[1:]) * backward[-2::-1]
    track = Tracker(n_talkers, dwell=40, log_likelihoods=True).smooth(scores)
    np.testing.assert_allclose(track.p, expected / expected.sum(axis=1, keepdims=True), atol=5e-4)
    np.testing.assert_array_equal(track.talker, track.p.argmax(axis=1))


def switching(n, lead=0.08, seed=0):
    attended = np.arange(n) // 150 % 2
    noise = np.random.default_rng(seed).normal(0.035, 0.28, (n, 2))
    return np.clip(noise + lead * np.eye(2)[attended], -1, 1), attended


def test_smoothing_labels_better_than_following_and_labels_no_noise():
    scores, attended = switching(6000)
    causal, smoothed = Tracker().process(scores).talker, Tracker().smooth(scores).talker
    assert np.mean(smoothed == attended) > np.mean(causal[600:] == attended[600:]) + 0.05
    assert (Tracker().smooth(switching(6000, lead=-0.07)[0]).talker == -1).all()


@pytest.mark.parametrize("scale", [0.01, 0.3])
def test_it_calibrates_itself_to_the_scale_of_the_scores(scale):
    scores, _ = switching(2000)
    scaled, plain = (Tracker().process(scores * s).talker for s in (scale, 1))
    assert np.mean(scaled == plain) > 0.99


def test_talkers_who_score_alike_stay_about_as_loud():
    scores = np.random.default_rng(5).normal(0.3, 0.1, (300, 1)).repeat(2, axis=1)
    track = Tracker().process(scores)
    assert (track.talker[20:] >= 0).all()
    assert track.gains_db.min() > -1.6


def test_a_very_weak_listener_is_seldom_turned_far_the_wrong_way():
    attended = np.arange(50000) // 180 % 2
    noise = np.random.default_rng(0).normal(0.01, 0.28, (len(attended), 2))
    gains_db = Tracker(strength=0.11).process(noise + 0.025 * np.eye(2)[attended]).gains_db
    lead_db = (1 - 2 * attended) * (gains_db[:, 0] - gains_db[:, 1])
    assert lead_db.mean() > 0.5
    assert np.mean(lead_db < -6) < 0.12


def test_outliers_do_not_move_it():
    scores = attending(0, 600, lead=0.2) / 20
    scores[200::50] = -1, 1
    assert (Tracker().process(scores).p[200:, 0] > 0.5).all()


def test_a_longer_dwell_is_steadier_and_slower():
    rivals = switching(150 * 40, seed=1)[0].reshape(-1, 150, 2)[::2].reshape(-1, 2)
    quick, steady = (switch_test(rivals, partial(tracked, dwell=dwell)) for dwell in (30, 300))
    assert quick.delay < 0.7 * steady.delay
    assert quick.false_per_minute > 2 * steady.false_per_minute


def test_the_chosen_talker_is_never_turned_down_for_another():
    track = Tracker(slew_db_per_s=100).process(switching(3000)[0])
    steering = np.flatnonzero(track.talker >= 0)
    assert len(steering) > 2000
    assert (track.gains_db[steering, track.talker[steering]] == 0).all()


def test_it_follows_real_scores_in_half_the_time_of_the_chain(real_data):
    found = following.switch_figures(real_data / "correlations")["default"]
    assert found.delay <= 19.5
    assert found.steady >= 0.85
    assert found.false_per_minute <= 0.6


def test_the_gate_is_open_on_a_real_decoders_output(real_data):
    assert accuracy.open_share(real_data / "correlations") >= 0.85


@pytest.mark.parametrize(
    ("settings", "scores", "message"),
    [
        ({}, np.zeros(5), r"shape \(n_samples, 2\)"),
        ({}, np.full((5, 2), 40.0), "correlations"),
        ({"n_talkers": 5}, None, "2 to 4 talkers"),
        ({"hop": 0}, None, "window must be 0.1 to 600 s"),
        ({"dwell": 0.1}, None, "dwell must be 2 to 3600 s"),
        ({"dwell": 30, "n_states": 5}, None, "dwell is the bayes"),
        ({"method": "viterbi"}, None, "'bayes' or 'markov'"),
        ({"log_likelihoods": True}, [[np.inf, 0]], "finite"),
        ({"limit_db": -3}, None, "gain limit"),
        ({"slew_db_per_s": float("nan")}, None, "slew"),
    ],
)
def test_bad_input_names_its_cause(settings, scores, message):
    with pytest.raises(InputError, match=message):
        Tracker(**settings).process(scores)
