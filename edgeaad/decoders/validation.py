"""Whether a fitted model beats chance on trials that it has not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from math import ceil, sqrt
from typing import TypeVar

import numpy as np

from edgeaad.decoders.features import Labels, stretch_starts
from edgeaad.decoders.scoring import Scored
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats
from edgeaad.significance import threshold_of_runs

T = TypeVar("T")
VALIDATION_WINDOW = 1.0
N_FOLDS = 5
CLEAR_Z = 2
TRIALS_PER_DIRECTION = 2  # held out; with one, the trial's drift would pass for the direction
MAX_CUTS = 40


@dataclass(frozen=True, eq=False)
class Validation:
    """How a model did on 1 s windows of recordings that it had not seen."""

    accuracy: float
    n_windows: int
    n_trials: int  # unbroken stretches of one label
    strength: float  # mean over RMS of the gate's evidence; 0 unless clearly above that
    beats_chance: bool
    rivals: Floats = field(repr=False)


def validation_of(
    scored: Sequence[Scored], chances: Sequence[float], n_directions: int = 0
) -> Validation | None:
    """`chances` is the accuracy of guessing in each of the held-out recordings. A model of
    `n_directions` errs in runs, so whole stretches of each direction must bear its windows out."""
    evidence = np.concatenate([np.empty(0), *(part.evidence for part in scored)])
    if not evidence.any():
        return None
    n, accuracy = len(evidence), float(np.concatenate([part.correct for part in scored]).mean())
    strength = float(evidence.mean() / np.sqrt(np.mean(evidence**2)))
    chance = float(np.average(chances, weights=[len(part.correct) for part in scored]))
    beats_chance = accuracy > chance + CLEAR_Z * sqrt(chance * (1 - chance) / n)
    strength = strength if strength * sqrt(n) > CLEAR_Z else 0.0
    rivals = np.concatenate([part.rivals for part in scored])
    runs = [run for part in scored for run in np.split(part.correct, np.cumsum(part.lengths))]
    leads = np.array([run.sum() - chance * len(run) for run in runs if len(run)]) / n
    if n_directions:
        held_out = Counter(k for part in scored for k in compress(part.labels, part.lengths))
        beats_chance &= all(held_out[k] >= TRIALS_PER_DIRECTION for k in range(n_directions))
        beats_chance &= bool(leads.min() > 0) or accuracy > threshold_of_runs(chance, leads)
    return Validation(accuracy, n, len(leads), strength, beats_chance, rivals)


def validation_folds(
    stimuli: Sequence[str | None], summaries: Sequence[T], n_directions: int = 0
) -> Iterator[tuple[list[T], list[int]]]:
    """The summaries to fit on, and which trials are held out. Those of a stimulus stay together."""
    n_folds = N_FOLDS + (n_directions == N_FOLDS)  # or directions in turn would each fill a fold
    groups: dict[object, int] = {}
    keys = [stimulus or index for index, stimulus in enumerate(stimuli)]
    folds = [groups.setdefault(key, len(groups)) % n_folds for key in keys]
    for fold in set(folds) if len(groups) > 1 else ():
        others = [summary for summary, its in zip(summaries, folds, strict=True) if its != fold]
        yield others, [index for index, its in enumerate(folds) if its == fold]


def cut_at_changes(recording: Recording, labels: Labels) -> list[Recording]:
    """A session as trials that can be held out. A pause in one label is no change of it, since
    what follows shares its drift."""
    known = np.flatnonzero(labels != UNKNOWN)
    starts = known[stretch_starts(labels[known])].tolist()
    cuts = starts[:: ceil(len(starts) / MAX_CUTS) or 1][1:]
    edges = pairwise([0, *cuts, len(labels)])
    return [replace(recording.cut(start, stop), stimulus=None) for start, stop in edges]
