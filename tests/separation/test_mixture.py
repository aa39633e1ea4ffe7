from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.signal import resample_poly
from threadpoolctl import threadpool_info, threadpool_limits

from edgeaad import InputError, Mixture
from edgeaad.evaluation.music import shuffled
from edgeaad.native.envelope import Envelope
from edgeaad.native.music import unpack
from edgeaad.separation.cues import Cues
from edgeaad.separation.mixture import PRIOR
from edgeaad.separation.spectrum import N_BANDS, Spectrum
from edgeaad.simulation.band import AUDIO_FS
from support.listeners import easy_model
from support.music import keen_model, keen_trial


@cache
def duet(seconds=8):
    trial = keen_trial(["piano", "flute"], seconds)
    return trial, trial.audio[:, 0] / 2**15, trial.audio.sum(axis=1) / 2**15


def piano(audio, audio_fs=AUDIO_FS, trial=None, **settings):
    mixture = Mixture(audio, audio_fs)
    return mixture.separate(trial or duet()[0], keen_model(), "Piano", **settings)


def sdr(target, estimate):
    part = target * (target @ estimate.ravel()) / (target @ target)
    return 20 * np.log10(np.linalg.norm(part) / np.linalg.norm(estimate.ravel() - part))


@pytest.mark.parametrize(
    ("audio_fs", "n"), [(8000, 1), (8000, 70001), (44100, 5000), (96000, 3000)]
)
def test_a_mask_of_ones_gives_the_audio_back(audio_fs, n):
    audio, spectrum = np.random.default_rng(0).normal(size=(n, 2)), Spectrum(audio_fs)
    ones = np.ones((len(spectrum.times(n)), 2 * N_BANDS), np.float32)
    found = np.concatenate(list(spectrum.masked(audio, lambda frames: ones[frames])))
    np.testing.assert_allclose(found, audio, atol=1e-5)


@pytest.mark.parametrize("delay", [0, 0.4])
def test_the_cues_are_in_step_with_the_sound(delay):
    trial, model, times = duet(20)[0], keen_model().with_delay(delay), np.arange(18 * 64) / 64
    late = replace(
        trial, eeg=np.pad(trial.eeg, [(round(125 * delay), 0), (0, 0)], "edge"), attended=None
    )
    cues = Cues(model, late, times).decode(unpack(model, 1).filters).sum(axis=1)
    envelope = Envelope(AUDIO_FS, 2, 64).process(trial.audio)[: len(times), 0]
    correlations = [np.corrcoef(np.roll(cues, lag), envelope)[0, 1] for lag in range(-8, 9)]
    assert abs(np.argmax(correlations) - 8) <= 1
    assert max(correlations) > 0.3


def test_the_eeg_adds_to_the_dictionary_and_shuffled_eeg_does_not():
    trial = keen_trial(["drums", "piano"], 20)
    target, audio = trial.audio[:, 0] / 2**15, trial.audio.sum(axis=1) / 2**15
    mixture = Mixture(audio, AUDIO_FS)
    found, control = (mixture.separate(t, keen_model(), "drums") for t in (trial, shuffled(trial)))
    alone = sdr(target, replace(found, shares=PRIOR).audio())
    assert alone > sdr(target, audio) + 1
    assert sdr(target, found.audio()) > alone + 1 > sdr(target, control.audio())
    assert found.correlation > 0.25 > 2 * abs(control.correlation)


def test_lost_eeg_is_no_evidence_that_it_follows():
    trial, _, audio = duet(20)
    eeg = trial.eeg.copy()
    eeg[6 * 125 :] = np.nan
    whole, mostly_lost = piano(audio, trial=trial), piano(audio, trial=replace(trial, eeg=eeg))
    assert 3 < mostly_lost.heard <= 6 < 17 < whole.heard <= 20
    assert replace(whole, correlation=0.2).eeg_follows
    assert not replace(mostly_lost, correlation=0.2).eeg_follows


@pytest.mark.parametrize("gain", [1e-6, 3e4])
def test_loudness_does_not_matter(gain):
    audio = duet()[2]
    np.testing.assert_allclose(piano(gain * audio).audio() / gain, piano(audio).audio(), atol=1e-3)


def test_another_rate_stereo_and_clipping_are_separated_too():
    _, target, audio = duet()
    usual = sdr(target, piano(audio).audio())
    fast = piano(resample_poly(audio, 441, 160), 44100).audio()
    assert sdr(target, resample_poly(fast, 160, 441)) > usual - 1.5
    stereo = piano(np.column_stack([audio, 0 * audio])).audio()
    assert sdr(target, stereo[:, 0]) > usual - 1.5
    assert not stereo[:, 1].any()
    clipped = audio.clip(-0.15, 0.15)
    assert sdr(target, piano(clipped).audio()) > sdr(target, clipped) + 1


def test_blas_leaves_the_cores_to_nmf_and_gets_them_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during = []
    with threadpool_limits(2, "blas"):
        before = threads()
        piano(duet()[2], progress=lambda _, done, __: done or during.append(threads()))
        assert (during, threads()) == ([{1}], before)


def test_the_settings_take_effect():
    audio = duet()[2]
    usual = piano(audio)
    assert not np.allclose(piano(audio, contrast=0).h, usual.h, atol=1e-4)
    assert not np.allclose(piano(audio, update_decoder=True).h, usual.h, atol=1e-4)
    assert np.isfinite(piano(audio, contrast=100, update_decoder=True).audio()).all()
    remix = usual.audio() + (audio[:, None] - usual.audio()) / 10
    np.testing.assert_allclose(usual.audio(20), remix, atol=1e-5)


@pytest.mark.parametrize("n", [1, 5000, 200000])
def test_silence_lost_eeg_and_unequal_lengths_give_finite_audio(n, caplog):
    trial, _, audio = duet()
    eeg, audio = trial.eeg.copy(), np.resize(audio[1000:], n)
    eeg[300:500], audio[20000:60000] = np.nan, 0
    found = piano(audio, trial=replace(trial, eeg=eeg), update_decoder=True).audio()
    assert found.shape == (n, 1)
    assert np.isfinite(found).all()
    assert not found[25000:55000].any()
    assert "start together" in caplog.text


@pytest.mark.parametrize(
    ("audio", "audio_fs", "words"),
    [
        (np.zeros(9000), 16000, "silent"),
        (np.zeros(0), 16000, "silent"),
        (np.r_[1, np.nan], 16000, "NaN"),
        (np.ones((2, 9000)), 16000, "mono or stereo"),
        (np.broadcast_to(1.0, 10**9 + 1), 16000, "split it"),
        (np.ones(9000), 100, "8000 to"),
    ],
)
def test_bad_audio_is_refused(audio, audio_fs, words):
    with pytest.raises(InputError, match=words):
        Mixture(audio, audio_fs)


def test_what_cannot_guide_it_is_refused():
    trial, _, audio = duet()
    with pytest.raises(InputError, match="EEG that varies"):
        piano(audio, trial=replace(trial, eeg=0 * trial.eeg))
    with pytest.raises(InputError, match="only a music model"):
        Mixture(audio, AUDIO_FS).separate(trial, easy_model(), "piano")
    with pytest.raises(InputError, match="no spectra"):
        Mixture(audio, AUDIO_FS).separate(trial, keen_model("envelope"), "piano")
