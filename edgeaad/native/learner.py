"""Least squares from lagged, conditioned EEG to an envelope."""

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Int16, Int64, Isa, check, create, exact_rows, ffi, lib
from edgeaad.native.model import Reference


class Learner:
    """Block-Toeplitz statistics with forgetting, and the solver. Samples have 13 bits."""

    def __init__(
        self,
        n_channels: int,
        n_lags: int,
        n_talkers: int = 1,
        reference: Reference = Reference.AVERAGE,
        isa: Isa = Isa.BEST,
    ) -> None:
        self._shape, self._n_talkers = (n_lags, n_channels), n_talkers
        self._learner, self._memory = create(
            "learner",
            f"cannot learn {n_lags} lags of {n_channels} channels",
            n_channels=n_channels,
            n_lags=n_lags,
            n_talkers=n_talkers,
            reference=reference,
            isa=isa,
        )

    def add(self, eeg: Int16, envelopes: Int16) -> None:
        """Continue the open segment with (n, n_channels) and (n, n_talkers)."""
        if len(eeg) != len(envelopes):
            raise InputError("eeg and envelopes must have the same number of samples")
        lib.eaad_learner_add(
            self._learner,
            ffi.from_buffer("int16_t[]", exact_rows(eeg, np.int16, self._shape[1], "eeg")),
            ffi.from_buffer(
                "int16_t[]", exact_rows(envelopes, np.int16, self._n_talkers, "envelopes")
            ),
            len(eeg),
        )

    def label(self, talker: int) -> None:
        """End the segment: `talker` was attended."""
        lib.eaad_learner_label(self._learner, talker)

    def forget(self, keep: float) -> None:
        lib.eaad_learner_forget(self._learner, round(keep * 2**30))

    def solve(self) -> Int16:
        """The decoder's weights, (n_lags, n_channels)."""
        weights = np.empty(self._shape, np.int16)
        check(lib.eaad_learner_solve(self._learner, ffi.from_buffer("int16_t[]", weights)))
        return weights

    def solve_each(self, crosses: Int64) -> Int16:
        """The weights for each row of cross sums, both (n, n_lags * n_channels)."""
        rows = exact_rows(crosses, np.int64, self._shape[0] * self._shape[1], "crosses")
        weights = np.empty(rows.shape, np.int16)
        source, target = ffi.from_buffer("int64_t[]", rows), ffi.from_buffer("int16_t[]", weights)
        check(lib.eaad_learner_solve_each(self._learner, source, len(rows), target))
        return weights

    def statistics(self) -> Int64:
        """All that was learned, in a form that can be added to that of other recordings."""
        statistics = np.empty(lib.eaad_statistics_length(*self._shape), np.int64)
        lib.eaad_learner_statistics(self._learner, ffi.from_buffer("int64_t[]", statistics))
        return statistics

    def restore(self, statistics: Int64) -> None:
        length = lib.eaad_statistics_length(*self._shape)
        values = exact_rows(statistics[np.newaxis], np.int64, length, "statistics")
        check(lib.eaad_learner_restore(self._learner, ffi.from_buffer("int64_t[]", values)))
