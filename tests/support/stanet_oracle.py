"""STAnet as published, stage by stage in float64, and networks to try it on."""

import numpy as np

from edgeaad.decoders.stanet import initial_layers
from edgeaad.native.stanet import Layer


def elu(x):
    return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))


def logits_and_mask(layers, window):
    def dense(name, x):
        weights, biases = layers[name]
        return x @ weights.reshape(len(weights), -1).T + biases

    eeg = window.astype(float)
    good = window.any(axis=0)
    if len(good) >= 4 and good.any():
        eeg[:, good] -= eeg[:, good].mean(axis=1, keepdims=True)
    eeg = eeg * layers["norm"].weights.ravel() + layers["norm"].biases
    mask = elu(dense("excite", elu(dense("squeeze", elu(dense("lines", eeg[..., None])).max(2)))))
    padded = np.pad(mask * eeg, ((2, 2), (0, 0)))
    filtered = np.tanh(dense("filters", np.hstack([padded[i : i + 64] for i in range(5)])))
    features = filtered.reshape(32, 2, 5).max(axis=1)
    powers = np.exp(elu(dense("keys", features)) @ elu(dense("queries", features)).T / 128**0.5)
    attended = powers / powers.sum(axis=0) @ np.tanh(dense("values", features))
    return dense("output", attended.ravel()), mask


def random_layers(n_channels, n_classes=2, seed=0):
    """With biases, and with keys and queries large enough for the attention to be uneven."""
    rng = np.random.default_rng(seed)
    gains = {"norm": rng.uniform(0.5, 1.5, (n_channels, 1, 1)) / 128, "keys": 5, "queries": 5}
    return {
        name: Layer(weights * gains.get(name, 1), rng.normal(0, 0.1, len(biases)))
        for name, (weights, biases) in initial_layers(n_channels, n_classes, rng).items()
    }


def random_windows(n, n_channels, seed=0):
    noise = np.random.default_rng([seed, 1]).normal(0, 128, (n, 64, n_channels))
    return np.rint(noise).astype(np.int16)


def names(n_channels):
    return [f"E{i}" for i in range(n_channels)]
