"""Tangent-space features of conditioned EEG."""

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Int16, Int32, Isa, check, create, exact_rows, ffi, lib


class TangentSpace:
    """`whitener_q30` is int32, (n_channels, n_channels): the reference point to the power -1/2."""

    def __init__(self, whitener_q30: Int32, isa: Isa = Isa.BEST) -> None:
        n = self._n_channels = len(whitener_q30)
        if whitener_q30.dtype != np.int32 or whitener_q30.shape != (n, n):
            raise InputError("a whitener must be int32 of shape (n_channels, n_channels)")
        self.n_features = n * (n + 1) // 2
        self._tangent, self._memory = create(
            "tangent",
            "cannot make a tangent space",
            n_channels=n,
            whitener_q30=ffi.from_buffer("int32_t[]", np.ascontiguousarray(whitener_q30)),
            isa=isa,
        )

    def features_q16(self, window: Int16) -> Int32 | None:
        """As `eaad_tangent_features`, from (n_samples, n_channels); None if the window has none."""
        rows = exact_rows(window, np.int16, self._n_channels, "a window")
        features = np.empty(self.n_features, np.int32)
        samples, out = ffi.from_buffer("int16_t[]", rows), ffi.from_buffer("int32_t[]", features)
        status = lib.eaad_tangent_features(self._tangent, samples, len(window), out)
        if status == lib.EAAD_E_SINGULAR:
            return None
        check(status)
        return features
