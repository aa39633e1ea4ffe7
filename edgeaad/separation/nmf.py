"""Contrastive non-negative matrix factorisation (Cantisani, Essid and Richard, 2021)."""

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.native.binding import Isa
from edgeaad.native.nmf import FLOOR, Float32, NmfPass


class Nmf:
    """`v`, (n_frames, n_bins), as activations `h`, (n_frames, K), times a dictionary `w`,
    (K, n_bins), by multiplicative updates of the Kullback-Leibler divergence.

    `h_sparsity` and `w_sparsity` weigh each factor's sum. Every activation keeps unit length.
    """

    def __init__(
        self,
        v: ArrayLike,
        h: ArrayLike,
        w: ArrayLike,
        *,
        h_sparsity: float = 0.0,
        w_sparsity: float = 0.0,
        isa: Isa = Isa.BEST,
        threads: int | None = None,
    ) -> None:
        self.w: Float32 = np.maximum(np.asarray(w, np.float32), FLOOR)
        self.h_sparsity, self.w_sparsity = h_sparsity, w_sparsity
        self._pass = NmfPass(np.asarray(v, np.float32), len(self.w), isa, threads)
        self.h = self._pass.h
        self.h[:] = np.maximum(h, FLOOR)
        self._renormalise()

    def step(self, cues: Float32 | None = None, n_attended: int = 0, contrast: float = 0.0) -> None:
        """One iteration. With the weight `contrast`, it draws the first `n_attended` activations
        towards `cues`, (n_frames, any) in columns of unit length, and pushes the others away."""
        if cues is not None:
            likeness = np.float32(contrast) * (cues.T @ self.h)
            likeness[:, n_attended:] *= -1
            np.matmul(cues, likeness, out=self._pass.contrast)
        else:
            self._pass.contrast[:] = 0
        gradient = self._pass.run(self.w, self.h_sparsity)
        gradient /= self._renormalise()[:, None]  # as if it had been taken after that
        costs = np.einsum("tk->k", self.h) + np.float32(self.w_sparsity)
        self.w = np.maximum(self.w * gradient / costs[:, None], FLOOR)

    def _renormalise(self) -> Float32:
        lengths: Float32 = np.sqrt(np.einsum("tk,tk->k", self.h, self.h))
        self.h *= 1 / lengths
        self.w *= lengths[:, None]
        return lengths
