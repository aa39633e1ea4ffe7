"""Leave one trial out, scored by the engine itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeaad.decoders.base import Decoder, same_channels
from edgeaad.errors import InputError
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.steering import check_window


@dataclass(frozen=True)
class Curve:
    """For each window length in seconds, the share of `n_windows` decided rightly.

    A window counts if it lies wholly inside one label and the engine has evidence in it.
    """

    windows: list[float]
    accuracy: list[float]
    n_windows: list[int]
    by_trial: list[float]  # the accuracy of each trial that has windows of the first length


def cross_validate(
    decoder: Decoder[Any], recordings: Iterable[Recording], windows: Sequence[float] = (1, 5, 10)
) -> Curve:
    """Score each of one listener's trials with a model fitted on all the others."""
    for window in windows:
        check_window(window)
    trials = same_channels(recordings)
    if len(trials) < 2:
        raise InputError("leaving one trial out takes two or more recordings of a listener")
    if all(decoder.labels(trial).max() == UNKNOWN for trial in trials):
        raise InputError("the recordings have no labels to score against")
    summaries = [decoder.summarise(trial) for trial in trials]
    n_correct, n_windows = np.zeros((2, len(windows)), int)
    by_trial = []
    for held_out, trial in enumerate(trials):
        others = summaries[:held_out] + summaries[held_out + 1 :]
        for i, window in enumerate(windows):
            if i == 0 or decoder.depends_on_window:
                model = decoder.build(trial.channels, others, window)
            correct = decoder.score(model, trial, window).correct
            n_correct[i] += correct.sum()
            n_windows[i] += len(correct)
            if i == 0 and len(correct):
                by_trial.append(float(correct.mean()))
    if not n_windows.all():
        empty = windows[int(n_windows.argmin())]
        raise InputError(f"no {empty:g} s window lies wholly inside one label; use shorter windows")
    return Curve(
        list(map(float, windows)), (n_correct / n_windows).tolist(), n_windows.tolist(), by_trial
    )
