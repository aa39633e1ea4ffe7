import itertools
import json
import math

import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.evaluation.mesd import mesd


def chain(p, n_states):
    transitions = np.zeros((n_states, n_states))
    for state in range(n_states):
        transitions[state, min(state + 1, n_states - 1)] += p
        transitions[state, max(state - 1, 0)] += 1 - p
    return transitions


def stationary(transitions):
    balance = transitions.T - np.eye(len(transitions))
    balance[-1] = 1
    return np.linalg.solve(balance, np.eye(len(transitions))[-1])


def switch_by_linear_algebra(p, n_min, confidence, comfort):
    """(Expected steps, N) from the transition matrix, with none of the closed forms."""
    for n_states in itertools.count(n_min):
        resting = stationary(chain(p, n_states))
        lowest = np.flatnonzero(np.cumsum(resting[::-1])[::-1] >= confidence)[-1]
        if lowest / (n_states - 1) >= comfort:
            break
    below = math.ceil(comfort * (n_states - 1))
    steps = np.linalg.solve(np.eye(below) - chain(p, n_states)[:below, :below], np.ones(below))
    return np.average(steps, weights=resting[::-1][:below]), n_states


@pytest.mark.parametrize("seed", range(60))
def test_a_working_point_agrees_with_the_markov_chain(seed):
    rng = np.random.default_rng(seed)
    p, tau = 0.5 + 0.49 * 10 ** rng.uniform(-1.3, 0), rng.uniform(0.1, 30)
    control = int(rng.integers(2, 12)), rng.uniform(0.1, 0.95), rng.uniform(0.05, 0.8)
    steps, n_states = switch_by_linear_algebra(p, *control)
    result = mesd([tau], [p], *control)
    assert result.n_states == n_states
    assert result.mesd == pytest.approx(tau * steps, rel=1e-9)


def test_it_matches_the_authors_implementation(real_data):
    golden = json.loads((real_data.parent / "mesd-golden.json").read_text())
    cases = golden["cases"] + golden["published_curves"]
    assert len(cases) > 90
    for case in cases:
        arguments, expected = (
            [case[key] for key in ("tau", "p", "Nmin", "P0", "c")],
            case["expected"],
        )
        if "error" in expected:
            with pytest.raises(InputError, match=r"above 0\.5"):
                mesd(*arguments)
            continue
        result = mesd(*arguments)
        found = vars(result) | {"N": result.n_states, "dropped_points": result.n_dropped > 0}
        assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-9), case


def test_a_curve_gives_the_published_optimum_in_any_order():
    result = mesd([60, 1, 5, 30, 10, 20], [0.90, 0.53, 0.61, 0.84, 0.69, 0.76])
    assert (result.mesd, result.tau_opt, result.p_opt) == pytest.approx(
        (49.528608, 9.504505, 0.682072)
    )
    assert (result.n_states, result.n_dropped, result.at_boundary) == (5, 0, False)


def test_points_at_or_below_chance_are_dropped_and_counted():
    result = mesd([1, 2, 5, 10], [0.5, 0.6, 0.3, 0.8])
    assert result.n_dropped == 2
    assert result.mesd == mesd([2, 10], [0.6, 0.8]).mesd


def test_a_perfect_decoder_climbs_a_state_per_window():
    assert mesd([2, 4], [1, 1]).mesd == 6


@pytest.mark.parametrize("p", [0.5 + 1e-6, 0.5 + 1e-12, np.nextafter(0.5, 1)])
def test_barely_above_chance_takes_as_long_as_diffusion_does(p):
    scaled = mesd([1, 2], [p, p]).mesd * (p - 0.5) ** 2
    assert scaled == pytest.approx(200635.218 * 0.001**2, rel=0.01)


def test_a_short_chain_barely_above_chance_keeps_its_digits():
    control = 5, 0.2, 0.3
    steps, _ = switch_by_linear_algebra(0.5 + 1e-12, *control)
    assert mesd(1, 0.5 + 1e-12, *control).mesd == pytest.approx(steps)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [0.5, 0.4]), "above 0.5"),
        (([], []), "above 0.5"),
        (([1, 2], [0.6]), "one accuracy per window"),
        (([1, 1], [0.6, 0.7]), "repeats"),
        (([0, 1], [0.6, 0.7]), "positive"),
        (([1, math.inf], [0.6, 0.7]), "positive"),
        (([1, 2], [58, 67]), "fraction"),
        (([1, 2], [0.6, math.nan]), "fraction"),
        (([1], [0.6], 1), "n_min"),
        (([1], [0.6], 5.5), "n_min"),
        (([1], [0.6], 5, 1), "confidence"),
        (([1], [0.6], 5, 0.8, 1), "comfort"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        mesd(*arguments)
