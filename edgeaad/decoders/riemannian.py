"""The attended direction from the EEG alone: a linear classifier on covariances' logarithms."""

from collections.abc import Sequence

import numpy as np

from edgeaad.decoders.direction import BETA_BAND, ORDER, RATE, DirectionDecoder, discriminant
from edgeaad.decoders.features import Conditioned, Labels
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.native.binding import ONE_Q16, Floats, Int16, Int32
from edgeaad.native.model import Branch, FrontEnd, Kind
from edgeaad.native.riemannian import TangentSpace

ONE_Q20, ONE_Q30 = 1 << 20, 1 << 30
MAX_INT32 = np.iinfo(np.int32).max
CONDITIONED_RMS = 128
OVERLAP = 2  # of the training windows
CALIBRATION_FOLDS = 4
REFERENCE_WINDOWS = 64  # of each class: the tangent space needs only to be near the mean
FAMILIAR_SPREADS = 3  # as a multiple of the training windows' RMS distance from their mean


class Rgc(DirectionDecoder):
    """Learns `direction` from each window's covariance in one `band`, by default 12 to 30 Hz."""

    def __init__(self, *, band: tuple[float, float] | None = None) -> None:
        self.front_end = FrontEnd(RATE, ORDER, (band,) if band else BETA_BAND)

    def build(
        self, channels: Sequence[str], summaries: Sequence[Conditioned], window: float
    ) -> Model:
        classes = [
            [rows[:, 0] for rows in self.windows(runs, window, OVERLAP)]
            for runs in self.runs_by_direction(summaries, window)
        ]
        whitener_q30 = _whitener_q30(classes, len(channels))
        features, counts = _features(TangentSpace(whitener_q30), classes)
        distance = FAMILIAR_SPREADS**2 * float(np.einsum("ij,ij->i", features, features).mean())
        weights = _classifier(features, counts) * ONE_Q20
        weights /= max(np.abs(weights).max() / MAX_INT32, 1)  # keeps the boundary
        numbers = np.concatenate(
            (whitener_q30, min(distance * ONE_Q16, MAX_INT32), weights), axis=None
        )
        branch = Branch(Kind.RIEMANNIAN, self.front_end, n_classes=len(classes))
        return Model(tuple(channels), branch, classifier=np.rint(numbers).astype(np.int32))


def _features(space: TangentSpace, classes: list[list[Int16]]) -> tuple[Floats, list[int]]:
    """Of all the windows that have any, in order, and how many of those each class has."""
    features: Floats = np.empty((sum(map(len, classes)), space.n_features), np.float32)
    ends, n_found = [0], 0
    for windows in classes:
        for found in map(space.features_q16, windows):
            if found is not None:
                features[n_found], n_found = found, n_found + 1
        ends.append(n_found)
    counts = np.diff(ends).tolist()
    if min(counts) < CALIBRATION_FOLDS:
        raise InputError(
            f"rgc needs {CALIBRATION_FOLDS} windows of usable EEG in each direction; "
            "add trials, or use shorter windows"
        )
    features[:n_found] /= ONE_Q16
    return features[:n_found], counts


def _whitener_q30(classes: list[list[Int16]], n_channels: int) -> Int32:
    """The log-Euclidean mean of evenly spread windows' covariances, to the power -1/2."""
    plain = TangentSpace(np.eye(n_channels, dtype=np.int32) * (ONE_Q30 // CONDITIONED_RMS))
    upper = np.zeros((n_channels, n_channels))
    spread = [windows[:: max(len(windows) // REFERENCE_WINDOWS, 1)] for windows in classes]
    means = [_features(plain, [windows])[0].mean(axis=0) for windows in spread]
    upper[np.triu_indices(n_channels)] = np.mean(means, axis=0)
    mean_logarithm = np.where(np.eye(n_channels), upper, upper / np.sqrt(2))
    octaves, axes = np.linalg.eigh(mean_logarithm, UPLO="U")
    gains = np.minimum(2 ** (-octaves / 2) / CONDITIONED_RMS, 1)
    whitener: Floats = axes * gains @ axes.T
    return np.rint(whitener * ONE_Q30).astype(np.int32)


def _classifier(features: Floats, counts: list[int]) -> Floats:
    """Each class's weights and bias, from features that are in order of class and then of time.

    A least-squares SVM fits its own windows far better than new ones. So what its outputs mean, as
    log-likelihoods, is learned from stretches of each class that it has not seen. The features
    are centred in place.
    """
    labels = np.repeat(np.arange(len(counts)), counts)
    folds = np.concatenate([np.arange(count) * CALIBRATION_FOLDS // count for count in counts])
    mean = features.mean(axis=0)
    centred = np.subtract(features, mean, out=features)
    machine = _LeastSquaresSvm(centred, labels)
    held_out = np.empty((len(labels), len(counts)))
    for fold in range(CALIBRATION_FOLDS):
        held_out[folds == fold] = centred[folds == fold] @ machine.weights(folds == fold)
    mixing, biases = discriminant(np.split(held_out, np.cumsum(counts)[:-1]))
    weights = mixing @ machine.weights(np.zeros(len(labels), bool)).T
    return np.column_stack((weights, biases - weights @ mean))


class _LeastSquaresSvm:
    """Ridge regression onto each class against the rest, in whichever form is the smaller.

    The penalty weighs as much as one independent window for each feature.
    """

    def __init__(self, centred: Floats, labels: Labels) -> None:
        members = np.eye(labels.max() + 1, dtype=centred.dtype)[labels]
        self._x, self._y = centred, members - members.mean(axis=0)
        self._dual = len(centred) < centred.shape[1]
        self._gram = centred @ centred.T if self._dual else centred.T @ centred
        penalty = OVERLAP * np.trace(self._gram) / len(centred)
        self._gram[np.diag_indices_from(self._gram)] += max(penalty, 1 / ONE_Q16)

    def weights(self, left_out: Labels) -> Floats:
        """(n_features, n_classes), fitted without the windows in the mask `left_out`."""
        kept, y = ~left_out, self._y * ~left_out[:, np.newaxis]
        if self._dual:
            y[kept] = np.linalg.solve(self._gram[np.ix_(kept, kept)], y[kept])
            weights: Floats = self._x.T @ y
            return weights
        dropped = self._x[left_out]
        return np.linalg.solve(self._gram - dropped.T @ dropped, self._x.T @ y)
