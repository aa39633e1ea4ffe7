"""A calibration session: its plan of trials, and a live stream cut into their recordings."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgeaad.engine.inputs import Counts
from edgeaad.errors import InputError
from edgeaad.files.readers.journal import Header
from edgeaad.files.recorder import Recorder
from edgeaad.files.recording import UNKNOWN

CHECK_SECONDS = 10  # before the first trial, for the electrodes to show their health
REST_SECONDS = 5  # after each cue, for the listener to find the talker
UNLABELLED = UNKNOWN, UNKNOWN


@dataclass(frozen=True)
class Trial:
    """The listener attends to `talker`. If `swapped`, two talkers trade sides."""

    talker: int
    swapped: bool = False

    @property
    def side(self) -> int:
        """The output that the talker is heard on: of two, 0 is the left."""
        return self.talker ^ self.swapped


def plan(n_trials: int, n_talkers: int, swapping: bool, seed: int) -> list[Trial]:
    """Shuffled rounds of every condition, so that a session cut short is balanced too."""
    layouts = (False, True) if swapping else (False,)
    conditions = list(itertools.starmap(Trial, itertools.product(range(n_talkers), layouts)))
    n, rng = len(conditions), random.Random(seed)
    if n_trials < 4 or n_trials % n:
        raise InputError(f"--trials must be 4 or more and, for balance, a multiple of {n}")
    # Python promises the same sequence from random() in every version, but not from shuffle().
    rounds = (sorted(conditions, key=lambda _: rng.random()) for _ in range(n_trials // n))
    return list(itertools.chain.from_iterable(rounds))


class Session:
    """Records a stream into `folder`, a file per trial, and calls `cue` as each trial begins.

    Time is the stream's own, so the labels stay with the samples whatever the host does.
    """

    def __init__(
        self,
        trials: list[Trial],
        seconds: float,
        header: Header,
        folder: Path,
        cue: Callable[[int, Trial], None],
    ) -> None:
        self._trials, self._header, self._cue = trials, header, cue
        digits = max(len(str(len(trials))), 2)
        self.paths = [folder / f"trial-{i + 1:0{digits}}.eaadrec" for i in range(len(trials))]
        self._rest = round(REST_SECONDS * header.fs)
        self._length = self._rest + round(seconds * header.fs)
        self._position = -round(CHECK_SECONDS * header.fs)  # in samples from the first cue
        self.duration = (len(trials) * self._length - self._position) / header.fs
        self._recorder: Recorder | None = None

    def add(self, block: Counts) -> None:
        eeg, envelopes, mask = block
        start = 0
        while start < len(mask) and self._position < len(self._trials) * self._length:
            n, labels = self._next_stretch()
            part = slice(start, min(start + n, len(mask)))
            if self._recorder:
                heard = None if envelopes is None else envelopes[part]
                self._recorder.add(eeg[part], heard, mask[part], labels=labels)
                self._check(self._recorder)
            self._position += part.stop - start
            start = part.stop

    def close(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            recorder.close()
            self._check(recorder)

    def _next_stretch(self) -> tuple[int, tuple[int, int]]:
        """How many samples go by before the labels change, and the labels till then."""
        if self._position < 0:
            return -self._position, UNLABELLED
        index, elapsed = divmod(self._position, self._length)
        trial = self._trials[index]
        if elapsed == 0:
            self._cue(index, trial)
            self.close()
            self._recorder = Recorder(self.paths[index], self._header)
        if elapsed < self._rest:
            return self._rest - elapsed, UNLABELLED
        n_talkers = self._header.n_talkers
        labels = trial.talker if n_talkers else UNKNOWN, trial.side if n_talkers <= 2 else UNKNOWN
        return self._length - elapsed, labels

    def _check(self, recorder: Recorder) -> None:
        if recorder.failed:
            raise InputError("the trials cannot be kept: make room, or choose another --folder")
