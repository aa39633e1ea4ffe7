"""STAnet in integers: its layers, their quantisation, and inference on conditioned EEG."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Floats, Int16, Int32, Isa, create, ffi, lib
from edgeaad.native.model import NativeModel

N_SAMPLES: int = lib.EAAD_STANET_SAMPLES
INT16_MAX = np.iinfo(np.int16).max


class Layer(NamedTuple):
    weights: Floats  # (n_outputs, n_taps, n_inputs)
    biases: Floats  # (n_outputs,)


def layer_shapes(n_channels: int, n_classes: int) -> dict[str, tuple[int, int, int]]:
    """The shape of each layer's weights, in the model's order."""
    return {
        "norm": (n_channels, 1, 1),
        "lines": (10, 1, 1),
        "squeeze": (8, 1, n_channels),
        "excite": (n_channels, 1, 8),
        "filters": (5, 5, n_channels),
        "keys": (50, 1, 5),
        "queries": (50, 1, 5),
        "values": (5, 1, 5),
        "output": (n_classes, N_SAMPLES // 2, 5),
    }


def quantize(layers: Mapping[str, Layer]) -> tuple[Int16, Int32]:
    """A model's `weights` and `classifier`, from layers that take conditioned samples as they are.

    Each layer gets the most fraction bits with which no input can overflow its sums.
    """
    arrays, shifts = [], []
    for name, (weights, biases) in layers.items():
        scaled = weights * lib.EAAD_STANET_ONE if name == "norm" else weights
        shift = next((s for s in range(lib.EAAD_STANET_MAX_SHIFT, 0, -1) if _fit(scaled * 2**s)), 0)
        if not (shift and np.abs(biases * lib.EAAD_STANET_ONE).max() <= INT16_MAX):
            raise InputError(f"the {name} layer does not fit 16 bits; train for fewer epochs")
        arrays += [scaled.ravel() * 2**shift, biases * lib.EAAD_STANET_ONE]
        shifts.append(shift)
    return np.rint(np.concatenate(arrays)).astype(np.int16), np.array(shifts, np.int32)


def _fit(weights: Floats) -> bool:
    sizes = np.abs(np.rint(weights))
    largest_sum = sizes.sum(axis=(1, 2)).max()
    return bool(sizes.max() <= INT16_MAX and largest_sum <= lib.EAAD_STANET_MAX_WEIGHT_SUM)


class Network:
    """The network of a STAnet model. A window is conditioned EEG, int16 (64, n_channels)."""

    def __init__(self, model: NativeModel, isa: Isa = Isa.BEST) -> None:
        c_model, _kept = model.to_c()
        self._net, self._memory = create("stanet", "cannot run STAnet", model=c_model, isa=isa)
        self._shape = (N_SAMPLES, len(model.channels))
        self._logits = np.empty(model.branch.n_classes, np.int32)
        self._out = ffi.from_buffer("int32_t[]", self._logits)

    def logits_q16(self, window: Int16) -> Int32:
        """Each direction's output before its sigmoid, (n_classes,)."""
        if window.dtype != np.int16 or window.shape != self._shape:
            raise InputError(f"a window must be int16 of shape {self._shape}")
        samples = ffi.from_buffer("int16_t[]", np.ascontiguousarray(window))
        lib.eaad_stanet_process(self._net, samples, self._out)
        return self._logits.copy()

    def attention_q16(self, window: Int16) -> Int32:
        """The mean magnitude of each electrode's mask, (n_channels,)."""
        self.logits_q16(window)
        attention = np.empty(self._shape[1], np.int32)
        lib.eaad_stanet_attention(self._net, ffi.from_buffer("int32_t[]", attention))
        return attention
