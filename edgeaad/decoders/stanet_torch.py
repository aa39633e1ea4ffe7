"""STAnet in floating point, and its training. Importing this module takes PyTorch."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import sqrt

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits, conv1d, elu, linear, max_pool1d

from edgeaad.decoders.features import Labels
from edgeaad.native.stanet import Layer

Tensors = Mapping[str, tuple[torch.Tensor, ...]]
Dropout = Callable[[torch.Tensor], torch.Tensor]
LEARNING_RATE = 1e-2  # falling to 0; the published 1e-3 needs hundreds of epochs
STEPS_PER_REPORT = 10
AFFINITY_SCALE = 1 / sqrt(128)  # as published, though keys have 50 values


def tensors_of(layers: Mapping[str, Layer], *, trainable: bool = False) -> Tensors:
    return {
        name: tuple(torch.tensor(a, dtype=torch.float32, requires_grad=trainable) for a in layer)
        for name, layer in layers.items()
    }


def forward(layers: Tensors, eeg: torch.Tensor, drop: Dropout = lambda x: x) -> torch.Tensor:
    """Logits (n, n_classes) of windows (n, 64, n_channels) in the model's reference."""

    def dense(name: str, x: torch.Tensor) -> torch.Tensor:
        weights, biases = layers[name]
        return linear(drop(x), weights.flatten(1), biases)

    gains, offsets = layers["norm"]
    eeg = eeg * gains.flatten() + offsets
    slopes, intercepts = (values.reshape(-1, 1, 1, 1) for values in layers["lines"])
    highest = elu((eeg * slopes + intercepts).amax(0))  # ELU rises, so it can follow the maximum
    mask = elu(dense("excite", elu(dense("squeeze", highest))))

    taps, biases = layers["filters"]
    filtered = conv1d((mask * eeg).transpose(1, 2), taps.transpose(1, 2), biases, padding=2)
    features = max_pool1d(filtered, 2).tanh().transpose(1, 2)

    affinity = elu(dense("keys", features)) @ elu(dense("queries", features)).transpose(1, 2)
    attention = (affinity * AFFINITY_SCALE).softmax(1)  # as published, columns add up to 1
    return dense("output", (attention @ dense("values", features).tanh()).flatten(1))


def upper_lines(slopes: torch.Tensor, intercepts: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The few lines that are highest somewhere. The rest change no output and get no gradient."""
    a, b = (values.detach().double().numpy().ravel() for values in (slopes, intercepts))
    i, j = np.nonzero(a[:, np.newaxis] > a)
    crossings = np.unique((b[j] - b[i]) / (a[i] - a[j]))
    reach = 2 * np.abs(crossings).max(initial=1)
    edges = np.concatenate(([-reach], crossings, [reach]))
    between = (edges[:-1] + edges[1:]) / 2
    kept = torch.from_numpy(np.unique((np.outer(between, a) + b).argmax(axis=1)))
    return slopes[kept], intercepts[kept]


def train(
    start: Mapping[str, Layer],
    draw_batch: Callable[[np.random.Generator], tuple[NDArray[np.float32], Labels]],
    n_batches: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Layer]:
    """A step of Adam on each batch of windows and labels. PyTorch's own generator is not used."""

    def drop_half(x: torch.Tensor) -> torch.Tensor:
        return x * torch.from_numpy(rng.integers(2, size=x.shape, dtype=bool) * np.float32(2))

    layers = tensors_of(start, trainable=True)
    parameters = [tensor for layer in layers.values() for tensor in layer]
    optimiser = torch.optim.Adam(parameters, LEARNING_RATE, fused=True)
    targets = torch.eye(len(start["output"].biases))
    for done in range(n_batches):
        if progress and done % STEPS_PER_REPORT == 0:
            progress(done, n_batches)
        windows, labels = map(torch.from_numpy, draw_batch(rng))
        logits = forward({**layers, "lines": upper_lines(*layers["lines"])}, windows, drop_half)
        binary_cross_entropy_with_logits(logits, targets[labels]).backward()
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / n_batches)
        optimiser.step()
        optimiser.zero_grad()
    return {name: Layer(*(t.detach().double().numpy() for t in layers[name])) for name in layers}


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
