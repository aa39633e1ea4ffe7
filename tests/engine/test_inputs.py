"""Floats to counts, against the rules written out in numpy."""

import numpy as np
import pytest

from edgeaad import Engine
from edgeaad.engine.inputs import Inputs
from edgeaad.errors import InputError
from edgeaad.native.quantize import (
    AUDIO_VALID,
    EEG_VALID,
    LOST_VALUE,
    EnvelopeQuantizer,
    quantize_audio,
    quantize_eeg,
)
from support.listeners import easy_model, easy_trial

MOST = 2**25 - 1
FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def rounded(values, most):
    values = np.clip(np.nan_to_num(values), -most, most)
    return np.trunc(values + np.copysign(0.5, values))


def near_halves(rng, shape, dtype, most):
    halves = dtype(np.floor(most ** rng.uniform(-0.1, 0.99, shape)) + 0.5)
    nudged = np.nextafter(halves, halves * dtype(rng.integers(0, 3, shape)))
    return nudged * dtype(rng.choice([-1, 1], shape))


@FLOATS
def test_eeg_is_rounded_saturated_or_lost(dtype):
    rng = np.random.default_rng(0)
    eeg = near_halves(rng, (999, 5), dtype, MOST) / 64
    eeg[[3, 300, 600, 998], [0, 1, 2, 4]] = np.nan, -np.inf, 1e38, -(2.0**19)
    eeg[400] = np.nan
    counts, mask = quantize_eeg(eeg, 5)
    expected = np.where(np.isfinite(eeg), rounded(np.float64(eeg) * 64, MOST), LOST_VALUE)
    np.testing.assert_array_equal(counts, expected)
    np.testing.assert_array_equal(mask, np.where(np.arange(999) == 400, 0, EEG_VALID))


def test_audio_is_rounded_saturated_or_silenced():
    audio = near_halves(np.random.default_rng(0), (999, 2), np.float32, 2**16) / 2**15
    audio[:2] = [np.nan, np.inf], [-1, 1]
    expected = rounded(np.float64(audio) * 2**15, 2**15 - 1)
    np.testing.assert_array_equal(quantize_audio(audio, 2), expected)


@FLOATS
@pytest.mark.parametrize("n_talkers", [2, 3, 4])
def test_envelopes_follow_their_peaks_however_they_are_split(dtype, n_talkers):
    rng = np.random.default_rng(0)
    envelopes = rng.uniform(0.5, 1, (2000, n_talkers)) * np.geomspace(1, 1e3, 2000)[:, None]
    envelopes[1500:] /= 100
    envelopes[:40, 0] = 0
    lost = [100, 1700, 1701]
    envelopes[lost, 1] = np.nan, 1e12, np.inf
    envelopes = dtype(envelopes)
    valid = np.delete(np.float64(envelopes), lost, axis=0)
    first = np.where(valid > 0, valid[(valid > 0).argmax(axis=0), range(n_talkers)], 1e-9)
    expected = valid / np.maximum.accumulate(np.maximum(valid, 64 * first)) * MOST

    def quantized(cuts):
        quantizer, mask = EnvelopeQuantizer(n_talkers), np.zeros(2000, np.uint8)
        blocks = map(quantizer.process, np.split(envelopes, cuts), np.split(mask, cuts))
        return np.concatenate(list(blocks)), mask

    counts, mask = quantized([])
    assert np.flatnonzero(mask != AUDIO_VALID).tolist() == lost
    np.testing.assert_allclose(np.delete(counts, lost, axis=0), expected, rtol=0, atol=0.5001)
    for cuts in (range(2000), np.sort(rng.integers(0, 2000, 40))):
        np.testing.assert_equal(quantized(cuts), (counts, mask))


def test_too_many_envelopes_are_refused():
    with pytest.raises(InputError, match="talker"):
        Inputs(125, 1, 5).convert(np.ones((40, 1)), np.ones((40, 5)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, np.int64, ">f4"])
def test_the_engine_decides_on_floats_as_on_their_counts(dtype):
    trial = easy_trial(5)
    eeg, envelopes = np.asfortranarray(trial.eeg, dtype), trial.envelopes
    envelopes[200:210] = np.nan
    counts = Inputs(125, 6, 2).convert(np.float64(eeg), envelopes)
    expected = Engine(easy_model(), 125).process_counts(*counts)
    assert Engine(easy_model(), 125).process(eeg, envelopes) == expected != []
