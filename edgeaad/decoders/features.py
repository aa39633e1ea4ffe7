"""A recording as the engine's decoders see it, and its labels on their clocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.engine.inputs import Counts, stream_of
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Int16, Mask
from edgeaad.native.engine import SETTLED, Conditioner
from edgeaad.native.model import FrontEnd
from edgeaad.native.quantize import AUDIO_VALID, EEG_VALID

Labels = NDArray[Any]
CHUNK_ROWS = 2048  # turned into floats at a time


@dataclass(frozen=True, eq=False)
class Conditioned:
    """At the working rate: `rows` (n, n_bands, n_channels + n_talkers), and `labels` (n,), which
    are unknown wherever the engine would not use a row."""

    rows: Int16
    labels: Labels
    mask: Mask

    def runs(self) -> Iterator[tuple[int, Int16]]:
        """Each unbroken stretch of one known label."""
        return ((label, self.rows[part]) for label, part in _runs(self.labels) if label != UNKNOWN)

    def usable_rows(self) -> Int16:
        """All those stretches, joined."""
        return np.concatenate([self.rows[:0], *(rows for _, rows in self.runs())])


def condition(
    recording: Recording,
    labels: Labels | None,
    front_end: FrontEnd,
    *,
    with_audio: bool,
    n_features: int = 1,
) -> Conditioned:
    """Without `labels`, every usable row has the label 0."""
    return condition_each(
        recording, labels, [front_end], with_audio=with_audio, n_features=n_features
    )[0]


def condition_each(
    recording: Recording,
    labels: Labels | None,
    front_ends: Sequence[FrontEnd],
    *,
    with_audio: bool,
    n_features: int = 1,
) -> list[Conditioned]:
    """The same for front ends of one rate and delay, which share the resampling."""
    shape = recording.fs, len(recording.channels), recording.n_talkers if with_audio else 0
    first, *others = (Conditioner(each, *shape, n_features=n_features) for each in front_ends)
    blocks = [
        first.process_with(others, *block)
        for block in stream_of(recording, with_audio, n_features=n_features)
    ]
    needed, found = EEG_VALID | SETTLED | (AUDIO_VALID if with_audio else 0), []
    for front_end, own in zip(front_ends, zip(*blocks, strict=True), strict=True):
        rows, mask = map(np.concatenate, zip(*own, strict=True))
        samples = (np.arange(len(rows)) * (recording.fs / front_end.rate)).astype(int)
        known = np.int8(0) if labels is None else labels.take(samples)
        found.append(Conditioned(rows, np.where(mask & needed == needed, known, UNKNOWN), mask))
    return found


def stretches(stream: Iterable[Counts], labels: Labels) -> Iterator[tuple[int, Iterator[Counts]]]:
    """Cut a stream wherever its label changes."""

    def pieces() -> Iterator[tuple[int, Counts]]:
        done = 0
        for eeg, envelopes, mask in stream:
            for label, part in _runs(labels[done : done + len(eeg)]):
                yield label, (eeg[part], None if envelopes is None else envelopes[part], mask[part])
            done += len(eeg)

    for label, group in groupby(pieces(), key=itemgetter(0)):
        yield label, map(itemgetter(1), group)


def stretch_starts(labels: Labels) -> list[int]:
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return [0, *changes.tolist()] if len(labels) else []


def _runs(labels: Labels) -> Iterator[tuple[int, slice]]:
    for start, stop in pairwise([*stretch_starts(labels), len(labels)]):
        yield int(labels[start]), slice(start, stop)
