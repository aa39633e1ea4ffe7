"""The whitened decoder's statistics and its solver."""

import numpy as np

from edgeaad.native.binding import Int16, Int64, Isa, check, create, exact_rows, ffi, lib
from edgeaad.native.model import Branch, array_lengths


class Whitener:
    """Its statistics add over recordings. Samples have 13 bits."""

    def __init__(
        self, branch: Branch, n_channels: int, n_talkers: int = 1, isa: Isa = Isa.BEST
    ) -> None:
        self._lengths, self._width = array_lengths(branch, n_channels), n_channels + n_talkers
        self._whitener, self._memory = create(
            "whitener",
            f"cannot whiten {branch.n_lags} lags of {n_channels} channels",
            n_channels=n_channels,
            n_lags=branch.n_lags,
            n_talkers=n_talkers,
            isa=isa,
        )

    def add(self, rows: Int16, talker: int) -> None:
        """One unbroken run spent on `talker`, (n, n_channels + n_talkers)."""
        samples = ffi.from_buffer("int16_t[]", exact_rows(rows, np.int16, self._width, "rows"))
        lib.eaad_whitener_add(self._whitener, samples, len(rows), talker)

    def statistics(self) -> Int64:
        statistics = np.empty(self._lengths["statistics"], np.int64)
        lib.eaad_whitener_statistics(self._whitener, ffi.from_buffer("int64_t[]", statistics))
        return statistics

    def solve(self, statistics: Int64) -> Int16:
        """The weights for these statistics, which replace its own."""
        values = exact_rows(statistics[None], np.int64, self._lengths["statistics"], "statistics")
        check(lib.eaad_whitener_restore(self._whitener, ffi.from_buffer("int64_t[]", values)))
        weights = np.empty(self._lengths["weights"], np.int16)
        check(lib.eaad_whitener_solve(self._whitener, ffi.from_buffer("int16_t[]", weights)))
        return weights
