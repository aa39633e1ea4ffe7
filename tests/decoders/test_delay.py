import json
from dataclasses import replace

import numpy as np
import pytest

import accuracy
from edgeaad import Engine, InputError, StimulusReconstruction, cross_validate, load_model
from edgeaad.decoders import estimate_delay
from edgeaad.simulation.listener import Listener
from support.listeners import easy_model, easy_trial, easy_trials


def late(trial, seconds):
    return replace(trial, eeg=np.roll(trial.eeg, round(seconds * trial.fs), axis=0))


@pytest.mark.parametrize("delay", [-1.2, 0, 0.4])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_delay_is_found_with_or_without_labels(delay, labelled):
    trial = late(Listener(1).trial(600, switch_every=137), delay)
    trial = trial if labelled else replace(trial, attended=None)
    assert estimate_delay([trial]) == pytest.approx(delay, abs=0.07)


def test_a_delay_is_found_in_real_eeg(real_data):
    trials = next(accuracy.listeners_of(real_data / "single-talker", accuracy.DAISY))
    assert estimate_delay(late(trial, 0.5) for trial in trials) == pytest.approx(0.5, abs=0.07)


def test_no_delay_is_made_up_for_unrelated_eeg():
    with pytest.raises(InputError, match="no clear response"):
        estimate_delay([Listener(1, tracking=False).trial(300)])


@pytest.mark.parametrize("delay", [-0.8, 0.8])
def test_a_given_delay_is_undone_in_training_and_in_decoding(delay):
    trials = [late(trial, delay) for trial in easy_trials()]
    assert cross_validate(StimulusReconstruction(audio_delay=delay), trials, [5]).accuracy == [1]

    trial = easy_trial(30)
    expected = Engine(easy_model(), 125, hop=10).process(trial.eeg, trial.envelopes)[1].scores
    shifted = late(trial, delay).eeg, trial.envelopes
    undone, left = (
        Engine(easy_model(), 125, hop=10, audio_delay=d).process(*shifted)[1].scores
        for d in (delay, 0)
    )
    assert undone == pytest.approx(expected, abs=0.08)
    assert left[0] < expected[0] - 0.3


def test_a_delay_past_the_limit_is_refused():
    with pytest.raises(InputError, match="within ±2 s"):
        Engine(easy_model(), 125, audio_delay=40)


def test_train_estimates_the_delay_without_labels_and_the_model_keeps_it(cli, tmp_path):
    trial = late(Listener(1).trial(600), 0.6)
    replace(trial, attended=None).save(tmp_path / "late.npz")
    result = cli("train", "late.npz", "--audio-delay", "auto", "-o", "m.eaad", "--json")
    report = json.loads(result.stdout)
    assert report["decoder"] == "whitened-adaptive"
    assert report["audio_delay"] == pytest.approx(0.6, abs=0.07)
    assert load_model(tmp_path / "m.eaad").branch.front_end.delay == pytest.approx(0.6, abs=0.07)
