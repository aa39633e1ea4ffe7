"""The gain chain that suits a model."""

from dataclasses import replace

import numpy as np

from edgeaad.decoders.validation import VALIDATION_WINDOW, Validation
from edgeaad.evaluation.mesd import mesd
from edgeaad.evaluation.prediction import MIN_WINDOWS, predict_curve
from edgeaad.files.model import Model
from edgeaad.native.steering import MAX_STATES

WINDOWS = np.geomspace(1, 60, 12).tolist()


def with_best_chain(model: Model, validation: Validation | None) -> Model:
    """The model, carrying the window and the number of states that minimise the expected switch
    duration, if its validation can tell them."""
    if validation is None or not validation.beats_chance:
        return model
    windows, accuracies = [VALIDATION_WINDOW], [validation.accuracy]
    # Only correlations improve predictably with time: a direction decoder's errors last.
    if model.needs_audio and len(validation.rivals) >= MIN_WINDOWS:
        rate = model.branch.front_end.rate
        windows, accuracies = WINDOWS, predict_curve(validation.rivals, windows[0], WINDOWS, rate)
    if max(accuracies) <= 0.5:
        return model
    best = mesd(windows, accuracies)
    hop_ms, n_states = 100 * round(10 * best.tau_opt), min(best.n_states, MAX_STATES)
    return replace(model, branch=replace(model.branch, best_hop_ms=hop_ms, best_n_states=n_states))
