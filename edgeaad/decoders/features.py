"""A recording as the engine's decoders see it, and its labels on their clocks."""

from collections.abc import Iterable, Iterator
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


def condition(
    recording: Recording,
    labels: Labels,
    front_end: FrontEnd,
    *,
    with_audio: bool,
    n_features: int = 1,
) -> Conditioned:
    n_talkers = recording.n_talkers if with_audio else 0
    conditioner = Conditioner(
        front_end, recording.fs, len(recording.channels), n_talkers, n_features=n_features
    )
    blocks = [
        conditioner.process(*block)
        for block in stream_of(recording, with_audio, n_features=n_features)
    ]
    rows, mask = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    needed = EEG_VALID | SETTLED | (AUDIO_VALID if with_audio else 0)
    sample_of_row = (np.arange(len(rows)) * (recording.fs / front_end.rate)).astype(int)
    return Conditioned(
        rows, np.where(mask & needed == needed, labels[sample_of_row], UNKNOWN), mask
    )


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


def _runs(labels: Labels) -> Iterator[tuple[int, slice]]:
    starts = np.flatnonzero(np.diff(labels, prepend=UNKNOWN - 1)).tolist()
    for start, stop in pairwise([*starts, len(labels)]):
        yield int(labels[start]), slice(start, stop)
