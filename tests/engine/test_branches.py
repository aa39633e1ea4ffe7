"""The default model: plain and whitened reconstruction, and the direction that they teach."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import accuracy
import following
from edgeaad import AdaptiveWhitened, Engine, Model, StimulusReconstruction, Whitened
from edgeaad.decoders.features import condition
from edgeaad.engine.inputs import stream_of
from edgeaad.errors import InputError
from edgeaad.native.binding import Isa
from edgeaad.native.engine import NativeEngine
from edgeaad.native.steering import steering_settings
from edgeaad.simulation.listener import Listener
from support.listeners import CHANNELS, easy_trial, easy_trials


@cache
def whitened():
    return Whitened().fit(easy_trials()).model_


def tracked(model, trial, **settings):
    engine = Engine(model, trial.fs, n_talkers=trial.n_talkers, **settings)
    return engine.track(stream_of(trial, True))


def test_it_decodes_real_eeg_better_than_plain_reconstruction_and_not_the_wrong_audio(real_data):
    listeners = list(accuracy.listeners_of(real_data / "single-talker", accuracy.DAISY))
    assert accuracy.mean_accuracy(Whitened(), listeners, [5]) > 0.8
    wrong = accuracy.mean_accuracy(Whitened(), map(accuracy.with_wrong_audio, listeners), [1])
    assert wrong == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("n_talkers", [2, 4])
def test_each_branch_alone_and_both_together_follow_the_attended_talker(n_talkers):
    trial = easy_trial(40, n_talkers - 1, n_talkers=n_talkers)
    for model in (whitened(), *whitened().parts):
        assert tracked(model, trial).talker[-1] == n_talkers - 1


@pytest.mark.parametrize("spoiled", [0, 1])
def test_a_branch_that_stops_predicting_loses_its_say(spoiled):
    parts = list(whitened().parts)
    shuffled = np.random.default_rng(0).permutation(parts[spoiled].weights) // 4
    parts[spoiled] = replace(parts[spoiled], weights=shuffled, statistics=None)
    shares = tracked(replace(parts[0], companions=(parts[1],)), easy_trial(900)).shares
    assert shares[-1, spoiled] < min(shares[0, spoiled] / 5, 0.05)
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-4)


def test_the_whitened_branch_does_without_a_failed_electrode():
    trial, model = easy_trial(60), whitened().parts[1]
    spared = Whitened().fit([one.pick(CHANNELS[1:]) for one in easy_trials()]).model_.parts[1]
    expected = tracked(spared, trial.pick(CHANNELS[1:])).scores[10:]
    trial.eeg[250:, 0] = 187500
    np.testing.assert_allclose(tracked(model, trial).scores[10:], expected, atol=0.05)


def test_a_silent_talker_has_no_score():
    trial = easy_trial(20)
    trial.envelopes[625:, 1] = 0
    scores = tracked(whitened(), trial).scores
    assert np.isnan(scores[8:, 1]).all()
    assert not np.isnan(scores[:, 0]).any()


def test_learning_is_the_same_for_every_split_and_instruction_set(isa):
    trial, found = easy_trial(70, 1), []
    for its_isa, cuts in [(Isa.PORTABLE, []), (isa, [0, 1, 2500, 4377, 4378, 4500])]:
        engine = Engine(Model.blank(CHANNELS), 125, isa=its_isa)
        blocks = zip(np.split(trial.eeg, cuts), np.split(trial.envelopes, cuts), strict=True)
        decisions = [decision for block in blocks for decision in engine.process(*block)]
        assert all(part.weights is not None for part in engine.model.parts)
        found.append((decisions, engine.model.to_bytes()))
    assert found[0] == found[1]
    assert Model.from_bytes(found[0][1]).to_bytes() == found[0][1]


def test_a_trained_model_gains_a_direction_branch_when_it_adapts():
    engine = Engine(whitened(), 125, adapt=True)
    assert [part.weights is None for part in engine.model.parts] == [False, False, True]


def test_switches_every_half_minute_do_not_teach_the_wrong_talker():
    """Each published 60 s segment is half one talker's and half the other's."""
    trials = [easy_trial(30, attended=i % 2, seed=i) for i in range(12)]
    session = replace(
        trials[0],
        **{
            name: np.concatenate([getattr(trial, name) for trial in trials])
            for name in ("eeg", "envelopes", "attended", "direction")
        },
    )
    supervised = StimulusReconstruction().fit(session).model_.statistics[1:55]
    taught, published = (
        model.statistics[1:55] @ supervised / model.statistics[0]
        for model in (
            AdaptiveWhitened().fit(session).model_,
            accuracy.DECODERS["sr-adaptive"]().fit(session).model_,
        )
    )
    assert taught > 1.4 * published


def test_a_lateralised_listener_is_followed_sooner_and_another_no_worse():
    for lateralised in (True, False):
        trials = list(following.drifting_session(2, lateralised, n_trials=6))
        (alone, steady, _), (delay, steadier, say) = (
            following.follow_session(trials, with_direction) for with_direction in (False, True)
        )
        assert steadier >= steady - 0.01
        assert (delay < 0.7 * alone, say > 0.9) == (lateralised, lateralised)


def test_rhythms_that_only_change_with_time_earn_no_trust():
    """Attention moves once, midway through a steady drift that would tell the two halves apart."""
    trial = Listener(3).trial(1800, switch_every=900)
    rhythm = np.random.default_rng(0).normal(0, 30, len(trial.eeg))
    trial.eeg[:, 2] += rhythm * np.linspace(0, 1, len(rhythm))
    track = tracked(Model.blank(trial.channels), trial)
    assert np.mean(track.talker[300:] == trial.attended[::125][300:]) > 0.8
    assert not track.shares[:, 2].any()


def test_a_direction_alone_does_not_open_the_gate():
    trial = Listener(0, lateralised=True, tracking=False).trial(1200, switch_every=120)
    assert np.mean(tracked(Model.blank(trial.channels), trial).gains_db.min(axis=1) >= -1) > 0.95


@pytest.mark.parametrize("adapt", [False, True])
def test_engines_that_share_a_front_end_decide_as_each_does_alone(adapt):
    trial = easy_trial(70)
    eeg = trial.eeg.copy()
    eeg[1000:3000, 2], eeg[5000:5100] = 0, np.nan  # a channel drops out, and then there is a gap
    trial, hops = replace(trial, eeg=eeg), (1, 0.3, 7)
    first, *others = (Engine(whitened(), trial.fs, hop=hop, adapt=adapt) for hop in hops)
    for hop, track in zip(hops, first.track_with(others, stream_of(trial, True)), strict=True):
        np.testing.assert_equal(vars(track), vars(tracked(whitened(), trial, hop=hop, adapt=adapt)))


def test_engines_with_other_front_ends_cannot_share_one():
    trial, (plain, other_band) = easy_trial(40), whitened().parts
    for model, fs in [(other_band, trial.fs), (whitened(), trial.fs), (plain, 2 * trial.fs)]:
        with pytest.raises(InputError, match="cannot share a front end"):
            Engine(plain, trial.fs).track_with([Engine(model, fs)], stream_of(trial, True))


def test_conditioned_rows_get_the_scores_that_the_engine_gives_their_stream():
    trial = easy_trial(40)
    for part in whitened().parts:
        made = condition(trial, trial.attended, part.branch.front_end, with_audio=True)
        engine = NativeEngine(part, trial.fs, steering_settings(2), False, Isa.BEST)
        scores = engine.score_rows(made.rows, made.mask, part.branch.front_end.rate)
        np.testing.assert_array_equal(scores, tracked(part, trial).scores)
