import json

import numpy as np
import pytest
from scipy import stats

import accuracy
from edgeaad import Engine, InputError, load_model, mesd
from edgeaad.evaluation.prediction import RunningAccuracy, estimate_accuracy, predict_curve
from edgeaad.simulation.listener import Listener
from support.listeners import easy_model


def correlations(n, lead, spread=0.05, seed=0):
    return np.random.default_rng(seed).normal([0.03 + lead, 0.03], spread, (n, 2))


@pytest.mark.parametrize("lead", [0.05, 0.1, 0.2])
def test_accuracy_is_found_whichever_way_round_the_talkers_are(lead):
    scores = correlations(2000, lead)
    expected = np.mean(scores[:, 0] > scores[:, 1])
    found = estimate_accuracy(np.random.default_rng(1).permuted(scores, axis=1))
    assert found.accuracy == pytest.approx(expected, abs=0.03)
    assert found.low < found.accuracy < found.high < found.low + 0.1


def test_the_interval_is_scipys():
    scores = correlations(80, 0.1)
    point = lambda rows: estimate_point(scores[rows])  # noqa: E731
    expected = stats.bootstrap([np.arange(80)], point, n_resamples=2000, rng=0, vectorized=False)
    found = estimate_accuracy(scores)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.02)


def estimate_point(pairs):
    """By the folded normal's own mean."""
    grid = np.linspace(0, 5, 500)
    ratio = np.abs(np.diff(pairs)).mean() / pairs.sum(axis=1).std(ddof=1)
    means = 2 * stats.norm.pdf(grid) + grid * (2 * stats.norm.cdf(grid) - 1)
    return stats.norm.cdf(np.interp(ratio, means, grid))


def test_scores_that_differ_less_than_noise_does_are_at_chance():
    scores = correlations(100, 0)
    assert estimate_accuracy(scores + scores.sum(axis=1, keepdims=True)).accuracy == 0.5


def test_the_curve_of_simulated_signals_is_predicted_from_one_window():
    rng = np.random.default_rng(0)
    heard = rng.normal(size=(32 * 12000, 2))
    estimate = heard @ [0.08, 0.02] + rng.normal(size=len(heard))

    def scores(window):
        a, b = (
            stats.zscore(x.reshape(-1, 32 * window, x.shape[1]), axis=1)
            for x in (estimate[:, None], heard)
        )
        return (a * b).mean(axis=1)

    measured = [np.mean(np.diff(scores(window)) < 0) for window in (1, 5, 30)]
    assert predict_curve(scores(5), 5, [1, 5, 30]) == pytest.approx(measured, abs=0.025)


def test_both_hold_on_a_real_decoders_output(real_data):
    unlabelled, predicted = accuracy.prediction_errors(real_data / "correlations", [30])
    assert unlabelled < 0.045
    assert predicted < 0.025


def test_the_live_estimate_waits_for_enough_and_forgets():
    running, seen = RunningAccuracy(), []
    scores = np.vstack([correlations(1800, 0.15, 0.28), correlations(1800, 0, 0.28, seed=1)])
    for t, pair in enumerate(scores.tolist(), 1):
        running.add(t, None if t == 100 else pair)
        seen.append(running.accuracy)
    assert seen[300] is None
    assert seen[1799] > 0.9
    assert seen[-1] < 0.75


@pytest.mark.parametrize("scores", [np.zeros((50, 2)), np.zeros((50, 3)), correlations(5, 0)])
def test_too_little_is_refused(scores):
    with pytest.raises(InputError):
        estimate_accuracy(scores)


def test_train_finds_the_best_chain_and_replay_uses_it(cli, tmp_path):
    listener = Listener(3)
    for i in range(4):
        listener.trial(180, attended=i % 2).save(tmp_path / f"trial{i}.npz")
    report = json.loads(cli("train", ".", "-o", "m.eaad", "--json").stdout)
    chain, windows = report["best_chain"], np.geomspace(1, 60, 12)
    curve = stats.norm.cdf(stats.norm.ppf(report["validation"]["accuracy"]) * np.sqrt(windows))
    assert chain["hop"] == pytest.approx(mesd(windows, curve).tau_opt, rel=0.6)
    assert Engine(load_model(tmp_path / "m.eaad"), 125, best_chain=True).hop == chain["hop"]

    best = cli("replay", "trial0.npz", "--model", "m.eaad", "--best-chain")
    spelt = cli(
        "replay",
        "trial0.npz",
        "--model",
        "m.eaad",
        "--hop",
        chain["hop"],
        "--states",
        chain["states"],
    )
    assert best.stdout == spelt.stdout != ""
    with pytest.raises(InputError, match="validated"):
        Engine(easy_model(), 125, best_chain=True)
