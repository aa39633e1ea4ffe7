"""The base case, the sizes that vary about it, and correlated noise of those sizes."""

import numpy as np

from edgeaad import Recording
from edgeaad.decoders import DECODERS
from peers import RNG

FS, N_CHANNELS, N_TRIALS = 125, 16, 4
CHANNELS, RATES = (8, 16, 23, 64, 128), (250, 500, 1000)
MINUTE, HOUR = 60, 3600


def noise_trial(seconds, n_channels=N_CHANNELS, fs=FS, n_talkers=2, label=0):
    """The EEG follows the attended envelope a little, so that learners without labels settle."""
    n, mixing = seconds * fs, np.random.default_rng(0).normal(size=(n_channels, n_channels))
    envelopes = RNG.random((n, n_talkers), np.float32)
    sources = RNG.standard_normal((n, n_channels), np.float32)
    sources[:, 0] += envelopes[:, label]
    eeg, labels = sources @ np.float32(20 * mixing / n_channels**0.5), np.full(n, label)
    names = [f"E{i}" for i in range(n_channels)]
    return Recording(eeg, fs, names, envelopes, attended=labels, direction=labels)


def noise_trials(seconds, *shape):
    return [noise_trial(seconds // N_TRIALS, *shape, label=i % 2) for i in range(N_TRIALS)]


def noise_audio(seconds, audio_fs, n_talkers):
    return 0.1 * RNG.standard_normal((seconds * audio_fs, n_talkers), np.float32)


def built(name, trials):
    decoder = DECODERS[name]()
    return decoder.build(trials[0].channels, list(map(decoder.summarise, trials)), 1)
