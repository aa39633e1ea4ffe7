import numpy as np
import pytest
from scipy import linalg, signal

from edgeaad import InputError, Model
from edgeaad.native.whitener import Whitener
from support.float_engine import lagged

N_LAGS, SOUND_LAGS, N_PAIRS = 5, 13, 6


def branch_for(n_channels):
    return Model.blank([str(i) for i in range(n_channels)]).companions[0].branch


def sound_features(envelope):
    rise = envelope - signal.lfilter([0, 1 / 4], [1, -3 / 4], envelope)
    onsets = np.maximum(rise, 0)
    return np.c_[envelope, 2 * (onsets - signal.lfilter([1 / 32], [1, -31 / 32], onsets))]


def listening(n_channels, n=20000):
    """Coloured, mixed EEG with two responses of different strength, and the envelope."""
    rng = np.random.default_rng(n_channels)
    envelope = np.rint(signal.lfilter([70], [1, -0.8], rng.normal(size=n)))
    envelope[envelope == 0] = 1
    features = sound_features(envelope)
    sources = signal.lfilter([60], [1, -0.7], rng.normal(size=(n, n_channels)), axis=0)
    sources[:, 0] += signal.lfilter([0, 0, 0, 0.5, -0.4], 1, features[:, 0])
    sources[:, -1] += signal.lfilter([0] * 6 + [0.15], 1, features[:, 1])
    mixing = np.eye(n_channels) + rng.normal(0, 0.3 / n_channels**0.5, (n_channels, n_channels))
    return np.int16(np.c_[sources @ mixing, envelope])


def solved(rows, isa):
    n_channels = rows.shape[1] - 1
    whitener = Whitener(branch_for(n_channels), n_channels, isa=isa)
    whitener.add(rows, 0)
    return whitener.solve(whitener.statistics())


@pytest.mark.parametrize("n_channels", [2, 7, 23])
def test_the_pairs_are_canonical_for_the_residual_of_an_autoregression(isa, n_channels):
    rows = listening(n_channels)
    eeg = lagged(rows[:, :-1], N_LAGS)[: len(rows)]
    sound = lagged(sound_features(rows[:, -1].astype(float)), SOUND_LAGS)[: len(rows)]
    past, now = eeg[:, :-n_channels], eeg[:, -n_channels:]
    residual = now - past @ np.linalg.lstsq(past, now, rcond=None)[0]
    eeg_basis, _ = linalg.qr(residual, mode="economic")
    latencies, covariance = np.repeat(np.arange(SOUND_LAGS)[::-1], 2), sound.T @ sound
    ridge = 0.1 + 4 / (1 + len(rows) / 4800) * ((latencies - 4) / 5) ** 2
    covariance += np.diag(ridge) * covariance.diagonal().mean()
    sound_basis = sound @ linalg.inv(linalg.cholesky(covariance))
    left, correlations, right = np.linalg.svd(eeg_basis.T @ sound_basis)

    eeg_filters, sound_filters = np.split(solved(rows, isa), [N_PAIRS * N_LAGS * n_channels])
    responses = eeg @ eeg_filters.reshape(N_PAIRS, -1).T
    expected = sound @ sound_filters.reshape(N_PAIRS, -1).T
    for pair in (0, 1):  # the EEG's shrinkage is all that differs
        assert abs(np.corrcoef(responses[:, pair], eeg_basis @ left[:, pair])[0, 1]) > 0.98
        assert abs(np.corrcoef(expected[:, pair], sound_basis @ right[pair])[0, 1]) > 0.995
        assert responses[:, pair] @ expected[:, pair] > 0
    scales = responses.std(axis=0)
    assert scales[1] / scales[0] == pytest.approx(correlations[1] / correlations[0], rel=0.15)


def test_statistics_of_separate_runs_add():
    first, second = np.split(listening(3, 1001), [500])
    whiteners = [Whitener(branch_for(3), 3) for _ in range(3)]
    for index, rows in [(0, first), (1, second), (2, first), (2, second)]:
        whiteners[index].add(rows, 0)
    one, other, both = (whitener.statistics() for whitener in whiteners)
    np.testing.assert_array_equal(one + other, both)


@pytest.mark.parametrize("silent", [slice(0, 3), slice(3, 4)], ids=["eeg", "sound"])
def test_silence_determines_no_decoder(isa, silent):
    rows = listening(3, 1000)
    rows[:, silent] = 0
    with pytest.raises(InputError, match="flat or missing"):
        solved(rows, isa)
