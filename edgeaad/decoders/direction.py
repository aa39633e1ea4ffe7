"""What the decoders of the attended direction share."""

from collections.abc import Iterable, Iterator, Sequence
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.features import Conditioned, Labels, condition
from edgeaad.errors import InputError
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int16
from edgeaad.native.model import MAX_DIRECTIONS, FrontEnd

BETA_BAND = ((12.0, 30.0),)
RATE, ORDER = 64, 4
MIN_DIRECTIONS = 2
MIN_SHRINKAGE = 1e-4  # re-referenced EEG is singular

Runs = list[Int16]  # unbroken stretches of conditioned rows, (n, n_bands, n_channels)


class DirectionDecoder(Decoder[Conditioned]):
    """Learns `direction`, numbered from 0 without gaps, from the EEG alone."""

    needs_audio = False
    depends_on_window = True
    front_end: FrontEnd

    def labels(self, recording: Recording) -> Labels:
        if recording.direction is None:
            raise InputError("the recording has no `direction` labels, which this decoder needs")
        if recording.direction.max() >= MAX_DIRECTIONS:
            raise InputError(
                f"a model tells at most {MAX_DIRECTIONS} directions apart: "
                f"label them 0 to {MAX_DIRECTIONS - 1}"
            )
        return recording.direction

    def summarise(self, recording: Recording) -> Conditioned:
        return condition(recording, self.labels(recording), self.front_end, with_audio=False)

    def runs_by_direction(self, summaries: Sequence[Conditioned], window: float) -> list[Runs]:
        """For each direction up to the highest labelled; each has at least one whole window."""
        labelled = [run for summary in summaries for run in summary.runs()]
        n_directions = max([MIN_DIRECTIONS, *(label + 1 for label, _ in labelled)])
        classes = [[rows for label, rows in labelled if label == k] for k in range(n_directions)]
        for label, runs in enumerate(classes):
            if next(self.windows(runs, window), None) is None:
                raise InputError(
                    f"the training data has no {window:g} s of usable EEG with direction {label}; "
                    "add trials of that direction, or use shorter windows"
                )
        return classes

    def windows(self, runs: Runs, window: float, overlap: int = 1) -> Iterator[Int16]:
        """Windows of `window` seconds, in order, of which `overlap` hold each sample."""
        length = self.window_rows(window)
        return (run[i : i + length] for run in runs for i in window_starts(run, length, overlap))

    def window_rows(self, window: float) -> int:
        return round(window * self.front_end.rate)


def window_starts(run: Int16, length: int, overlap: int) -> range:
    return range(0, len(run) - length + 1, max(length // overlap, 1))


class Scatter(NamedTuple):
    """Sums over `n` centred samples: of their outer products, and of their lengths to the 4th."""

    n: int
    products: Floats
    fourth_powers: float

    @classmethod
    def of(cls, chunks: Iterable[Floats]) -> Self:
        """Each chunk is (n, d)."""
        sums: tuple[Any, ...] = 0, 0, 0
        for chunk in chunks:
            squares = np.einsum("ij,ij->i", chunk, chunk)
            sums = tuple(map(add, sums, (len(chunk), chunk.T @ chunk, squares @ squares)))
        return cls(*sums)

    def shrunk_covariance(self) -> Floats:
        """Ledoit and Wolf's."""
        covariance, d = self.products / self.n, len(self.products)
        target = np.eye(d) * max(np.trace(covariance) / d, np.finfo(np.float32).tiny)
        noise = (self.fourth_powers / self.n - np.sum(covariance**2)) / self.n
        spread = np.sum((covariance - target) ** 2)
        weight = max(noise / spread, MIN_SHRINKAGE) if noise < spread else 1.0
        shrunk: Floats = (1 - weight) * covariance + weight * target
        return shrunk


def discriminant(classes: Sequence[Floats]) -> tuple[Floats, Floats]:
    """LDA with equal priors: weights (n_classes, d) and biases that give log-likelihoods."""
    centres = np.array([rows.mean(axis=0) for rows in classes])
    within = Scatter.of(map(np.subtract, classes, centres)).shrunk_covariance()
    weights = np.linalg.solve(within, centres.T).T
    return weights, -np.sum(weights * centres, axis=1) / 2
