"""The attended direction from the EEG alone: STAnet, a small spatio-temporal attention network."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.features import Conditioned, Labels, condition
from edgeaad.errors import InputError, import_extra
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import ONE_Q16, Floats, Int16
from edgeaad.native.model import MAX_DIRECTIONS, Branch, FrontEnd, Kind, Reference
from edgeaad.native.stanet import N_SAMPLES, Layer, Network, layer_shapes, quantize

Windows = NDArray[np.float32]  # (n, N_SAMPLES, n_channels)
BAND, ORDER = (1.0, 30.0), 4
EPOCHS, BATCH_SIZE = 40, 32
MIN_BATCHES_PER_EPOCH = 10  # a short recording needs as many steps, or Adam gets nowhere
MIN_SPREAD = 4  # counts: rounding noise is not to be amplified


class Stanet(Decoder[Conditioned]):
    """Learns directions 0, 1, ... from `direction`. Training takes PyTorch; running does not.

    An epoch draws as many 1 s windows as the data has seconds. The same `seed` and `threads` give
    the same model on the same machine.
    """

    def __init__(
        self,
        *,
        band: tuple[float, float] | None = None,
        epochs: int = EPOCHS,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        if epochs < 1 or threads < 1 or seed < 0:
            raise InputError("epochs and threads must be at least 1, and the seed at least 0")
        self.front_end = FrontEnd(N_SAMPLES, ORDER, (band or BAND,))
        self.epochs, self.seed, self.threads = epochs, seed, threads

    def labels(self, recording: Recording) -> Labels:
        if recording.direction is None:
            raise InputError("the recording has no `direction` labels, which stanet needs")
        if recording.direction.max() >= MAX_DIRECTIONS:
            raise InputError(f"label the directions from 0 to at most {MAX_DIRECTIONS - 1}")
        return recording.direction

    def summarise(self, recording: Recording) -> Conditioned:
        return condition(recording, self.labels(recording), self.front_end, with_audio=False)

    def build(
        self, channels: Sequence[str], summaries: Sequence[Conditioned], window: float
    ) -> Model:
        return self.model_of(channels, self.train(channels, summaries))

    def train(self, channels: Sequence[str], summaries: Sequence[Conditioned]) -> dict[str, Layer]:
        """The layers in floating point, before they are quantised."""
        examples = _Examples(summaries, reference_for(channels))
        import_extra("torch", "stanet")
        from edgeaad.decoders import stanet_torch

        rng = np.random.default_rng(self.seed)
        n_batches = self.epochs * max(ceil(examples.n_seconds / BATCH_SIZE), MIN_BATCHES_PER_EPOCH)
        start = initial_layers(len(channels), examples.n_classes, rng)
        layers = stanet_torch.train(start, examples.batches(n_batches, rng), rng, self.threads)
        gains, offsets = layers["norm"]
        return layers | {"norm": Layer(gains * examples.scales.reshape(gains.shape), offsets)}

    def model_of(self, channels: Sequence[str], layers: Mapping[str, Layer]) -> Model:
        """The integer model of floating-point layers."""
        n_classes = len(layers["output"].biases)
        branch = Branch(Kind.STANET, self.front_end, reference_for(channels), n_classes=n_classes)
        return Model(tuple(channels), branch, *quantize(layers))

    @staticmethod
    def electrode_weights(model: Model, recording: Recording) -> Floats:
        """The attention map, (n_channels,): the mean magnitude of each electrode's mask over the
        recording's usable seconds. It needs no labels."""
        network, anything = Network(model), np.zeros(len(recording.eeg), int)
        picked = recording.pick(model.channels)
        usable = condition(picked, anything, model.branch.front_end, with_audio=False)
        maps = [network.attention_q16(window) for _, window in seconds_of(usable)]
        if not maps:
            raise InputError("the recording has no whole second of usable EEG")
        weights: Floats = np.mean(maps, axis=0) / ONE_Q16
        return weights


def reference_for(channels: Sequence[str]) -> Reference:
    """The average, if there are enough channels to spare one."""
    return Model.blank(channels).branch.reference


def referenced(windows: Int16, reference: Reference) -> Windows:
    """As in the engine, a channel that is silent for a whole window is left out of its average."""
    samples = windows.astype(np.float32)
    if reference == Reference.AVERAGE:
        good = windows.any(axis=1, keepdims=True)
        n_good = np.maximum(good.sum(axis=2, keepdims=True, dtype=np.float32), 1)
        samples -= good * (samples.sum(axis=2, keepdims=True) / n_good)
    return samples


def seconds_of(summary: Conditioned) -> Iterator[tuple[int, Int16]]:
    """Each whole second of one known label, (N_SAMPLES, n_channels), without overlap."""
    for label, rows in summary.runs():
        for start in range(0, len(rows) - N_SAMPLES + 1, N_SAMPLES):
            yield label, rows[start : start + N_SAMPLES, 0]


def initial_layers(n_channels: int, n_classes: int, rng: np.random.Generator) -> dict[str, Layer]:
    """Glorot's uniform weights and no biases, after a normalisation that changes nothing."""
    layers = {}
    for name, shape in layer_shapes(n_channels, n_classes).items():
        n_outputs, n_taps, n_inputs = shape
        fan_out = n_outputs * (n_taps if name == "filters" else 1)
        limit = sqrt(6 / (n_taps * n_inputs + fan_out))
        weights = np.ones(shape) if name == "norm" else rng.uniform(-limit, limit, shape)
        layers[name] = Layer(weights, np.zeros(n_outputs))
    return layers


class _Examples:
    """Standardised windows that start anywhere, drawn equally often from each class."""

    def __init__(self, summaries: Sequence[Conditioned], reference: Reference) -> None:
        runs = [run for summary in summaries for run in summary.runs()]
        self.n_classes = 1 + max([1, *(label for label, _ in runs)])
        # The label of the window that starts at each row, if a whole one does.
        starting = [np.where(np.arange(len(r), 0, -1) >= N_SAMPLES, label, -1) for label, r in runs]
        labels = np.concatenate([[], *starting])
        self._starts = [np.flatnonzero(labels == k) for k in range(self.n_classes)]
        for label, starts in enumerate(self._starts):
            if not len(starts):
                raise InputError(
                    f"the training data has no second of usable EEG with direction {label}; "
                    "add trials of that direction"
                )
        self._rows = np.concatenate([rows[:, 0] for _, rows in runs])
        self._reference = reference

        seconds = (window for summary in summaries for _, window in seconds_of(summary))
        powers = [np.mean(referenced(w[np.newaxis], reference)[0] ** 2, axis=0) for w in seconds]
        spreads = np.sqrt(np.mean(powers, axis=0))
        self.n_seconds = len(powers)
        # Nothing is learned about an electrode that was never good, so it must stay unheard.
        self.scales = (spreads > 0) / np.maximum(spreads, MIN_SPREAD)

    def batches(self, n_batches: int, rng: np.random.Generator) -> Iterator[tuple[Windows, Labels]]:
        for _ in range(n_batches):
            labels = rng.integers(self.n_classes, size=BATCH_SIZE)
            starts = np.array([self._starts[k][rng.integers(len(self._starts[k]))] for k in labels])
            windows = self._rows[starts[:, np.newaxis] + np.arange(N_SAMPLES)]
            yield referenced(windows, self._reference) * self.scales, labels
