from dataclasses import replace

import numpy as np
import pytest

import accuracy
from edgeaad import (
    Csp,
    Engine,
    InputError,
    Model,
    StimulusReconstruction,
    cross_validate,
    load_model,
)
from edgeaad.decoders import AdaptiveReconstruction, Cca, UnsupervisedReconstruction
from edgeaad.decoders.csp import FILTER_BANK
from edgeaad.decoders.scoring import choices, open_stream
from support import float_engine
from support.listeners import easy_model, easy_trial, easy_trials, with_audio

DECODERS = {
    "sr": StimulusReconstruction,
    "sr with settings": lambda: StimulusReconstruction(band=(2, 8), tmax=0.4, reference="recorded"),
    "sr-unsupervised": UnsupervisedReconstruction,
    "random start, hard": lambda: UnsupervisedReconstruction(start="random", labelling="hard"),
    "soft, with a prior": lambda: UnsupervisedReconstruction(labelling="soft", prior=easy_model()),
    "sr-adaptive": lambda: AdaptiveReconstruction(prior=easy_model()),
    "cca": Cca,
    "csp": Csp,
    "csp bank": lambda: Csp(bands=FILTER_BANK, n_filters=3),
}


@pytest.mark.parametrize("make", DECODERS.values(), ids=DECODERS)
def test_fit_predict_and_save(make, tmp_path):
    decoder = make().fit(easy_trials())
    assert decoder.validation_.beats_chance
    assert decoder.model_.branch.strength > 0.5
    for attended in (0, 1):
        shuffled = easy_trial(20, attended).pick(["p8", "p7", "t8", "t7", "cz", "fz"])
        assert decoder.predict(shuffled, window=5).tolist() == [attended] * 4
    decoder.save(tmp_path / "m.eaad")
    assert load_model(tmp_path / "m.eaad").to_bytes() == decoder.model_.to_bytes()


@pytest.mark.parametrize(
    ("decoder", "channels"), [(StimulusReconstruction, ["Cz"]), (Csp, ["T7", "T8"])]
)
def test_the_fewest_channels_will_do(decoder, channels):
    trials = [trial.pick(channels) for trial in easy_trials()]
    assert cross_validate(decoder(), trials, [5]).accuracy[0] > 0.9


def test_trials_may_differ_in_rate_and_hold_audio_gaps_and_switches():
    first, second = easy_trial(20, 0, fs=250), easy_trial(20, 1, fs=250, seed=1)
    joined = {
        k: np.concatenate([getattr(t, k) for t in (first, second)])
        for k in ("eeg", "envelopes", "attended")
    }
    joined["eeg"][1000:1500] = np.nan
    joined["attended"][-1100:] = -1
    trials = [replace(first, direction=None, **joined), with_audio(easy_trial(30, 1, seed=2))]
    curve = cross_validate(StimulusReconstruction(), trials, [1, 5])
    assert curve.n_windows == [18 + 15 + 30, 4 + 3 + 6]
    assert curve.accuracy[1] == 1


def test_a_held_out_trial_cannot_teach_its_own_decoder():
    """Two trials whose responses are opposite: each decodes the other wrongly, unless it leaks."""
    a, b = easy_trials()[:2]
    curve = cross_validate(StimulusReconstruction(), [a, replace(b, eeg=-b.eeg)], [5])
    assert curve.accuracy == [0]


