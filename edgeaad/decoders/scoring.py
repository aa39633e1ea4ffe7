"""A model's answers on a labelled recording, from the engine itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgeaad.decoders.features import Labels, stretches
from edgeaad.engine import Engine, Track
from edgeaad.engine.inputs import Counts, stream_of
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats


@dataclass(frozen=True, eq=False)
class Scored:
    """The labelled windows of a recording on which the engine had evidence."""

    correct: Labels
    evidence: Floats
    rivals: Floats  # (n, 2): the attended talker's score, and the best other one
    lengths: list[int]  # how many of them lie in each unbroken stretch of one label
    labels: list[int]  # of those stretches


def score_windows(
    model: Model, recording: Recording, labels: Labels, windows: Sequence[float], *, adapt: bool
) -> list[Scored]:
    """For each length. Windows start afresh at each change of label, so that each lies wholly
    inside one."""
    opened = [open_stream(model, recording, window, adapt=adapt) for window in windows]
    (first, stream), others = opened[0], [engine for engine, _ in opened[1:]]
    tracked = [
        (label, first.track_with(others, stretch)) for label, stretch in stretches(stream, labels)
    ]
    return [
        _scored(first, [(label, tracks[k]) for label, tracks in tracked])
        for k in range(len(windows))
    ]


def _scored(engine: Engine, labelled: Sequence[tuple[int, Track]]) -> Scored:
    correct, evidence, rivals = [], [], [np.empty((0, 2))]
    for label, track in labelled:
        chosen = answers(engine, track)
        counted = (chosen != UNKNOWN) & (label != UNKNOWN)
        correct.append(chosen[counted] == label)
        evidence.append(track.evidence[counted])
        if engine.needs_audio:
            rivals.append(rivals_of(track.scores[counted], label))
    lengths, labels = [len(part) for part in correct], [label for label, _ in labelled]
    return Scored(
        np.concatenate(correct), np.concatenate(evidence), np.concatenate(rivals), lengths, labels
    )


def rivals_of(scores: Floats, attended: int) -> Floats:
    """(n, 2): the attended talker's score, and the best other one."""
    heard = _silence_as_0(scores)
    own = heard[:, attended].copy()
    heard[:, attended] = -np.inf
    return np.column_stack((own, heard.max(axis=1)))


def open_stream(
    model: Model, recording: Recording, window: float, *, adapt: bool = False
) -> tuple[Engine, Iterator[Counts]]:
    """A new engine, and the recording as it takes it, which is without the labels."""
    n_talkers = talkers_of(recording, model) if model.needs_audio else None
    instruments = recording.sources if model.instruments else None
    engine = Engine(
        model, recording.fs, n_talkers=n_talkers, instruments=instruments, hop=window, adapt=adapt
    )
    return engine, stream_of(
        recording.pick(model.channels), model.needs_audio, n_features=engine.n_features
    )


def talkers_of(recording: Recording, model: Model | None) -> int:
    if model and not model.needs_audio:
        return model.branch.n_classes
    if not recording.n_talkers:
        raise InputError("the recording has no envelopes or audio, and this decoder needs them")
    return recording.n_talkers


def answers(engine: Engine, track: Track) -> Labels:
    return choices(track.scores) if engine.needs_audio else track.direction


def choices(scores: Floats) -> Labels:
    """As in the engine, a silent talker's score counts as 0 and a tie goes to the first."""
    return np.where(np.isnan(scores).all(axis=1), UNKNOWN, _silence_as_0(scores).argmax(axis=1))


def _silence_as_0(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), 0, scores)
