from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from edgeaad import Engine, InputError, Model, Music
from edgeaad.decoders.features import condition
from edgeaad.evaluation.music import chance_of, evaluate_music, macro_f1
from edgeaad.native.binding import Isa
from edgeaad.native.features import FEATURES
from edgeaad.native.music import unpack
from support.listeners import easy_model
from support.music import NAMES, keen_model, keen_solos, keen_trial


@cache
def trio():
    return keen_trial(["drums", "flute", "piano"], 30, attended=2)


def decisions(model, trial, **settings):
    engine = Engine(model, trial.fs, instruments=trial.sources, **settings)
    return engine.process(trial.eeg, audio=trial.audio, audio_fs=trial.audio_fs)


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_steers_to_the_attended_instrument(feature):
    last = decisions(Model.from_bytes(keen_model(feature).to_bytes()), trio())[-1]
    assert (last.status, last.talker) == ("ok", 2)
    assert last.gains_db[2] == 0 > max(last.gains_db[:2])


def test_a_score_is_the_mean_of_the_bands_correlations(isa):
    model, trial = keen_model(), trio()
    rows = condition(trial, trial.attended, model.branch.front_end, with_audio=True, n_features=15)
    eeg, bands = np.hsplit(rows.rows[:, 0].astype(float), [6])
    window = np.arange(320, 640) - 8  # of the sound; the EEG runs eight rows on
    lagged = np.hstack([eeg[window + lag] for lag in range(9)])
    expected = []
    for column, name in enumerate(trial.sources):
        decoded = lagged @ unpack(model, NAMES.index(name)).filters.T
        heard = bands[window, 15 * column : 15 * column + 15]
        varies = heard.std(axis=0) > 0
        expected.append(stats.pearsonr(decoded[:, varies], heard[:, varies]).statistic.mean())
    found = decisions(model, trial, hop=10, isa=isa)
    np.testing.assert_allclose(found[1].scores, expected, atol=1e-3)
    assert found == decisions(model, trial, hop=10, isa=Isa.PORTABLE)


def test_an_instruments_own_envelope_filter_is_the_plain_backward_model():
    solo, decoder = keen_solos()[1], Music(feature="envelope", own_solos_only=True)
    summary = decoder.summarise(solo)
    model = decoder.build(solo.channels, [summary], 1)
    plain = Model.from_statistics(solo.channels, easy_model().branch, summary.statistics)
    assert np.corrcoef(unpack(model, 0).filters[0], plain.weights)[0, 1] > 0.9999


def test_it_solves_afresh_without_a_failed_electrode():
    trial, model = trio(), keen_model()
    worst = np.abs(unpack(model, 1).filters.reshape(-1, 6).astype(int)).sum(axis=0).argmax()
    eeg = trial.eeg.copy()
    eeg[250:, worst] = 0
    found = decisions(model, replace(trial, eeg=eeg), hop=10)[-1]
    others = [name for name in trial.channels if name != trial.channels[worst]]
    decoder, solos = Music(), [solo.pick(others) for solo in keen_solos()]
    without = decoder.build(others, list(map(decoder.summarise, solos)), 1)
    assert list(found.bad_channels) == [trial.channels[worst]]
    expected = decisions(without, trial.pick(others), hop=10)[-1].scores
    np.testing.assert_allclose(found.scores, expected, atol=0.03)


def test_the_evaluation_finds_the_instrument_and_nothing_in_shuffled_eeg():
    trials = [
        keen_trial(NAMES[:size], 6, piece % size, piece=piece, tags=[f"piece={piece % 2}"])
        for size in (2, 3)
        for piece in range(6)
    ]
    listeners = {"one": [lambda trial=trial: trial for trial in keen_solos() + trials]}
    found = evaluate_music(Music(), ["gammatone"], listeners, [1, 6])["gammatone"]
    assert list(found["subsets"]) == ["all", "ensemble=duet", "ensemble=trio", "piece=0", "piece=1"]
    whole = found["subsets"]["all"]
    assert (whole["n_trials"], whole["chance"]) == (12, pytest.approx(5 / 12))
    assert whole["f1"] > 0.9 > found["accuracy"][0] > 0.5
    assert whole["p"] < 0.001 < 0.05 < whole["shuffled"]["p"]
    attended, others, mixture = whole["correlations"].values()
    assert attended > mixture > others


def test_a_passage_that_a_solo_holds_is_not_tested_on_that_solo():
    solos = [replace(solo, stimulus=solo.sources[0]) for solo in keen_solos()]
    trial = replace(keen_trial(NAMES[:2], 3), stimulus="flute")
    loaders = [lambda one=one: one for one in [*solos, trial]]
    with pytest.raises(InputError, match="no solo of 'flute'"):
        evaluate_music(Music(), ["envelope"], {"one": loaders}, [1])


def test_the_statistics_match_their_definitions():
    assert macro_f1("aaabbc", "aabbbb") == pytest.approx((4 / 5 + 2 / 3 + 0) / 3)
    assert chance_of(7, [0.5] * 10) == pytest.approx(stats.binom.sf(6, 10, 0.5))
    assert chance_of(2, [1 / 2, 1 / 3]) == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"sources": None}, "names in `sources`"),
        ({"sources": ("x" * 32,)}, "1 to 31 printable bytes"),
        ({"audio": np.zeros((320000, 1))}, "both sound and EEG"),
        ({"audio": np.ones((9, 2)), "sources": ("a", "b")}, "there is none"),
    ],
)
def test_what_it_cannot_learn_from_is_refused(change, words):
    decoder, solo = Music(feature="envelope"), replace(keen_solos()[0], **change)
    with pytest.raises(InputError, match=words):
        decoder.build(solo.channels, [decoder.summarise(solo)], 1)


def test_the_engine_must_be_told_the_instruments_and_given_their_audio():
    with pytest.raises(InputError, match="knows 'flute', 'piano', 'drums'"):
        Engine(keen_model(), 125)
    with pytest.raises(InputError, match="only a music model"):
        Engine(easy_model(), 125, instruments=NAMES)
    with pytest.raises(InputError, match="audio, not its envelope"):
        Engine(keen_model(), 125, instruments=NAMES).process(np.ones((9, 6)), np.ones((9, 3)))
