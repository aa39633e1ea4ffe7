"""The attended direction from the EEG alone: common spatial patterns and a linear discriminant."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from edgeaad.decoders.direction import (
    BETA_BAND,
    ORDER,
    RATE,
    DirectionDecoder,
    Runs,
    Scatter,
    discriminant,
    window_starts,
)
from edgeaad.decoders.features import CHUNK_ROWS, Conditioned
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.native.binding import ONE_Q16, Floats, Int16, Int32
from edgeaad.native.csp import MAX_FILTERS, SpatialFilters
from edgeaad.native.model import MAX_WEIGHT_SUM, Branch, FrontEnd, Kind

FILTER_BANK = ((1.0, 4.0), *((float(low), low + 4.0) for low in range(2, 27, 2)))
OVERLAP = 4  # of the training windows
HEADROOM = 4  # for the engine to make up the power of a lost electrode


class Csp(DirectionDecoder):
    """Learns `direction`, with `n_filters` in each of the `bands`; beyond two directions, with that
    many for each direction against the rest.

    The default is the one band from 12 to 30 Hz; `FILTER_BANK` is the published bank. With
    `adapt_bias` it is scored as `Engine(adapt=True)` runs it, following the listener's mean.
    """

    def __init__(
        self,
        *,
        bands: Sequence[tuple[float, float]] | None = None,
        n_filters: int = 6,
        adapt_bias: bool = False,
    ) -> None:
        if n_filters < 1:
            raise InputError("n_filters must be at least 1")
        self.front_end, self.n_filters = FrontEnd(RATE, ORDER, tuple(bands or BETA_BAND)), n_filters
        self.adapts = adapt_bias

    def build(
        self, channels: Sequence[str], summaries: Sequence[Conditioned], window: float
    ) -> Model:
        classes = self.runs_by_direction(summaries, window)
        n_banks = len(classes) if len(classes) > 2 else 1  # two would mirror each other
        n_filters = min(self.n_filters, len(channels))
        if n_banks * n_filters > MAX_FILTERS:
            raise InputError(
                f"with {len(classes)} directions, n_filters can be {MAX_FILTERS // n_banks} at most"
            )
        banks, sums = [], []  # with the sums, the engine can do without an electrode
        for band in range(len(self.front_end.bands)):
            in_band = [[run[:, band] for run in runs] for runs in classes]
            scatters = [Scatter.of(_chunks(runs)) for runs in in_band]
            banks.append(_banks(in_band, scatters, n_banks, n_filters))
            sums.append(sum(scatter.products for scatter in scatters))
        weights, statistics = np.stack(banks), np.rint(np.array(sums)).astype(np.int64)
        filters, length = SpatialFilters(weights), self.window_rows(window)
        features = [_features(filters, runs, length) for runs in classes]
        branch = Branch(
            Kind.CSP, self.front_end, n_filters=n_banks * n_filters, n_classes=len(classes)
        )
        return Model(tuple(channels), branch, weights, _classifier(features), statistics)


def _chunks(runs: Runs) -> Iterator[Floats]:
    for run in runs:
        for start in range(0, len(run), CHUNK_ROWS):
            yield run[start : start + CHUNK_ROWS].astype(float)


def _features(filters: SpatialFilters, runs: Runs, length: int) -> Floats:
    found = [
        filters.windows_features_q16(run, window_starts(run, length, OVERLAP), length)
        for run in runs
    ]
    features: Floats = np.concatenate(found) / ONE_Q16
    return features


def _banks(classes: list[Runs], scatters: list[Scatter], n_banks: int, n_filters: int) -> Int16:
    """For each class, the filters whose output's power differs most between it and the rest, half
    favouring each side."""
    covariances = np.array([c / np.trace(c) for c in map(Scatter.shrunk_covariance, scatters)])
    kept = []
    for k in range(n_banks):
        whitener = np.linalg.inv(np.linalg.cholesky(covariances[k] + _rest(covariances, k)))
        filters = np.linalg.eigh(whitener @ covariances[k] @ whitener.T)[1].T @ whitener

        # Ranked by median power, a filter cannot be chosen for one artefact.
        powers = np.array([_median_power(runs, filters) for runs in classes])
        order = np.argsort(powers[k] / (powers[k] + _rest(powers, k) + np.finfo(float).tiny))
        middle = slice(n_filters // 2, len(order) - (n_filters + 1) // 2)
        kept.append(filters[np.delete(order, middle)])
    return _quantised(np.concatenate(kept))


def _rest(by_class: Floats, k: int) -> Floats:
    mean: Floats = np.delete(by_class, k, axis=0).mean(axis=0)
    return mean


def _median_power(runs: Runs, filters: Floats) -> Floats:
    """Of each filter's output, over the seconds of the runs end to end."""
    energies, n_done = np.zeros((len(filters), ceil(sum(map(len, runs)) / RATE))), 0
    for chunk in _chunks(runs):
        second, into = divmod(n_done, RATE)
        starts = np.arange(-into, len(chunk), RATE).clip(0)
        squares = np.square(filters @ chunk.T)
        energies[:, second : second + len(starts)] += np.add.reduceat(squares, starts, axis=1)
        n_done += len(chunk)
    power: Floats = np.median(energies, axis=1, overwrite_input=True)
    return power


def _quantised(filters: Floats) -> Int16:
    sizes = np.abs(filters)
    gains = np.minimum(np.iinfo(np.int16).max / sizes.max(1), MAX_WEIGHT_SUM / sizes.sum(1))
    weights: Int16 = np.rint(filters * gains[:, np.newaxis] / HEADROOM).astype(np.int16)
    return weights


def _classifier(features: list[Floats]) -> Int32:
    """LDA on standardised features, laid out as `eaad_model.classifier`.

    The mean weighs the directions equally, as the running mean that may replace it is taken to.
    """
    mean = np.mean([rows.mean(axis=0) for rows in features], axis=0)
    spread = np.maximum(np.concatenate(features).std(axis=0), 0.01)
    classes = np.column_stack(discriminant([(rows - mean) / spread for rows in features])).ravel()
    classes /= max(np.abs(classes).max() / np.iinfo(np.int16).max, 1)  # keeps the boundary
    numbers: Floats = np.concatenate((mean, 1 / spread, classes))
    return np.rint(numbers * ONE_Q16).astype(np.int32)
