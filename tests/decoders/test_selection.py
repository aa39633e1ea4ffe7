from dataclasses import replace

import numpy as np
import pytest

from edgeaad import (
    BestChannels,
    Cca,
    Csp,
    InputError,
    StimulusReconstruction,
    UnsupervisedReconstruction,
    cross_validate,
)
from edgeaad.decoders.selection import RIDGE, most_useful
from edgeaad.decoders.statistics import block_toeplitz
from edgeaad.native.model import Reference
from support.listeners import easy_model, easy_trial, easy_trials

RESPONDING = {"Fz", "Cz", "P7", "P8"}


@pytest.mark.parametrize(
    ("decoder", "expected"),
    [
        (StimulusReconstruction, RESPONDING),
        (UnsupervisedReconstruction, RESPONDING),
        (Cca, RESPONDING),
        (Csp, {"T7", "T8"}),
    ],
)
def test_the_model_is_the_decoders_own_on_the_electrodes_with_the_signal(decoder, expected):
    model = BestChannels(decoder(), len(expected)).fit(easy_trials()).model_
    plain = decoder().fit([trial.pick(model.channels) for trial in easy_trials()]).model_
    assert set(model.channels) == expected
    assert model.branch.kind == plain.branch.kind
    assert np.corrcoef(np.ravel(model.weights), np.ravel(plain.weights))[0, 1] > 0.99


def test_utilities_are_those_of_refitting_without_each_channel():
    model = easy_model()
    n, n_lags = len(model.channels), model.branch.n_lags
    _, cross, blocks = np.split(model.statistics.astype(float), [1, 1 + n_lags * n])
    covariance = block_toeplitz(blocks.reshape(n_lags, n, n))
    covariance += RIDGE * np.mean(np.diag(covariance)) * np.eye(len(cross))

    def explained(channels):
        rows = (np.array(channels)[:, None] + n * np.arange(n_lags)).ravel()
        return cross[rows] @ np.linalg.solve(covariance[np.ix_(rows, rows)], cross[rows])

    kept = list(range(n))
    for k in range(n - 1, 0, -1):
        kept = max(([c for c in kept if c != dropped] for dropped in kept), key=explained)
        assert most_useful(model, k, Reference.RECORDED) == kept


def test_choosing_from_many_channels_of_noise_finds_nothing():
    rng, names = np.random.default_rng(0), tuple(map(str, range(32)))
    trials = [
        replace(easy_trial(20, seed=i, fs=64), eeg=rng.normal(0, 10, (1280, 32)), channels=names)
        for i in range(6)
    ]
    curve = cross_validate(BestChannels(StimulusReconstruction(), 3), trials, [2])
    assert curve.accuracy[0] <= curve.threshold[0]


@pytest.mark.parametrize(("k", "message"), [(0, "from 1"), (1.5, "whole"), (7, "only 6")])
def test_an_impossible_number_is_refused(k, message):
    with pytest.raises(InputError, match=message):
        BestChannels(StimulusReconstruction(), k).fit(easy_trials())
