"""Which trials played the same audio, so that none is scored by a model that has heard it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats

RATE, OPENING_S = 8, 60
MAX_OFFSET_S, MIN_OVERLAP_S = 2, 5
SAME = 0.85  # a correlation that different speech does not come near


@dataclass(frozen=True, eq=False)
class Heard:
    """`fingerprints` is how each talker's loudness changes in the opening minute, (n, m)."""

    stimulus: str | None
    fingerprints: Floats


def heard_in(recording: Recording) -> Heard:
    r = recording
    if r.envelopes is not None:
        fs, loudness = r.fs, r.envelopes[: round(OPENING_S * r.fs)]
    elif r.audio is not None and r.audio_fs:
        fs = r.audio_fs
        loudness = np.abs(r.audio[: round(OPENING_S * fs)].astype(np.float32)) ** 0.6
    else:
        return Heard(r.stimulus, np.empty((0, 0)))
    total = np.cumsum(np.where(np.isfinite(loudness), loudness, 0), axis=0, dtype=float)
    edges = np.arange(0, len(total), fs / RATE).astype(int)
    starts, stops = edges[:-2], edges[2:]
    quarters = (total[stops] - total[starts]) / np.maximum(stops - starts, 1)[:, None]
    changes = quarters[2:] - quarters[:-2]
    flat = np.abs(changes) < 1e-6 * np.abs(quarters).max(axis=0, initial=0)  # only rounding
    return Heard(r.stimulus, np.where(flat, 0, changes).T)


def share_audio(these: Sequence[Heard], those: Sequence[Heard]) -> NDArray[np.bool_]:
    """(len(these), len(those)): by `stimulus` where both name one, or else by any one talker."""
    ours, theirs = ([trial.stimulus is not None for trial in side] for side in (these, those))
    named = np.outer(ours, theirs)
    equal = [[this.stimulus == that.stimulus for that in those] for this in these]
    alike = False if named.all() else _sound_alike(these, those)
    return np.where(named, np.reshape(equal, named.shape), alike).astype(bool)


def _sound_alike(these: Sequence[Heard], those: Sequence[Heard]) -> NDArray[np.bool_]:
    (ours, our_span, our_trial), (theirs, their_span, their_trial) = _rows(these), _rows(those)
    alike = np.zeros((len(these), len(those)), bool)
    their_squares, reach = theirs**2, MAX_OFFSET_S * RATE
    padded = np.pad([ours, our_span], [(0, 0), (0, 0), (reach, reach)])
    at_each_offset = sliding_window_view(padded, ours.shape[1], axis=2)
    for row, trial in enumerate(our_trial):
        moved, span = at_each_offset[:, row].copy()
        norms = np.sqrt((moved**2 @ their_span.T) * (span @ their_squares.T))
        same = (moved @ theirs.T > SAME * norms) & (span @ their_span.T >= MIN_OVERLAP_S * RATE)
        alike[trial, their_trial[same.any(axis=0)]] = True
    return alike


def _rows(trials: Sequence[Heard]) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Every talker's fingerprint padded to one length, 1 where it is not padding, and its trial."""
    trial_of = np.repeat(np.arange(len(trials)), [len(trial.fingerprints) for trial in trials])
    values, spans = np.zeros((2, len(trial_of), OPENING_S * RATE))
    for row, fingerprint in enumerate(row for trial in trials for row in trial.fingerprints):
        values[row, : len(fingerprint)], spans[row, : len(fingerprint)] = fingerprint, 1
    return values, spans, trial_of
