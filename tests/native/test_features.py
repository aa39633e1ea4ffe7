import numpy as np
import pytest
from scipy import signal

from edgeaad.native.binding import Isa
from edgeaad.native.envelope import Envelope
from edgeaad.native.features import FEATURES, feature_stage


def noise(n):
    return np.random.default_rng(0).integers(-9000, 9000, (n, 2), dtype=np.int16)


def test_the_bands_add_up_to_the_envelope_on_every_cpu(isa):
    audio = noise(8000)
    bands = Envelope(16000, 2, 125, isa, by_band=True).process(audio)
    whole = Envelope(16000, 2, 125, isa).process(audio)
    np.testing.assert_allclose(bands.reshape(-1, 2, 15).sum(axis=2), whole, atol=30)
    np.testing.assert_array_equal(
        bands, feature_stage(15, 16000, 2, 125, Isa.PORTABLE).process(audio)
    )


@pytest.mark.parametrize("audio_fs", [8000, 44100])
@pytest.mark.parametrize(("feature", "band"), [("gammatone", 7), ("mel", 11), ("magnitude", 15)])
def test_a_tone_of_1_khz_lands_in_its_band_at_any_rate(feature, band, audio_fs):
    tone = np.sin(2 * np.pi * 1000 * np.arange(audio_fs // 4) / audio_fs)
    found = feature_stage(FEATURES[feature], audio_fs, 2, 125).process(np.c_[0 * tone, tone])
    assert found[-1].argmax() == FEATURES[feature] + band


def test_the_magnitudes_are_scipys():
    audio = noise(8000)
    expected = np.abs(signal.stft(audio.T / 2**15, nperseg=256)[2][:, 1:49, :62]) * 2**24
    found = feature_stage(48, 16000, 2, 125).process(audio)
    np.testing.assert_allclose(found, expected.reshape(96, -1).T, atol=1)


@pytest.mark.parametrize("n_features", FEATURES.values(), ids=FEATURES)
def test_the_split_into_blocks_changes_nothing(n_features):
    audio, stage = noise(20000), feature_stage(n_features, 44100, 2, 250.3)
    blocks = [stage.process(block) for block in np.split(audio, [0, 1, 176, 177, 9000])]
    whole = feature_stage(n_features, 44100, 2, 250.3).process(audio)
    assert len(whole) == int(20000 * 250.3 / 44100)
    np.testing.assert_array_equal(np.concatenate(blocks), whole)
