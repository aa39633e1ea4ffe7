"""Where on the head a model finds what it decodes.

A linear model's own weights also cancel noise, and are large where there is no signal at all. Its
forward pattern (Haufe et al. 2014) is how its output appears at each electrode.
"""

from typing import Any

import numpy as np

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.features import condition
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats
from edgeaad.native.model import Kind, Reference


def electrode_weights(
    decoder: Decoder[Any], model: Model, recording: Recording
) -> dict[str, float] | None:
    """From 0 to 1 for each of the model's channels; None for a model that has no such thing."""
    recording, model = recording.pick(model.channels), model.as_seed()
    if own := getattr(decoder, "electrode_weights", None):
        weights = np.abs(np.asarray(own(model, recording), float))
    elif model.weights is not None and model.branch.kind in _PATTERNS:
        conditioned = condition(recording, None, model.branch.front_end, with_audio=False)
        rows = conditioned.usable_rows().astype(float)
        if len(rows) <= model.branch.n_lags:
            return None
        if model.branch.reference == Reference.AVERAGE:
            rows -= rows.mean(axis=2, keepdims=True)
        patterns = _PATTERNS[model.branch.kind](model, rows)
        weights = np.linalg.norm(patterns, axis=0)
    else:
        return None
    if not weights.max() > 0:
        return None
    return dict(zip(model.channels, (weights / weights.max()).tolist(), strict=True))


def _backward(model: Model, rows: Floats) -> Floats:
    """(n_lags, n_channels)."""
    n_lags, n = model.branch.n_lags, len(model.channels)
    lagged = np.lib.stride_tricks.sliding_window_view(rows[:, 0], n_lags, axis=0)
    weights = np.asarray(model.weights, float).reshape(n_lags, n)
    patterns: Floats = np.einsum("tcl,t->lc", lagged, np.einsum("tcl,lc->t", lagged, weights))
    return patterns


def _spatial(model: Model, rows: Floats) -> Floats:
    """(n_bands * n_filters, n_channels), each of length 1."""
    banks = np.asarray(model.weights, float).reshape(rows.shape[1], -1, rows.shape[2])
    patterns = np.concatenate(
        [
            np.linalg.lstsq(band @ filters.T, band, rcond=None)[0]
            for band, filters in zip(rows.swapaxes(0, 1), banks, strict=True)
        ]
    )
    unit: Floats = patterns / np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-30)
    return unit


_PATTERNS = {Kind.RECONSTRUCTION: _backward, Kind.CSP: _spatial}
