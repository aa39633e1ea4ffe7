"""CSP log-energy features of conditioned EEG."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Int16, Int32, Isa, check, ffi, lib

MAX_FILTERS: int = lib.EAAD_MAX_FILTERS


class SpatialFilters:
    """`weights` is int16, (n_bands, n_filters, n_channels)."""

    def __init__(self, weights: Int16, isa: Isa = Isa.BEST) -> None:
        if weights.dtype != np.int16 or weights.ndim != 3:
            raise InputError("weights must be int16 of shape (n_bands, n_filters, n_channels)")
        n_bands, n_filters, n_channels = weights.shape
        self._bank = ffi.from_buffer("int16_t[]", weights.copy()), n_bands, n_filters, n_channels
        self._row_shape, self._n_features = (n_bands, n_channels), n_bands * n_filters
        self._isa = int(isa.resolve())

    def features_q16(self, window: Int16) -> Int32:
        """Each filter's log2 mean square, from a window (n_samples, n_bands, n_channels)."""
        features = np.empty(self._n_features, np.int32)
        out = ffi.from_buffer("int32_t[]", features)
        check(
            lib.eaad_csp_features(*self._bank, self._samples(window), len(window), self._isa, out)
        )
        return features

    def windows_features_q16(self, rows: Int16, starts: range, length: int) -> Int32:
        """The same, (len(starts), n_features), for the windows of `length` rows that start so."""
        if starts and not 0 <= starts[0] <= starts[-1] <= len(rows) - length:
            raise InputError("the windows must lie inside the rows")
        features = np.empty((len(starts), self._n_features), np.int32)
        samples, out = self._samples(rows), ffi.from_buffer("int32_t[]", features)
        measure, width = partial(lib.eaad_csp_features, *self._bank), prod(self._row_shape)
        for index, start in enumerate(starts):
            check(
                measure(samples + start * width, length, self._isa, out + index * self._n_features)
            )
        return features

    def _samples(self, rows: Int16) -> Any:
        if rows.dtype != np.int16 or rows.shape[1:] != self._row_shape:
            raise InputError(f"a window must be int16 rows of shape {self._row_shape}")
        return ffi.from_buffer("int16_t[]", np.ascontiguousarray(rows))
