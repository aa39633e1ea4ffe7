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
        self._tangent, self._memory = create(
            "tangent",
            "cannot make a tangent space",
            n_channels=n,
            whitener_q30=ffi.from_buffer("int32_t[]", np.ascontiguousarray(whitener_q30)),
            isa=isa,
        )

    def features_q16(self, window: Int16) -> Int32 | None:
        """As `eaad_tangent_features`, from (n_samples, n_channels); None if the window has none."""
        n = self._n_channels
        samples = ffi.from_buffer("int16_t[]", exact_rows(window, np.int16, n, "a window"))
        features = np.empty(n * (n + 1) // 2, np.int32)
        out = ffi.from_buffer("int32_t[]", features)
        status = lib.eaad_tangent_features(self._tangent, samples, len(window), out)
        if status == lib.EAAD_E_SINGULAR:
            return None
        check(status)
        return features