def test_a_direction_model_that_fails_its_validation_never_steers():
    trials = [
        replace(t, direction=np.full(len(t.eeg), i // 2)) for i, t in enumerate(easy_trials())
    ]
    decoder = Csp().fit(trials)
    assert not decoder.validation_.beats_chance
    decisions = Engine(decoder.model_, 125).process(easy_trial(200).eeg)
    assert {(decision.status, *decision.gains_db) for decision in decisions} == {
        ("no-evidence", 0, 0)
    }


@pytest.mark.parametrize(
    ("decoder", "changes", "message"),
    [
        (StimulusReconstruction, {"attended": None}, "no `attended` labels"),
        (StimulusReconstruction, {"envelopes": None}, "no envelopes or audio"),
        (StimulusReconstruction, {"envelopes": np.ones((250, 1))}, "one talker"),
        (StimulusReconstruction, {"eeg": np.random.default_rng(0).normal(0, 2e-5, (250, 6))}, "µV"),
        (Csp, {"direction": None}, "no `direction` labels"),
        (Csp, {"direction": np.full(250, 8)}, "at most 8 directions"),
        (Csp, {}, "direction 1"),
    ],
)
def test_data_that_cannot_teach_is_refused(decoder, changes, message):
    with pytest.raises(InputError, match=message):
        decoder().fit(replace(easy_trial(2), **changes))


@pytest.mark.parametrize(
    ("channels", "mtrf"),
    [(accuracy.EAR, (0.584, 0.688)), (accuracy.DAISY, (0.587, 0.721)), (None, (0.613, 0.741))],
    ids=["ear", "daisy", "all"],
)
def test_real_eeg_decodes_as_well_as_with_mtrfpy(real_data, channels, mtrf):
    listeners = accuracy.listeners_of(real_data / "single-talker", channels)
    at_1s, at_5s = accuracy.mean_accuracy(StimulusReconstruction(), listeners, [1, 5])
    assert at_1s >= mtrf[0] - 0.01
    assert at_5s >= mtrf[1] - 0.02


def test_real_eeg_is_at_chance_with_the_wrong_audio(real_data):
    listeners = accuracy.listeners_of(real_data / "single-talker", accuracy.DAISY)
    wrong = map(accuracy.with_wrong_audio, listeners)
    assert accuracy.mean_accuracy(StimulusReconstruction(), wrong, [1]) == pytest.approx(
        0.5, abs=0.02
    )


def test_real_eeg_is_learned_without_labels_nearly_as_well(real_data):
    listeners = list(accuracy.listeners_of(real_data / "single-talker", accuracy.DAISY))
    decoders = UnsupervisedReconstruction(), StimulusReconstruction()
    unsupervised, supervised = (accuracy.mean_accuracy(d, listeners, [5]) for d in decoders)
    assert unsupervised > supervised - 0.03


def test_unsupervised_training_does_not_look_at_labels():
    unlabelled = [replace(trial, attended=None) for trial in easy_trials()]
    models = [
        UnsupervisedReconstruction().fit(trials).model_ for trials in (unlabelled, easy_trials())
    ]
    np.testing.assert_array_equal(models[0].weights, models[1].weights)


def test_csp_tells_imagined_hands_from_feet(real_data):
    (runs,) = accuracy.listeners_of(real_data / "motor-imagery")
    curve = cross_validate(Csp(), runs, [1])
    assert curve.n_windows == [135]
    assert curve.accuracy[0] >= 0.88


def always_good(trials):
    """The float model has no health checks, so both go without an electrode that fails them."""
    bad = set()
    for trial in trials:
        engine = Engine(Model.blank(trial.channels), trial.fs)
        bad.update(*(d.bad_channels for d in engine.process(trial.eeg, trial.envelopes)))
    assert len(bad) <= 1
    return [name for name in trials[0].channels if name not in bad]


@pytest.mark.parametrize(
    "channels", [accuracy.EAR, accuracy.DAISY, None], ids=["ear", "daisy", "all"]
)
def test_fixed_point_decides_as_float64_does(real_data, channels):
    decoder, same = StimulusReconstruction(), []
    for recordings in accuracy.listeners_of(real_data / "single-talker", channels):
        good = always_good(recordings)
        trials = [trial.pick(good) for trial in recordings]
        summaries = [decoder.summarise(trial) for trial in trials]
        for i, expected in enumerate(float_engine.held_out_scores(trials, 5)):
            model = decoder.build(trials[i].channels, summaries[:i] + summaries[i + 1 :], 5)
            engine, stream = open_stream(model, trials[i], 5)
            same.extend(choices(engine.track(stream).scores) == expected.argmax(axis=1))
    print(f"{sum(same)} of {len(same)} decisions are the same")
    assert np.mean(same) >= 0.99


def test_chance_is_that_of_each_trials_own_talkers():
    trials = [easy_trial(40, n_talkers=n, seed=seed) for seed, n in enumerate([4, 2, 2, 2, 2])]
    deaf = [replace(trial, eeg=trial.eeg[::-1]) for trial in trials]
    held_out = StimulusReconstruction().fit(deaf).validation_
    assert held_out.accuracy > 0.35  # far above the first trial's chance
    assert not held_out.beats_chance
