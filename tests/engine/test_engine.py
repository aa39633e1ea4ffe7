from dataclasses import replace

import numpy as np
import pytest

import accuracy
from edgeaad import Engine, InputError, Model, StimulusReconstruction
from edgeaad.engine.inputs import stream_of
from edgeaad.native.binding import Isa
from edgeaad.native.quantize import BOARD_LOST, quantize_eeg
from support.listeners import easy_model, easy_trial, with_audio


def decide(trial, model=None, **settings):
    engine = Engine(model or easy_model(), trial.fs, **settings)
    return engine.process(trial.eeg, trial.envelopes, audio=trial.audio, audio_fs=trial.audio_fs)


def assert_steers_to(decisions, talker):
    last = decisions[-1]
    assert (last.status, last.talker, last.gains_db[talker]) == ("ok", talker, 0)
    assert sorted(last.gains_db)[-2] < -9


@pytest.mark.parametrize(("fs", "n_talkers"), [(64, 2), (125, 3), (250.33, 2), (2048, 4)])
def test_a_model_works_at_any_rate_and_with_any_number_of_talkers(fs, n_talkers):
    trial = easy_trial(40.01, n_talkers - 1, fs=fs, n_talkers=n_talkers)
    decisions = decide(trial)
    assert [decision.t for decision in decisions] == list(range(1, 41))
    assert_steers_to(decisions, n_talkers - 1)


@pytest.mark.parametrize("audio_fs", [8000, 44100])
def test_a_model_trained_on_envelopes_works_on_audio(audio_fs):
    decisions = decide(with_audio(easy_trial(30, 1), audio_fs))
    assert len(decisions) == 30
    assert_steers_to(decisions, 1)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_envelopes_may_have_any_unit(unit):
    trial = easy_trial(10)
    scaled = decide(replace(trial, envelopes=trial.envelopes * [unit, 1]))
    np.testing.assert_allclose(
        [d.scores for d in scaled], [d.scores for d in decide(trial)], atol=2e-3
    )


def test_one_wild_envelope_value_is_lost_and_a_lasting_rise_is_followed():
    trial = easy_trial(40, 1)
    trial.envelopes[:100] *= 1e-12
    trial.envelopes[500, 1] = 1e300
    assert_steers_to(decide(trial), 1)


def test_a_direction_model_needs_no_audio():
    decisions = Engine(easy_model("csp"), 125).process(easy_trial(40, 1).eeg)
    assert_steers_to(decisions, 1)
    assert {decision.direction for decision in decisions} == {1}
    for decision in decisions:
        posterior = np.exp(decision.scores) / np.exp(decision.scores).sum()
        np.testing.assert_allclose(decision.to_dict()["p_direction"], posterior, atol=1e-4)


def test_a_direction_model_does_not_steer_on_eeg_unlike_its_training():
    eeg = easy_trial(40, 1).eeg * [1, 1, 0.05, 0.05, 1, 1]
    assert {d.status for d in Engine(easy_model("csp"), 125).process(eeg)} == {"no-evidence"}


