import importlib.util
import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from edgeaad.errors import InputError
from edgeaad.native.envelope import Envelope
from edgeaad.simulation.listener import PRESETS, Listener
from edgeaad.simulation.scene import BLOCK_S


@pytest.fixture(scope="module")
def plain():
    """The plain float64 decoders that the presets were calibrated with."""
    path = Path(__file__).resolve().parents[2] / "tools" / "calibrate_simulator.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def cohort_correlations(plain, preset, n_listeners, **options):
    """(n_listeners, n_windows, 2) on 10 s windows."""
    listeners = (Listener(seed, preset, **options) for seed in range(n_listeners))
    sessions = (plain.session(listener, n_trials=6, seconds=200) for listener in listeners)
    return np.array([plain.reconstruction_correlations(trials)[10] for trials in sessions])


def test_scalp_listeners_have_the_published_correlations(plain):
    r = cohort_correlations(plain, "scalp", 8)
    assert r.mean((0, 1)) == pytest.approx([0.116, 0.035], abs=0.02)
    assert r.std(1).mean() == pytest.approx(0.094, abs=0.008)


def test_ceegrid_listeners_are_much_weaker_but_above_chance(plain):
    attended, ignored = cohort_correlations(plain, "ceegrid", 6).mean((0, 1))
    assert 0.008 < attended - ignored < 0.04


def test_without_tracking_the_eeg_is_unrelated_to_the_speech(plain):
    r = cohort_correlations(plain, "scalp", 3, tracking=False)
    assert r.mean((0, 1)) == pytest.approx([0, 0], abs=0.02)


@pytest.mark.parametrize("preset", PRESETS)
def test_lateralised_rhythms_give_csp_about_70_percent(plain, preset):
    listeners = (Listener(seed, preset, lateralised=True) for seed in range(12))
    accuracy = np.mean([plain.csp_accuracy(plain.session(one, 10, 30)) for one in listeners])
    assert accuracy == pytest.approx(0.7, abs=0.08)


def test_the_response_follows_a_switch(plain):
    listener = Listener(1)
    training = map(plain.lagged_eeg_and_envelopes, plain.session(listener, 4, 300))
    x, envelopes = map(np.vstack, zip(*training, strict=True))
    decoder = np.linalg.lstsq(x, envelopes[:, 0], rcond=1e-3)[0]
    x, envelopes = plain.lagged_eeg_and_envelopes(listener.trial(1200, switch_every=600))
    first, second = (
        np.corrcoef(half.T)[0, 1:] for half in np.split(np.c_[x @ decoder, envelopes], 2)
    )
    assert first[0] > first[1] + 0.02
    assert second[1] > second[0] + 0.02


def test_attention_moves_round_the_talkers():
    trial = Listener(n_talkers=3, lateralised=True).trial(16, attended=1, switch_every=4)
    np.testing.assert_array_equal(trial.attended, np.repeat([1, 2, 0, 1], 500))
    np.testing.assert_array_equal(trial.direction, trial.attended)
    assert Listener().trial(1).direction is None


def test_a_seed_and_a_number_fix_the_trial_and_each_call_gives_a_new_one():
    listener = Listener(3)
    first, second = listener.trial(12), listener.trial(12)
    again = Listener(3).trial(25, number=1, with_audio=True)
    np.testing.assert_array_equal(again.eeg[:1500], second.eeg)
    np.testing.assert_array_equal(again.envelopes[:1500], second.envelopes)
    for other in (second, Listener(4).trial(12)):
        assert not np.allclose(first.envelopes, other.envelopes)
        assert not np.allclose(first.eeg, other.eeg)


@pytest.mark.parametrize(("fs", "n_channels"), [(250, 8), (64, 1), (128, 64), (2048, 128)])
def test_other_rates_and_channel_counts(fs, n_channels):
    trial = Listener(fs=fs, n_channels=n_channels).trial(2.5)
    assert trial.eeg.shape == (2.5 * fs, n_channels)
    assert np.isfinite(trial.eeg).all()


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_the_eeg_is_as_dirty_as_real_eeg(mains_hz):
    trial = Listener(mains_hz=mains_hz).trial(300)
    eeg = trial.eeg.astype(float)
    assert 30e3 < np.abs(eeg).max() < 187.5e3  # offsets, but within a Cyton's rails

    f, power = signal.welch(eeg[:, trial.channels.index("O1")], trial.fs, nperseg=500)
    at = dict(zip(f, power, strict=True))
    assert at[1] > 10 * at[30]
    assert power[(f > 8) & (f < 12)].max() > 2 * at[6]
    assert at[mains_hz] > 100 * at[40]

    slow = signal.sosfiltfilt(signal.butter(2, (0.3, 9), "band", fs=125, output="sos"), eeg, 0)
    blinks, _ = signal.find_peaks(slow[:, trial.channels.index("Fp1")], 80, distance=40)
    assert 40 < len(blinks) < 100
    assert np.median(np.abs(np.corrcoef(slow.T))) > 0.3


