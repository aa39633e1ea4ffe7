"""Simulated listeners and their models, made once for all tests."""

from dataclasses import replace
from functools import cache

import numpy as np

from edgeaad import Csp, Recording, StimulusReconstruction

CHANNELS = ("Fz", "Cz", "T7", "T8", "P7", "P8")


def easy_trial(seconds=60, attended=0, *, fs=125, n_talkers=2, seed=0):
    """EEG that follows the attended talker plainly, 100 ms late, and is louder on their side."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * fs)) / fs

    def rhythm(delay):
        waves = np.random.default_rng([seed, 1]).uniform((1, 0), (9, 7), (n_talkers, 40, 2))
        return np.stack(
            [np.cos(np.outer(t - delay, 2 * np.pi * w[:, 0]) + w[:, 1]).sum(1) for w in waves], 1
        )

    eeg = rng.normal(0, fs**0.5, (len(t), len(CHANNELS)))
    eeg[:, 2 + attended % 2] *= 2
    eeg += np.outer(rhythm(0.1)[:, attended], [0.3, 0.5, 0, 0, -0.4, -0.3]) + 1e4 * np.arange(6)
    labels = np.full(len(t), attended)
    return Recording(eeg, fs, CHANNELS, 30 + rhythm(0), attended=labels, direction=labels % 2)


def with_audio(recording, audio_fs=16000):
    """The same trial with noise whose envelope it is, in place of the envelopes."""
    t = np.arange(round(recording.duration * audio_fs)) / audio_fs
    envelope_t = np.arange(len(recording.eeg)) / recording.fs
    loudness = np.stack([np.interp(t, envelope_t, s / s.max()) for s in recording.envelopes.T], 1)
    audio = np.random.default_rng(0).normal(0, 0.1, loudness.shape) * loudness ** (1 / 0.6)
    return replace(recording, envelopes=None, audio=audio.astype(np.float32), audio_fs=audio_fs)


@cache
def easy_trials():
    return [easy_trial(30, attended=i % 2, seed=100 + i) for i in range(4)]


@cache
def easy_model(decoder="sr"):
    return {"sr": StimulusReconstruction, "csp": Csp}[decoder]().fit(easy_trials()).model_