@pytest.mark.parametrize("kind", ["adapting", "csp", "audio"])
def test_decisions_are_identical_across_splits_and_isas(isa, kind):
    trial = easy_trial(20 if kind == "audio" else 70)
    trial.eeg[1000:1100] = np.nan
    trial = with_audio(trial, 22050) if kind == "audio" else trial
    model = easy_model("csp" if kind == "csp" else "sr")
    expected = decide(trial, model, adapt=kind == "adapting", isa=Isa.PORTABLE)

    rng = np.random.default_rng(0)
    engine = Engine(model, 125, adapt=kind == "adapting", audio_fs=22050, isa=isa)
    cuts = np.sort(rng.integers(0, len(trial.eeg), 300))
    if kind == "audio":  # its blocks end up to half a second from the EEG's
        audio_cuts = np.sort(np.maximum(cuts * 22050 // 125 + rng.integers(-11025, 11025, 300), 0))
        heard = [{"audio": block} for block in np.split(trial.audio, audio_cuts)]
    else:
        heard = [{"envelopes": block} for block in np.split(trial.envelopes, cuts)]
    blocks = zip(np.split(trial.eeg, cuts), heard, strict=True)
    assert [d for eeg, sound in blocks for d in engine.process(eeg, **sound)] == expected


@pytest.mark.parametrize(
    ("signal", "value", "status"),
    [
        ("eeg", np.nan, "bad-eeg"),
        ("eeg", -187500.02, "bad-eeg"),
        ("envelopes", np.nan, "no-audio"),
        ("envelopes", 0, "no-audio"),
    ],
)
def test_a_lost_signal_is_named_and_the_gains_glide_to_neutral_and_back(signal, value, status):
    trial = easy_trial(70)
    getattr(trial, signal)[125 * 40 : 125 * 50] = value
    decisions = decide(trial)
    assert_steers_to(decisions[:40], 0)
    assert {(d.status, d.talker, d.scores) for d in decisions[41:50]} == {(status, None, None)}
    assert decisions[43].gains_db == [0, 0]
    assert np.abs(np.diff([d.gains_db for d in decisions], axis=0)).max() <= 6.001
    assert_steers_to(decisions, 0)


def test_a_lost_board_is_named():
    counts, mask = quantize_eeg(easy_trial(2).eeg, 6)
    mask[-1] = BOARD_LOST
    decisions = Engine(easy_model(), 125).process_counts(counts, None, mask)
    assert [decision.status for decision in decisions] == ["no-audio", "board-lost"]


def test_a_silent_talker_has_no_score():
    trial = easy_trial(30)
    trial.envelopes[:, 1] = 0
    decisions = decide(trial)
    assert {decision.scores[1] for decision in decisions} == {None}
    assert_steers_to(decisions, 0)


def test_eeg_that_outlasts_the_audio_is_still_decided():
    trial = with_audio(easy_trial(10), 44100)
    engine = Engine(easy_model(), 125)
    stream = stream_of(replace(trial, audio=trial.audio[: 5 * 44100 + 99]), True, block=0.7)
    decisions = [decision for block in stream for decision in engine.process_counts(*block)]
    assert decisions[:5] == decide(trial)[:5]
    assert [decision.status for decision in decisions[5:]] == ["no-audio"] * 5


def test_from_nothing_it_says_so_then_steers_and_what_it_learned_can_be_kept():
    trial, engine = easy_trial(150, 1), Engine(None, 125, n_channels=6)
    assert engine.model.weights is None
    decisions = engine.process(trial.eeg, trial.envelopes)
    assert {(d.status, d.talker, *d.gains_db) for d in decisions[:40]} == {("learning", None, 0, 0)}
    assert_steers_to(decisions, 1)
    assert_steers_to(
        decide(easy_trial(40, 0, seed=1), Model.from_bytes(engine.model.to_bytes())), 0
    )


def test_only_an_adapting_engine_follows_moved_electrodes():
    trial = easy_trial(600)
    moved = replace(trial, eeg=np.roll(trial.eeg, 2, axis=1))
    fixed, adapted = ([d.scores[0] for d in decide(moved, adapt=a)[-100:]] for a in (False, True))
    assert np.mean(fixed) < 0.1
    assert np.mean(adapted) > 0.4


def test_a_long_training_does_not_outweigh_the_memory():
    model = easy_model()
    engine = Engine(replace(model, statistics=model.statistics * 1000), 125, adapt=True)
    assert engine.model.statistics[0] == pytest.approx(9 * 60 * 32, abs=1)


def test_simulated_listeners_are_learned_without_labels_in_20_minutes():
    unlabelled, supervised = np.mean([accuracy.adaptation(seed) for seed in range(8)], axis=0)
    assert supervised > 0.65
    assert unlabelled > supervised - 0.03


@pytest.mark.parametrize("decoder", [None, StimulusReconstruction()], ids=["no model", "model"])
def test_unrelated_eeg_does_not_steer(decoder):
    runs = accuracy.unrelated_simulated_runs(range(20), 6, decoder, n_trials=3)
    assert accuracy.neutral_share(runs) >= 0.95


@pytest.mark.parametrize(("n_companions", "kib"), [(0, 256), (2, 512)])
def test_the_state_is_small(n_companions, kib):
    model = Model.blank([f"E{i}" for i in range(16)])
    engine = Engine(replace(model, companions=model.companions[:n_companions]), 125)
    assert engine.state_bytes < (kib - 24 - 16) * 1024  # less the aligner and the envelopes


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"eeg": np.zeros((6, 125))}, r"eeg must have shape \(n_samples, 6\)"),
        ({"eeg": np.zeros((9, 6), complex)}, "real numbers"),
        ({"envelopes": np.zeros(9)}, r"envelopes must have shape \(n_samples, 2\)"),
        ({"envelopes": np.zeros((8, 2))}, "EEG's clock"),
        ({"audio": np.zeros((99, 2))}, "give audio_fs"),
        ({"audio": np.zeros((99, 1)), "audio_fs": 8000}, "a column per talker"),
        ({"audio": np.zeros((99, 2)), "audio_fs": 4000}, "audio rate"),
        ({"audio": np.zeros((99999, 2)), "audio_fs": 8000}, "longer than the EEG"),
        ({"audio": np.zeros((99, 2)), "envelopes": np.zeros((9, 2))}, "not both"),
    ],
)
def test_a_bad_block_is_refused_and_changes_nothing(block, message):
    trial, engine = easy_trial(3), Engine(easy_model(), 125)
    with pytest.raises(InputError, match=message):
        engine.process(**{"eeg": np.ones((9, 6))} | block)
    assert engine.process(trial.eeg, trial.envelopes) == decide(trial)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "n_channels"),
        ({"n_channels": 129}, "1 to 128"),
        ({"n_channels": 0}, "1 to 128"),
        ({"n_channels": 4, "fs": 63}, "64 to 2048"),
        ({"n_channels": 4, "fs": float("nan")}, "fs cannot be nan"),
        ({"n_channels": 4, "n_talkers": 1}, "2 to 4 talkers"),
        ({"model": "listener.eaad"}, "load_model"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Engine(**{"model": None, "fs": 125} | settings)
