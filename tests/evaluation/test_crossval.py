"""What an evaluation may learn from, and what it must not find."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cross_validation import peak_bytes
from edgeaad import (
    AdaptiveReconstruction,
    Csp,
    InputError,
    Recording,
    StimulusReconstruction,
    UnsupervisedReconstruction,
    cross_validate,
    evaluate,
)
from edgeaad.evaluation import trials as shelves
from edgeaad.evaluation.recurring import heard_in, share_audio
from support.listeners import CHANNELS, easy_trial, easy_trials, with_audio


class Spy(StimulusReconstruction):
    """Notes who taught the model that scored each trial. A trial is known by its length."""

    def __init__(self):
        super().__init__()
        self.teachers = {}

    def summarise(self, recording):
        return recording.duration, super().summarise(recording)

    def build(self, channels, summaries, window):
        self._last = {duration for duration, _ in summaries}
        return super().build(channels, [statistics for _, statistics in summaries], window)

    def score_windows(self, model, recording, windows):
        self.teachers[recording.duration] = self._last
        return super().score_windows(model, recording, windows)


def teachers(listeners, **settings):
    spy = Spy()
    evaluate({"spy": spy}, listeners, [1], **settings)
    return spy.teachers


def result_of(decoder, listeners, windows=(1,), **settings):
    return evaluate({"it": decoder}, listeners, windows, **settings).decoders["it"]


def test_trials_that_name_one_stimulus_are_held_out_together():
    trials = [replace(easy_trial(10 + i, seed=i), stimulus=name) for i, name in enumerate("abac")]
    assert teachers({"one": trials}) == {
        10: {11, 13},
        11: {10, 12, 13},
        12: {11, 13},
        13: {10, 11, 12},
    }
    assert teachers({"one": trials}, allow_recurring_audio=True)[10] == {11, 12, 13}


def test_another_listeners_hearing_of_the_held_out_audio_is_held_out_too():
    listeners = {
        "one": [easy_trial(10, seed=0), easy_trial(11, seed=1)],
        "two": [easy_trial(12, seed=0), easy_trial(13, seed=2)],
    }
    assert teachers(listeners, split="listener") == {10: {13}, 11: {12, 13}, 12: {11}, 13: {10, 11}}


def test_audio_that_cannot_be_held_out_is_flagged(caplog):
    assert not result_of(StimulusReconstruction(), {"one": easy_trials()[:2]}).inflated
    assert not caplog.text
    assert result_of(StimulusReconstruction(), {"one": easy_trials()[:1] * 2}).inflated
    assert "may be inflated" in caplog.text


def test_recurring_audio_is_known_by_its_sound():
    first, other = easy_trials()[:2]
    mixed = np.column_stack((other.envelopes[:, 1], 7 * np.roll(first.envelopes[:, 0], 125)))
    these = [
        easy_trial(20, seed=100, fs=64),
        with_audio(first),
        replace(first, envelopes=mixed),
        other,
    ]
    silent = replace(first, envelopes=np.ones_like(mixed))
    shared = share_audio([*map(heard_in, [*these, silent])], [heard_in(first), heard_in(silent)])
    assert shared.T.tolist() == [[True, True, True, False, False], [False] * 5]


def test_fingerprints_fool_only_the_split_inside_trials():
    def trial(rng, label):
        eeg = rng.normal(0, 10, (20 * 64, 6)) * rng.lognormal(0, 0.4, 6)
        return Recording(eeg, 64, CHANNELS, direction=np.full(len(eeg), label))

    rng = np.random.default_rng(0)
    listeners = {name: [trial(rng, i % 2) for i in range(8)] for name in "abcd"}
    by_trial = result_of(Csp(), listeners, controls=["within-trial"])
    for honest in (by_trial, result_of(Csp(), listeners, split="listener")):
        assert abs(honest.accuracy[0] - 0.5) < honest.threshold[0] - 0.5 < 0.25
    within = by_trial.controls["within-trial"]
    assert within.inflated
    assert within.accuracy[0] > 0.7 > within.threshold[0]


def test_the_controls_find_nothing_where_the_decoder_finds_much():
    controls = ["mismatched-audio", "permuted-labels"]
    result = result_of(StimulusReconstruction(), {"one": easy_trials()}, controls=controls)
    assert result.accuracy[0] > 0.8 > result.threshold[0]
    assert list(result.controls) == controls
    for control in result.controls.values():
        assert 0.3 < control.accuracy[0] <= control.threshold[0] < 0.8


def test_always_answering_the_commoner_direction_is_chance():
    trials = [easy_trial(10, attended=int(i < 2), seed=i) for i in range(8)]
    deaf = [replace(t, eeg=easy_trial(10, seed=50 + i).eeg) for i, t in enumerate(trials)]
    told, guessed = (cross_validate(Csp(), each, [1]) for each in (trials, deaf))
    assert told.accuracy[0] > told.threshold[0]
    assert guessed.accuracy[0] <= guessed.threshold[0]


def test_an_adaptive_decoder_is_scored_before_it_learns():
    result = result_of(AdaptiveReconstruction(), {"one": easy_trials()}, [5])
    first, second = result.adaptation
    assert (first.correct, first.n_windows) == ([6], [12])
    assert second.correct[0] > 9
    assert result.accuracy == [(6 + second.correct[0]) / 24]


def test_side_information_gives_an_adaptive_decoder_a_head_start():
    listeners = {"one": easy_trials()[:2], "two": easy_trials()[2:]}
    result = result_of(AdaptiveReconstruction(), listeners, [5], side_information=True)
    assert result.accuracy[0] > 0.9


def test_an_executor_changes_nothing_and_progress_reaches_its_end():
    listeners, steps = {"one": easy_trials()[:3], "two": easy_trials()[1:]}, []
    run = partial(evaluate, {"u": UnsupervisedReconstruction()}, listeners, side_information=True)
    with ThreadPoolExecutor(2) as executor:
        assert run(executor=executor, progress=lambda *step: steps.append(step)) == run()
    assert steps == [("u", n_done, 4) for n_done in range(5)]


@pytest.mark.parametrize("name", ["sr", "whitened"])
def test_memory_grows_by_little_more_than_each_trials_statistics(monkeypatch, name):
    def trial(seed):
        rng = np.random.default_rng(seed)
        signals = rng.normal(0, 10, (200 * 64, 8))
        return Recording(signals[:, :6], 64, CHANNELS, signals[:, 6:], attended=np.zeros(200 * 64))

    monkeypatch.setattr(shelves, "KEPT_BYTES", 0)
    few, many = (peak_bytes([partial(trial, seed) for seed in range(n)], name) for n in (4, 10))
    assert (many - few) / 6 < trial(0).eeg.nbytes / 10


@pytest.mark.parametrize(
    ("decoder", "settings", "message"),
    [
        (StimulusReconstruction, {"split": "window"}, "by trial or listener"),
        (StimulusReconstruction, {"split": "listener"}, "two or more"),
        (StimulusReconstruction, {"windows": []}, "one or more window"),
        (StimulusReconstruction, {"controls": ["placebo"]}, "no control 'placebo'"),
        (StimulusReconstruction, {"switch_every": float("nan")}, "20 s or more apart"),
        (StimulusReconstruction, {"windows": [99]}, "one: no 99 s window"),
        (Csp, {"controls": ["mismatched-audio"]}, "does not apply"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(decoder, settings, message):
    with pytest.raises(InputError, match=message):
        result_of(decoder(), {"one": easy_trials()[:2]}, **settings)
