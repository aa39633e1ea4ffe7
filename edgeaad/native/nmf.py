"""The pass over a spectrogram that each NMF iteration makes, in C and on every core."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.native.binding import Isa, ffi, lib

Float32 = NDArray[np.float32]
FRAMES: int = lib.EAAD_NMF_FRAMES
BINS: int = lib.EAAD_NMF_BINS
COMPONENTS: int = lib.EAAD_NMF_COMPONENTS
FLOOR = 1e-9
JOB_FRAMES = 6 * FRAMES  # fixed, so that the number of threads cannot change a sum
ALIGNMENT = 64  # bytes, so that no vector straddles two cache lines


class NmfPass:
    """Holds `v`, (n_frames, n_bins), and the activations `h`, (n_frames, n_components), padded and
    tiled as the kernel wants them."""

    def __init__(
        self, v: Float32, n_components: int, isa: Isa = Isa.BEST, threads: int | None = None
    ) -> None:
        n_frames, n_bins = _round_up(len(v), FRAMES), _round_up(v.shape[1], BINS)
        n = _round_up(n_components, COMPONENTS)
        tiles, block = _zeros(n_frames, n_bins), _zeros(FRAMES, n_bins)
        for first in range(0, n_frames, FRAMES):
            frames = v[first : first + FRAMES]
            block[len(frames) :] = 0
            block[: len(frames), : v.shape[1]] = np.maximum(frames, FLOOR)
            tiles[first : first + FRAMES] = _panels(block).reshape(block.shape)
        h, contrast = _zeros(n_frames, n), _zeros(n_frames, n)
        self.h, self.contrast = h[: len(v), :n_components], contrast[: len(v), :n_components]

        self._w, self._costs = _zeros(n, n_bins), _zeros(n)
        self._panels, self._transposed = _zeros(n_bins // BINS, n, BINS), _zeros(n_bins, n)
        arrays = map(_floats, (self._panels, self._transposed, self._costs))
        self._dictionary = ffi.new("eaad_nmf_dictionary *", [n_bins, n, *arrays, FLOOR])
        parts = [slice(first, first + JOB_FRAMES) for first in range(0, n_frames, JOB_FRAMES)]
        self._gradients = _zeros(len(parts), *self._panels.shape)
        self._jobs = [
            (len(v[at]), *map(_floats, (tiles[at], contrast[at], h[at], sums, _zeros(FRAMES, n))))
            for at, sums in zip(parts, self._gradients, strict=True)
        ]
        self._isa = isa
        threads = min(threads or os.cpu_count() or 1, len(parts))
        self._map = map if threads == 1 else ThreadPoolExecutor(threads).map

    def run(self, w: Float32, sparsity: float) -> Float32:
        """Update `h` for the dictionary `w`, (n_components, n_bins), and return Hᵀ(V / HW).

        `contrast` joins the update's numerator where it is positive, and its divisor elsewhere.
        """
        used = slice(len(w)), slice(w.shape[1])
        self._w[used] = w
        self._panels[:], self._transposed[:] = _panels(self._w), self._w.T
        self._costs[:] = np.maximum(self._w.sum(axis=1) + sparsity, FLOOR)
        list(
            self._map(
                lambda job: lib.eaad_nmf_update(self._dictionary, *job, self._isa), self._jobs
            )
        )
        total: Float32 = self._gradients.sum(axis=0)
        return total.swapaxes(0, 1).reshape(self._w.shape)[used]


def _round_up(n: int, step: int) -> int:
    return -(-n // step) * step


def _zeros(*shape: int) -> Float32:
    size = int(np.prod(shape))
    room = np.zeros(size + ALIGNMENT // 4, np.float32)
    return room[-room.ctypes.data % ALIGNMENT // 4 :][:size].reshape(shape)


def _panels(rows: Float32) -> Float32:
    return rows.reshape(len(rows), -1, BINS).swapaxes(0, 1)


def _floats(array: Float32) -> Any:
    return ffi.from_buffer("float[]", array)
