"""The attended direction from the EEG alone: STAnet, a small spatio-temporal attention network."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from edgeaad.decoders.direction import ORDER, DirectionDecoder, Runs
from edgeaad.decoders.features import Conditioned, Labels, condition
from edgeaad.errors import InputError, import_extra
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import ONE_Q16, Floats, Int16
from edgeaad.native.model import Branch, FrontEnd, Kind, Reference, default_branches
from edgeaad.native.stanet import N_SAMPLES, Layer, Network, layer_shapes, quantize

Windows = NDArray[np.float32]  # (n, N_SAMPLES, n_channels)
BAND = (1.0, 30.0)
EPOCHS, BATCH_SIZE = 40, 32
MIN_BATCHES_PER_EPOCH = 25  # a short recording needs as many steps, or Adam gets nowhere
MIN_SPREAD = 4  # counts: rounding noise is not to be amplified


class Stanet(DirectionDecoder):
    """Learns directions 0, 1, ... from `direction`. Training takes PyTorch; running does not.

    An epoch draws a 1 s window for each second of data, and at least 800. The same `seed` and
    `threads` give the same model on the same machine. If set, `progress` is called with the
    steps done and the steps in all, for each network that is trained.
    """

    depends_on_window = False
    progress: Callable[[int, int], None] | None = None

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

    def build(
        self, channels: Sequence[str], summaries: Sequence[Conditioned], window: float
    ) -> Model:
        return self.model_of(channels, self.train(channels, summaries))

    def train(self, channels: Sequence[str], summaries: Sequence[Conditioned]) -> dict[str, Layer]:
        """The layers in floating point, before they are quantised."""
        examples = _Examples(self.runs_by_direction(summaries, 1), reference_for(channels))
        import_extra("torch", "stanet")
        from edgeaad.decoders import stanet_torch

        rng = np.random.default_rng(self.seed)
        n_batches = self.epochs * max(ceil(examples.n_seconds / BATCH_SIZE), MIN_BATCHES_PER_EPOCH)
        start = initial_layers(len(channels), examples.n_classes, rng)
        with stanet_torch.thread_limit(self.threads):
            layers = stanet_torch.train(start, examples.draw, n_batches, rng, self.progress)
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
        if model.branch.kind != Kind.STANET:
            raise InputError(
                "only a stanet model has an attention map; train with --decoder stanet"
            )
        network = Network(model)
        usable = condition(
            recording.pick(model.channels), None, model.branch.front_end, with_audio=False
        )
        maps = [
            network.attention_q16(window) for _, run in usable.runs() for window in seconds_of(run)
        ]
        if not maps:
            raise InputError("the recording has no whole second of usable EEG")
        weights: Floats = np.mean(maps, axis=0) / ONE_Q16
        return weights


def reference_for(channels: Sequence[str]) -> Reference:
    """The average, if there are enough channels to spare one."""
    return default_branches(len(channels))[0].reference


def referenced(windows: Int16, reference: Reference) -> Windows:
    """As in the engine, a channel that is silent for a whole window is left out of its average."""
    samples = windows.astype(np.float32)
    if reference == Reference.AVERAGE:
        good = windows.any(axis=1, keepdims=True)
        n_good = np.maximum(good.sum(axis=2, keepdims=True, dtype=np.float32), 1)
        samples -= good * (samples.sum(axis=2, keepdims=True) / n_good)
    return samples


def seconds_of(run: Int16) -> Int16:
    """The whole seconds in a stretch of conditioned rows, (n, N_SAMPLES, n_channels)."""
    return run[: len(run) - len(run) % N_SAMPLES].reshape(-1, N_SAMPLES, run.shape[-1])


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

    def __init__(self, classes: list[Runs], reference: Reference) -> None:
        runs = [run[:, 0] for run in chain(*classes)]
        self._rows, self._reference = np.concatenate(runs), reference
        # Whole windows start in each run but for its last samples. They are in order of class.
        whole = [np.arange(len(run)) <= len(run) - N_SAMPLES for run in runs]
        self._starts = np.flatnonzero(np.concatenate(whole))
        ends = np.cumsum([0, *(sum(map(len, of_class)) for of_class in classes)])
        self._first_of_class = np.searchsorted(self._starts, ends)

        seconds = (referenced(seconds_of(run), reference) for run in runs)
        powers = np.concatenate([np.mean(windows**2, axis=1) for windows in seconds])
        spreads = np.sqrt(powers.mean(axis=0))
        self.n_classes, self.n_seconds = len(classes), len(powers)
        # Nothing is learned about an electrode that was never good, so it must stay unheard.
        self.scales = (spreads > 0) / np.maximum(spreads, MIN_SPREAD)

    def draw(self, rng: np.random.Generator) -> tuple[Windows, Labels]:
        labels = rng.integers(self.n_classes, size=BATCH_SIZE)
        drawn = rng.integers(self._first_of_class[labels], self._first_of_class[labels + 1])
        windows = self._rows[self._starts[drawn, np.newaxis] + np.arange(N_SAMPLES)]
        return referenced(windows, self._reference) * self.scales, labels
