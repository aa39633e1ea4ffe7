"""Which trials may teach the model that scores each trial."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeaad.errors import InputError
from edgeaad.evaluation.recurring import share_audio
from edgeaad.evaluation.trials import Survey

Teachers = tuple[int, ...]
ALLOW = "record other audio, or accept the leak with --allow-recurring-audio"


def other_trials(trials: Sequence[Survey], allow_recurring_audio: bool) -> list[Teachers]:
    """For each of a listener's trials, those that share no audio with it."""
    if len(trials) < 2:
        raise InputError("leaving one trial out takes two or more recordings of a listener")
    barred = np.eye(len(trials), dtype=bool)
    if not allow_recurring_audio:
        barred |= share_audio(*[[trial.heard for trial in trials]] * 2)
    if barred.all(axis=1).any():
        raise InputError(f"a trial shares its audio with all the others, so none is left; {ALLOW}")
    return [tuple(np.flatnonzero(~row).tolist()) for row in barred]


def other_listeners(
    trials: Sequence[Survey], others: Sequence[Survey], allow_recurring_audio: bool
) -> list[Teachers]:
    """For each of a listener's trials, those of the `others` that share no audio with it."""
    if allow_recurring_audio:
        return [tuple(range(len(others)))] * len(trials)
    barred = share_audio([trial.heard for trial in trials], [trial.heard for trial in others])
    if barred.all(axis=1).any():
        raise InputError(f"the other listeners heard only the audio of one trial here; {ALLOW}")
    return [tuple(np.flatnonzero(~row).tolist()) for row in barred]


def other_parts(n_trials: int, n_parts: int) -> list[Teachers]:
    """For each part of each trial in turn, all the parts that lie elsewhere in their trials."""
    parts = range(n_trials * n_parts)
    return [tuple(i for i in parts if i % n_parts != part % n_parts) for part in parts]


def balanced(teachers: Teachers, held_out: int, trials: Sequence[Survey]) -> Teachers:
    """The `teachers` less a few, so that every class has lost as many trials, but not its last.

    Otherwise the held-out class is always the rarer one in training, and a classifier with
    nothing to go on scores below chance.
    """
    left = Counter(trials[i].only_label for i in teachers)
    lost = Counter(trial.only_label for trial in trials) - left
    most = max((n for label, n in lost.items() if label is not None), default=0)
    spare = {label: min(most - lost[label], n - 1) for label, n in left.items()}
    kept = []
    for i in sorted(teachers, key=lambda i: i ^ held_out):  # neighbours pair up, and share a fit
        spare[trials[i].only_label] -= 1
        if spare[trials[i].only_label] < 0:
            kept.append(i)
    return tuple(sorted(kept))
