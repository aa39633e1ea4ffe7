"""Bad electrodes and artefacts, through the whole engine."""

from dataclasses import replace

import numpy as np
import pytest

import robustness
from edgeaad import Engine, StimulusReconstruction
from edgeaad.simulation.listener import Listener
from support.listeners import CHANNELS, easy_model, easy_trial, easy_trials

RAIL = 187_500
FAULTS = {
    "zeros": ("flat", lambda x: 0),
    "lost": ("flat", lambda x: np.nan),
    "railed": ("railed", lambda x: -RAIL),
    "noise": ("noisy", lambda x: x + np.random.default_rng(0).normal(0, 100, x.shape)),
    "wild noise": ("noisy", lambda x: np.random.default_rng(0).normal(0, 5e4, x.shape)),
}


def decide(trial, model=None, **settings):
    return Engine(model or easy_model(), trial.fs, **settings).process(trial.eeg, trial.envelopes)


def scores(decisions):
    return np.array([decision.scores for decision in decisions])


def spoil(trial, fault, columns, start, stop):
    eeg, rows = trial.eeg.copy(), slice(125 * start, 125 * stop)
    eeg[rows, columns] = FAULTS[fault][1](eeg[rows, columns])
    return replace(trial, eeg=eeg)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fixed_model_does_without_a_bad_channel_and_takes_it_back(fault):
    trial = easy_trial(60)
    decisions = decide(spoil(trial, fault, 1, 20, 40))
    assert not any(decision.bad_channels for decision in decisions[:20] + decisions[46:])
    assert all(decision.bad_channels == {"Cz": FAULTS[fault][0]} for decision in decisions[23:40])

    others = [name for name in CHANNELS if name != "Cz"]
    without = StimulusReconstruction().fit([t.pick(others) for t in easy_trials()]).model_
    expected = decide(trial.pick(others), without)
    np.testing.assert_allclose(scores(decisions[24:40]), scores(expected[24:40]), atol=0.02)
    np.testing.assert_allclose(scores(decisions[47:]), scores(decide(trial)[47:]), atol=0.02)


@pytest.mark.parametrize("fault", ["zeros", "railed", "wild noise"])
def test_a_channel_that_was_bad_in_training_gets_no_weight(fault):
    trials = [spoil(trial, fault, 4, 0, 30) for trial in easy_trials()]
    assert [
        bool(column.any())
        for column in StimulusReconstruction().fit(trials).model_.weights.reshape(9, 6).T
    ] == [True] * 4 + [fault == "wild noise", True]
    assert decide(easy_trial(40, 1), StimulusReconstruction().fit(trials).model_)[-1].talker == 1


@pytest.mark.parametrize("column", [0, 2, 3])
@pytest.mark.parametrize("attended", [0, 1])
def test_a_direction_model_does_without_a_bad_channel(column, attended):
    decisions = decide(spoil(easy_trial(60, attended), "railed", column, 20, 60), easy_model("csp"))
    assert decisions[-1].bad_channels == {CHANNELS[column]: "railed"}
    assert np.mean([decision.direction == attended for decision in decisions[23:]]) > 0.8


@pytest.mark.parametrize("fault", FAULTS)
def test_with_every_electrode_off_the_gains_are_neutral(fault):
    trial = spoil(easy_trial(130), fault, slice(None), 40, 100)
    if fault == "noise":  # of the size that a loose electrode picks up
        trial.eeg[125 * 40 : 125 * 100] += np.random.default_rng(1).normal(0, 300, (125 * 60, 6))
    decisions = decide(trial)
    assert {(d.status, *d.gains_db) for d in decisions[42:100]} == {("bad-eeg", 0, 0)}
    assert decisions[-1].talker == 0


@pytest.mark.parametrize("columns", [1, slice(None)], ids=["one", "all"])
@pytest.mark.parametrize("rail", [RAIL, -RAIL])
def test_a_drift_to_the_rail_and_back_is_flagged_and_survived(columns, rail):
    trial = easy_trial(120)
    ramp = np.interp(
        np.arange(len(trial.eeg)) / 125, [20, 50, 60, 90], [0, 1.5 * rail, 1.5 * rail, 0]
    )
    trial.eeg.T[columns] = np.clip(trial.eeg.T[columns] + ramp, -RAIL, RAIL)
    decisions = decide(trial, adapt=True)
    assert decisions[55].bad_channels == dict.fromkeys(np.ravel(CHANNELS[columns]), "railed")
    assert {decision.talker for decision in decisions} <= {None, 0}
    assert (decisions[-1].talker, decisions[-1].bad_channels) == (0, {})


@pytest.mark.parametrize(
    "columns", [2, slice(None)], ids=["one electrode pops", "the jaw clenches"]
)
def test_short_artefacts_reach_neither_the_evidence_nor_the_learning(columns):
    clean, spoilt = easy_trial(125), easy_trial(125)
    rng = np.random.default_rng(0)
    for second in range(10, 120, 10):
        burst = spoilt.eeg[125 * second : 125 * second + 60, columns]
        burst += rng.normal(0, 5000, burst.shape)
    engines = [Engine(None, 125, n_channels=6) for _ in range(2)]
    expected, decisions = (
        e.process(t.eeg, t.envelopes) for e, t in zip(engines, (clean, spoilt), strict=True)
    )
    assert {d.status for d in decisions[70:120:10]} == {"bad-eeg"}
    assert not any(decision.bad_channels for decision in decisions)
    weights = [engine.model.weights.ravel() for engine in engines]
    assert np.corrcoef(weights)[0, 1] > 0.9
    assert decisions[-1].talker == expected[-1].talker == 0


@pytest.mark.parametrize("preset", ["scalp", "ceegrid"])
def test_blinks_alpha_and_hum_condemn_no_electrode(preset):
    for seed in range(3):
        trial = Listener(seed, preset).trial(300)
        decisions = Engine(None, 125, n_channels=16).process(trial.eeg, trial.envelopes)
        assert not any(decision.bad_channels for decision in decisions)
        assert np.mean([decision.status == "bad-eeg" for decision in decisions]) < 0.01


def test_electrodes_put_on_after_the_start_are_accepted():
    trial = easy_trial(150)
    trial.eeg[: 125 * 30] *= 0.02
    assert decide(trial)[-1].talker == 0


def test_half_the_electrodes_failing_costs_no_more_than_never_having_had_them():
    cases = [(fault, 8) for fault in robustness.FAULTS]
    results = [list(robustness.disconnection(seed, cases, 16, 10, 10)) for seed in range(3)]
    _, fixed, spared, seconds = np.reshape(results, (-1, 4)).T
    assert np.mean(fixed) == pytest.approx(np.mean(spared), abs=0.02)
    assert seconds.max() < 10


def test_the_gains_return_to_neutral_when_the_eeg_stops_following():
    assert np.nanmedian([robustness.seconds_to_neutral(seed, True, 5) for seed in range(5)]) <= 180


def test_hours_on_end_neither_drift_nor_fill_up():
    accuracy, steering, fullness, _ = np.transpose(list(robustness.soak(2)))
    assert accuracy[1] > max(accuracy[0] - 0.05, 0.6)
    assert steering[1] > 0.9
    assert fullness[1] < 2 * fullness[0] < 1e-4
