"""Which trials may teach the model that scores each trial."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edgeaad.errors import InputError
from edgeaad.evaluation.recurring import share_audio
from edgeaad.evaluation.trials import Survey

Teachers = tuple[int, ...]


def leave_out(
    trials: Sequence[Survey], others: Sequence[Survey] | None, allow_recurring_audio: bool
) -> tuple[list[Teachers], bool]:
    """For each of a listener's trials, those that share no audio with it: of the `others`, or
    without them of the listener's own.

    Where that would leave none, it takes them all, and the flag says that some trial leaks so.
    """
    if others is None and len(trials) < 2:
        raise InputError("leaving one trial out takes two or more recordings of a listener")
    candidates = trials if others is None else others
    shared = share_audio([trial.heard for trial in trials], [trial.heard for trial in candidates])
    allowed = ~np.eye(len(trials), dtype=bool) if others is None else np.ones_like(shared)
    leaks = allow_recurring_audio | ~np.any(allowed & ~shared, axis=1, keepdims=True)
    allowed &= leaks | ~shared
    return [tuple(np.flatnonzero(row).tolist()) for row in allowed], bool(np.any(allowed & shared))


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
