"""Any decoder on its best k electrodes, chosen afresh from whatever it is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.features import Labels, condition
from edgeaad.decoders.reconstruction import (
    BackwardModel,
    LabelFree,
    StimulusReconstruction,
    backward_settings,
)
from edgeaad.decoders.scoring import Scored
from edgeaad.decoders.statistics import block_toeplitz, parts_of, pick_statistics, rereferencing
from edgeaad.decoders.unsupervised import UnsupervisedReconstruction
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats
from edgeaad.native.model import FrontEnd, Reference

RIDGE = 0.05  # of the mean power; without it, the choice would follow the noise
RHYTHMS = FrontEnd(64, 4, ((8.0, 30.0),))  # for a classifier that names no front end


@dataclass(frozen=True, eq=False)
class Candidates:
    """`whole` is what the choice is made on. The `recording` is kept for a decoder that cannot be
    fitted to fewer channels from that."""

    whole: Any
    recording: Recording | None


class BestChannels(Decoder[Candidates]):
    """`decoder` on `k` electrodes; the model names them. They are dropped one at a time.

    With audio, the one goes whose loss adds least to a backward model's squared error (the utility
    of Narayanan and Bertrand 2020); a decoder that needs no labels uses none for this either. A
    classifier drops the one that adds least to the divergence between the classes' covariances.
    """

    def __init__(self, decoder: Decoder[Any], k: int) -> None:
        if k < 1 or k % 1:
            raise InputError(f"the number of best channels is a whole number from 1, not {k}")
        self.decoder, self.k, self.needs_audio = decoder, int(k), decoder.needs_audio
        self.depends_on_window, self.adapts = decoder.depends_on_window, decoder.adapts

    def labels(self, recording: Recording) -> Labels:
        return self.decoder.labels(recording)

    def summarise(self, recording: Recording) -> Candidates:
        if self.k > len(recording.channels):
            raise InputError(f"cannot choose {self.k} of only {len(recording.channels)} channels")
        if not self.needs_audio:
            return Candidates(self._class_scatter(recording), recording)
        suffices = type(self.decoder) is StimulusReconstruction
        return Candidates(self._guide.summarise(recording), None if suffices else recording)

    def build(
        self, channels: Sequence[str], summaries: Sequence[Candidates], window: float
    ) -> Model:
        decoder, wholes = self.decoder, [summary.whole for summary in summaries]
        if self.needs_audio:
            model = self._guide.build(channels, wholes, window)
            reference = self._guide.branch_for(channels[: self.k]).reference
            chosen = [channels[i] for i in most_useful(model, self.k, reference)]
            if summaries[0].recording is None:
                return decoder.build(chosen, [pick_statistics(model, chosen)], window)
        else:
            chosen = [channels[i] for i in most_telling(_class_covariances(wholes), self.k)]
        picked = [summary.recording.pick(chosen) for summary in summaries if summary.recording]
        return decoder.build(chosen, list(map(decoder.summarise, picked)), window)

    def score_windows(
        self, model: Model, recording: Recording, windows: Sequence[float]
    ) -> list[Scored]:
        return self.decoder.score_windows(model, recording, windows)

    @property
    def _guide(self) -> BackwardModel[Any]:
        """The plain backward model that chooses for any decoder that hears the audio."""
        unlabelled = isinstance(self.decoder, LabelFree)
        kind = UnsupervisedReconstruction if unlabelled else StimulusReconstruction
        return kind(**backward_settings(self.decoder))

    def _class_scatter(self, recording: Recording) -> list[tuple[int, int, Floats]]:
        """Each stretch's label, length and sums of products, (n_bands, n_channels, n_channels)."""
        front_end = getattr(self.decoder, "front_end", RHYTHMS)
        conditioned = condition(recording, self.labels(recording), front_end, with_audio=False)
        runs = ((label, rows.swapaxes(0, 1).astype(float)) for label, rows in conditioned.runs())
        return [(label, bands.shape[1], bands.swapaxes(1, 2) @ bands) for label, bands in runs]


def unwrapped(decoder: Decoder[Any]) -> Any:
    """The decoder that does the learning."""
    return decoder.decoder if isinstance(decoder, BestChannels) else decoder


def most_useful(model: Model, k: int, reference: Reference) -> list[int]:
    """From a backward model's statistics. An average `reference` is that of the channels left,
    which is to say that each lag's weights sum to 0."""
    n, n_lags = len(model.channels), model.branch.n_lags
    _, cross, blocks = parts_of(model.statistics, n_lags, n)
    rereference = rereferencing(reference, n)
    covariance = block_toeplitz(rereference @ blocks @ rereference)
    projection = np.kron(np.eye(n_lags), rereference)
    inverse = projection @ np.linalg.solve(_ridged(covariance), projection)
    kept = list(range(n))
    while len(kept) > k:
        rows = np.array(kept)[:, None] + n * np.arange(n_lags)
        weights = (inverse @ cross.ravel())[rows]
        own = np.linalg.pinv(inverse[rows[:, :, None], rows[:, None, :]], hermitian=True)
        worst = int(np.einsum("cl,clm,cm->c", weights, own, weights).argmin())
        inverse -= inverse[:, rows[worst]] @ own[worst] @ inverse[rows[worst]]
        del kept[worst]
    return kept


def most_telling(covariances: Sequence[Floats], k: int) -> list[int]:
    """From each class's covariances, (n_bands, n_channels, n_channels)."""
    kept = list(range(covariances[0].shape[-1]))
    ridged = [_ridged(covariance) for covariance in covariances]
    while len(kept) > k:
        left = [covariance[:, kept][:, :, kept] for covariance in ridged]
        utility = np.zeros(len(kept))
        for ours, theirs in permutations(left, 2):
            inverse = np.linalg.inv(ours)
            gained = np.sum((inverse @ theirs) * inverse, axis=2)
            utility += np.sum(gained / np.diagonal(inverse, axis1=1, axis2=2), axis=0)
        del kept[int(utility.argmin())]
    return kept


def _class_covariances(trials: Sequence[list[tuple[int, int, Floats]]]) -> list[Floats]:
    runs = [run for trial in trials for run in trial]
    labels = sorted({label for label, _, _ in runs})
    if len(labels) < 2:
        raise InputError("choosing channels takes usable EEG of two or more directions")
    classes = [[run for run in runs if run[0] == label] for label in labels]
    return [np.sum([run[2] for run in own], axis=0) / sum(run[1] for run in own) for own in classes]


def _ridged(covariance: Floats) -> Floats:
    size = covariance.shape[-1]
    power = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None] / size
    ridged: Floats = covariance + (RIDGE * power + 1e-9) * np.eye(size)
    return ridged