def test_blocks_join_without_a_seam():
    """A seam would make the high-passed signal larger where blocks meet than elsewhere."""
    trial = Listener(fs=250, mains_hz=50).trial(30 * BLOCK_S, with_audio=True)
    for x in (trial.eeg, trial.envelopes):
        jolts = np.abs(np.diff(x.astype(float), 2, axis=0, prepend=x[:1], append=x[-1:]))
        by_place = jolts.reshape(30, -1, x.shape[1])[1:].mean((0, 2))
        assert by_place[0] < by_place[5:-5].max()
    steps = np.abs(np.diff(trial.audio, axis=0))
    at_seams = steps[BLOCK_S * 16000 - 1 :: BLOCK_S * 16000]
    assert at_seams.mean() < 2 * steps.mean()


def test_a_stream_does_not_grow():
    stream = Listener(fs=64, n_channels=1).stream(switch_every=60)
    tracemalloc.start()
    try:
        held = []
        for n_blocks in (30, 360):
            for _ in itertools.islice(stream, n_blocks):
                pass
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] < held[0] + 300e3


def test_synthetic_audio_has_the_envelope_that_the_listener_follows(plain):
    trial = Listener(n_talkers=4).trial(60, with_audio=True)
    measured = Envelope(trial.audio_fs, 4, trial.fs).process(trial.audio)
    both = plain.band_pass(np.c_[trial.envelopes, measured], trial.fs, (1, 9), 2)
    r = np.corrcoef(both.T)[:4, 4:]
    assert r.diagonal().min() > 0.9
    assert np.abs(r - np.diag(r.diagonal())).max() < 0.2
    assert 0.1 < np.abs(trial.audio).max() < 1


def test_supplied_audio_is_looped_and_tracked_as_well_as_synthetic_speech(plain):
    sound = Listener(9).trial(95, with_audio=True).audio[::2] * 0.2
    listener = Listener(1)
    trial = listener.trial(100, audio=sound, audio_fs=8000, with_audio=True)
    np.testing.assert_array_equal(trial.audio, np.r_[sound, sound[:40000]])
    np.testing.assert_array_equal(trial.envelopes, Envelope(8000, 2, 125).process(trial.audio))

    trials = [listener.trial(300, attended=k % 2, audio=sound, audio_fs=8000) for k in range(4)]
    supplied = plain.reconstruction_correlations(trials)[60].mean(0)
    synthetic = plain.reconstruction_correlations(plain.session(listener, 4, 300))[60].mean(0)
    assert supplied == pytest.approx(synthetic, abs=0.045)


@pytest.mark.parametrize(
    ("listener", "trial", "cause"),
    [
        ({"preset": "cap"}, {}, "scalp or ceegrid"),
        ({"seed": -1}, {}, "seed"),
        ({"n_talkers": 5}, {}, "talkers"),
        ({"fs": 100.5}, {}, "rate"),
        ({"n_channels": 0}, {}, "channels"),
        ({}, {"seconds": 0}, "positive"),
        ({}, {"seconds": np.nan}, "positive"),
        ({}, {"attended": 2}, "attended talker"),
        ({}, {"switch_every": 0}, "switch"),
        ({}, {"audio": np.ones((16000, 2))}, "audio_fs"),
        ({}, {"audio": np.ones((16000, 3)), "audio_fs": 8000}, "shape"),
        ({}, {"audio": np.zeros((16000, 2)), "audio_fs": 8000}, "silent"),
    ],
)
def test_bad_input_is_refused(listener, trial, cause):
    with pytest.raises(InputError, match=cause):
        Listener(**listener).trial(**{"seconds": 1} | trial)
