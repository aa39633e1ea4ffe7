"""Trials altered so that an honest evaluation must find nothing, or cut so that it is fooled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edgeaad.decoders.base import Loader
from edgeaad.evaluation.trials import Survey, have_one_label_each
from edgeaad.files.recording import UNKNOWN, Recording

MISMATCHED, PERMUTED, WITHIN_TRIAL = "mismatched-audio", "permuted-labels", "within-trial"
CONTROLS = MISMATCHED, PERMUTED, WITHIN_TRIAL
N_PERMUTATIONS = 5
MAX_PARTS = 5


def with_mismatched_audio(load: Loader) -> Recording:
    """Backwards, the audio keeps each talker's spectrum and level, and none of it was heard."""
    r = load()
    if r.envelopes is not None or r.audio is None or not r.audio_fs:
        return replace(r, envelopes=None if r.envelopes is None else r.envelopes[::-1])
    return replace(r, audio=r.audio[: round(r.duration * r.audio_fs)][::-1])


def with_permuted_labels(
    loaders: Sequence[Loader], trials: Sequence[Survey], hears: bool, rng: np.random.Generator
) -> list[Loader]:
    """Trials of one class each swap classes. Any other has its own labels shuffled, whole, which
    also works where the attended talker always comes first."""
    classes = sorted({label for trial in trials for label in trial.labelled})
    if not hears and have_one_label_each(trials):
        drawn = iter(rng.permutation([label for trial in trials for label in trial.labelled]))
        maps = [{label: next(drawn) for label in trial.labelled} for trial in trials]
    else:
        choices = [range(trial.n_talkers) if hears else classes for trial in trials]
        maps = [dict(zip(old, rng.permutation(old), strict=True)) for old in choices]
    field = "attended" if hears else "direction"
    return [partial(_relabelled, *pair, field) for pair in zip(loaders, maps, strict=True)]


def _relabelled(load: Loader, new_labels: dict[int, int], field: str) -> Recording:
    recording = load()
    if (old := getattr(recording, field)) is None:
        return recording
    new = np.full_like(old, UNKNOWN)
    for label, new_label in new_labels.items():
        new[old == label] = new_label
    return replace(recording, **{field: new})


def count_parts(trials: Sequence[Survey], windows: Sequence[float]) -> int:
    """As many as still hold the longest window."""
    return int(np.clip(min(trial.duration for trial in trials) // max(windows), 2, MAX_PARTS))


def part_of(load: Loader, part: int, n_parts: int) -> Recording:
    recording = load()
    return recording.cut(*(len(recording.eeg) * edge // n_parts for edge in (part, part + 1)))
