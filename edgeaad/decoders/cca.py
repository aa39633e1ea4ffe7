"""Canonical correlation analysis: a backward model on the EEG and a forward one on the envelope."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgeaad.decoders.features import condition
from edgeaad.decoders.reconstruction import BackwardModel
from edgeaad.decoders.statistics import block_toeplitz, cross_sums, parts_of, rereferencing, total
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int16, Int64
from edgeaad.native.model import CCA_PAIRS, Kind

RIDGE = 0.03  # only chooses the envelope filters; the engine's solver then finds the EEG's


class Moments(NamedTuple):
    """`statistics` as for reconstruction, and the attended envelope's sums over 2 n_lags - 1 lags
    with the EEG, (lags, n_channels), and with itself."""

    statistics: Int64
    cross: Floats
    auto: Floats


class Cca(BackwardModel[Moments]):
    """Learns three pairs of filters from `attended`: the EEG's runs `tmax` forwards from the sound,
    and the envelope's as far backwards."""

    def summarise(self, recording: Recording) -> Moments:
        branch, n = self.branch_for(recording.channels), len(recording.channels)
        conditioned = condition(
            recording, self.labels(recording), branch.front_end, with_audio=True
        )
        sums = np.zeros((2 * branch.n_lags - 1, n + 1))
        for talker, rows in conditioned.runs():
            columns = cross_sums(rows[:, :, n + talker], rows[:, 0], len(sums))[0]
            sums += columns[:, [*range(n), n + talker]]
        statistics = self._statistics(recording.channels, conditioned.runs())
        return Moments(statistics, sums[:, :n], sums[:, n])

    def build(self, channels: Sequence[str], summaries: Sequence[Moments], window: float) -> Model:
        statistics, cross, auto = map(total, zip(*summaries, strict=True))
        self._check_learned(statistics)
        branch = self.branch_for(channels)
        n_lags, n = branch.n_lags, len(channels)
        if n_lags < CCA_PAIRS:
            raise InputError(f"CCA needs {CCA_PAIRS} lags or more: raise tmax")
        lags = np.arange(n_lags)
        # Row (l, c) is the EEG l samples on; column m is the envelope, from the oldest.
        crosses = cross[lags[:, None] + lags[::-1]].transpose(0, 2, 1)
        blocks = parts_of(statistics, n_lags, n).blocks
        reference = rereferencing(branch.reference, n)
        filters = _envelope_filters(
            block_toeplitz(reference @ blocks @ reference),
            (reference @ crosses).reshape(-1, n_lags),
            auto[np.abs(lags[:, None] - lags)],
        )
        targets = filters @ crosses.reshape(-1, n_lags).T
        targets = np.rint(targets * 2**30 / np.abs(targets).max(axis=1, keepdims=True))
        eeg_filters = self._solve_each(channels, statistics, targets)
        weights = np.concatenate([*eeg_filters, filters.ravel()])
        branch = replace(branch, kind=Kind.CCA)
        return Model(tuple(channels), branch, weights, targets.astype(np.int32), statistics)


def _envelope_filters(eeg: Floats, cross: Floats, envelope: Floats) -> Int16:
    """The strongest pairs' filters, (CCA_PAIRS, n_lags), in Q15 with a gain near 1."""
    joint, n = np.block([[eeg, cross], [cross.T, envelope]]), len(eeg)
    ridges = [np.full(len(part), RIDGE * np.trace(part) / len(part)) for part in (eeg, envelope)]
    joint[np.diag_indices_from(joint)] += np.concatenate(ridges)
    whitener = np.linalg.inv(np.linalg.cholesky(joint[n:, n:]))
    coupling = whitener @ np.linalg.cholesky(joint)[n:, :n]  # of the two, each whitened
    filters = np.linalg.eigh(coupling @ coupling.T)[1].T[::-1][:CCA_PAIRS] @ whitener
    quantised: Int16 = np.rint(32767 * filters / np.abs(filters).max(axis=1, keepdims=True)).astype(
        np.int16
    )
    return quantised
