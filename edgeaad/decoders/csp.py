"""The attended direction from the EEG alone: common spatial patterns and a linear discriminant."""

from collections.abc import Sequence

import numpy as np

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.features import Conditioned, Labels, condition
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import ONE_Q16, Floats, Int16, Int32, Int64
from edgeaad.native.csp import SpatialFilters
from edgeaad.native.model import MAX_WEIGHT_SUM, Branch, FrontEnd, Kind

BETA_BAND = ((12.0, 30.0),)
FILTER_BANK = ((1.0, 4.0), *((float(low), low + 4.0) for low in range(2, 27, 2)))
RATE, ORDER = 64, 4
N_CLASSES = 2
WINDOWS_PER_LENGTH = 4  # training windows overlap
HEADROOM = 4  # for the engine to make up the power of a lost electrode
MIN_SHRINKAGE = 1e-4  # re-referenced EEG is singular


class Csp(Decoder[Conditioned]):
    """Learns directions 0 and 1 from `direction`, with `n_filters` in each of the `bands`.

    The default is the one band from 12 to 30 Hz; `FILTER_BANK` is the published bank.
    """

    depends_on_window = True

    def __init__(
        self, *, bands: Sequence[tuple[float, float]] | None = None, n_filters: int = 6
    ) -> None:
        if n_filters < 1:
            raise InputError("n_filters must be at least 1")
        self.front_end, self.n_filters = FrontEnd(RATE, ORDER, tuple(bands or BETA_BAND)), n_filters

    def labels(self, recording: Recording) -> Labels:
        if recording.direction is None:
            raise InputError("the recording has no `direction` labels, which the csp decoder needs")
        if recording.direction.max() >= N_CLASSES:
            raise InputError("the csp decoder tells two directions apart: label them 0 and 1")
        return recording.direction

    def summarise(self, recording: Recording) -> Conditioned:
        return condition(recording, self.labels(recording), self.front_end, with_audio=False)

    def build(
        self, channels: Sequence[str], summaries: Sequence[Conditioned], window: float
    ) -> Model:
        classes = [_runs_of(summaries, label, window) for label in range(N_CLASSES)]
        n_filters = min(self.n_filters, len(channels))
        bands = range(len(self.front_end.bands))
        weights = np.stack([_filters(classes, band, n_filters) for band in bands])
        features = [_features(SpatialFilters(weights), runs, window) for runs in classes]
        branch = Branch(Kind.CSP, self.front_end, n_filters=n_filters, n_classes=N_CLASSES)
        sums = np.stack(
            [_products([run for runs in classes for run in runs], band) for band in bands]
        )
        return Model(tuple(channels), branch, weights, _discriminant(features), sums)


def _runs_of(summaries: Sequence[Conditioned], label: int, window: float) -> list[Int16]:
    runs = [rows for summary in summaries for found, rows in summary.runs() if found == label]
    if not any(len(rows) >= round(window * RATE) for rows in runs):
        raise InputError(
            f"the training data has no {window:g} s of usable EEG with direction {label}; "
            "add trials of that direction, or use shorter windows"
        )
    return runs


def _products(runs: list[Int16], band: int) -> Int64:
    """What the engine needs to do without an electrode."""
    samples = np.concatenate([run[:, band] for run in runs], dtype=float)
    sums: Int64 = np.rint(samples.T @ samples).astype(np.int64)
    return sums


def _shrunk_covariance(samples: Floats) -> Floats:
    """The Ledoit-Wolf estimate from centred samples (n, d)."""
    n, d = samples.shape
    covariance = samples.T @ samples / n
    target = np.eye(d) * max(np.trace(covariance) / d, np.finfo(np.float32).tiny)
    noise = (np.mean(np.einsum("ij,ij->i", samples, samples) ** 2) - np.sum(covariance**2)) / n
    spread = np.sum((covariance - target) ** 2)
    weight = max(noise / spread, MIN_SHRINKAGE) if noise < spread else 1.0
    shrunk: Floats = (1 - weight) * covariance + weight * target
    return shrunk


def _filters(classes: list[list[Int16]], band: int, n_filters: int) -> Int16:
    """The filters whose output's power differs most between the classes, half favouring each."""
    samples = [np.concatenate([run[:, band] for run in runs], dtype=float) for runs in classes]
    first, second = (c / np.trace(c) for c in map(_shrunk_covariance, samples))
    whitener = np.linalg.inv(np.linalg.cholesky(first + second))
    filters = np.linalg.eigh(whitener @ first @ whitener.T)[1].T @ whitener

    # Ranked by median power, a filter cannot be chosen for one artefact.
    powers = [_median_power(x @ filters.T) for x in samples]
    ranked = filters[np.argsort(powers[0] / (powers[0] + powers[1] + np.finfo(float).tiny))]
    kept = np.delete(ranked, slice(n_filters // 2, len(ranked) - (n_filters + 1) // 2), axis=0)

    sizes = np.abs(kept)
    gains = np.minimum(np.iinfo(np.int16).max / sizes.max(1), MAX_WEIGHT_SUM / sizes.sum(1))
    weights: Int16 = np.rint(kept * gains[:, np.newaxis] / HEADROOM).astype(np.int16)
    return weights


def _median_power(outputs: Floats) -> Floats:
    seconds = np.add.reduceat(outputs**2, range(0, len(outputs), RATE))
    power: Floats = np.median(seconds, axis=0)
    return power


def _features(filters: SpatialFilters, runs: list[Int16], window: float) -> Floats:
    length = round(window * RATE)
    step = max(length // WINDOWS_PER_LENGTH, 1)
    windows = (run[i : i + length] for run in runs for i in range(0, len(run) - length + 1, step))
    return np.array([filters.features_q16(rows) for rows in windows]) / ONE_Q16


def _discriminant(features: list[Floats]) -> Int32:
    """LDA with equal priors on standardised features, laid out as `eaad_model.classifier`."""
    pooled = np.concatenate(features)
    mean, spread = pooled.mean(axis=0), np.maximum(pooled.std(axis=0), 0.01)
    standard = [(rows - mean) / spread for rows in features]
    centres = np.array([rows.mean(axis=0) for rows in standard])
    within = _shrunk_covariance(np.concatenate([rows - rows.mean(axis=0) for rows in standard]))
    weights = np.linalg.solve(within, centres.T).T
    biases = -np.sum(weights * centres, axis=1) / 2
    classes = np.column_stack((weights, biases)).ravel()
    classes /= max(np.abs(classes).max() / np.iinfo(np.int16).max, 1)  # keeps the boundary
    classifier: Int32 = np.rint(np.concatenate((mean, 1 / spread, classes)) * ONE_Q16).astype(
        np.int32
    )
    return classifier
