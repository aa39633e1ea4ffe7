"""A board's short, wrapping sample numbers to a count that never wraps."""

import math
from collections import deque

import numpy as np

from edgeaad.native.aligner import Block
from edgeaad.native.binding import Floats
from edgeaad.sources.cyton_protocol import PACKETS_PER_SECOND

Counted = list[tuple[int, Floats]]

SUSPECT_SILENCE = 0.6  # of a wrap; a lump may hide the rest of a lost one
CAUGHT_UP = 0.25  # of a wrap
PROMPT_SECONDS = 1.0  # long enough to hold the fresh end of a lump
# A backlog drains at 40 % or faster, even at the Cyton's baud rate: twice this gain in this time.
GAIN_SECONDS, PATIENCE_SECONDS = 0.04, 0.2


class SampleCounter:
    """For numbers that rise by `step` and wrap at 256, `fs` a second (by default, a Cyton's).

    The numbers size a loss modulo one wrap, and the time tells how many whole wraps went too.
    After a silence, samples that come a wrap late may follow a loss or head a backlog. They are
    held until that shows: a backlog catches up, and the stream after a loss stays as late.
    """

    def __init__(self, step: int, fs: float | None = None) -> None:
        self._unwrapper = _Unwrapper(step)
        self._fs = fs or PACKETS_PER_SECOND / step
        self._wrap_seconds = self._unwrapper.period / self._fs
        self._n_hidden = 0  # samples lost in whole wraps
        self._lags: deque[tuple[float, float]] = deque()  # the last second's (time, lag)
        self._held: Counted = []
        self._doubting = False
        self._lateness = self._gained_at = math.inf

    def count(self, samples: Floats, numbers: list[int], time: float) -> Block | None:
        """`time` is when these arrived, in seconds on a monotonic clock."""
        if not self._doubting and self._follows_silence(time):
            self._doubting, self._lateness = True, math.inf
            self._unwrapper.forget_doubted()
        for number, row in zip(numbers, samples, strict=True):
            self._held += self._unwrapper.take(number, row)
        if not self._held or (self._doubting and not self._size_silence(time)):
            return None
        self._doubting = False
        self._lags.append((time, self._lag(time)))
        while self._lags[0][0] < time - PROMPT_SECONDS:
            self._lags.popleft()
        counts, rows = zip(*self._held, strict=True)
        self._held = []
        return Block(np.array(rows), np.array(counts) + self._n_hidden, time)

    def _follows_silence(self, time: float) -> bool:
        return bool(self._lags) and time - self._lags[-1][0] > SUSPECT_SILENCE * self._wrap_seconds

    def _lag(self, time: float) -> float:
        return time - (self._held[-1][0] + self._n_hidden) / self._fs

    def _size_silence(self, time: float) -> bool:
        """Counts the wraps lost in it; False while it is too early to tell."""
        lateness = self._lag(time) - min(lag for _, lag in self._lags)
        if lateness < CAUGHT_UP * self._wrap_seconds:
            return True
        if lateness < self._lateness - GAIN_SECONDS:
            self._lateness, self._gained_at = lateness, time
        if time - self._gained_at < PATIENCE_SECONDS:
            return False
        self._n_hidden += round(self._lateness / self._wrap_seconds) * self._unwrapper.period
        return True


class _Unwrapper:
    """Counts by the numbers alone.

    A sample with a repeated number is dropped: BrainFlow makes one, half of it stale, when a
    Daisy's packet is lost. A sample after a jump waits for the next to bear it out, because one
    damaged number would otherwise pass for the loss of a whole wrap.
    """

    def __init__(self, step: int) -> None:
        self._step, self.period = step, 256 // step
        self._number: int | None = None  # of the last sample seen
        self._count = 0  # of the last sample passed on
        self._doubted: tuple[int, Floats] | None = None

    def forget_doubted(self) -> None:
        self._doubted = None

    def take(self, number: int, row: Floats) -> Counted:
        number //= self._step
        if number == self._number:
            return []
        if self._number is None:
            self._count = number - 1
        self._number = number
        count = self._count + (number - self._count) % self.period
        passed = [self._doubted] if self._doubted and self._doubted[0] < count else []
        last = passed[0][0] if passed else self._count
        self._doubted = (count, row) if count > last + 1 else None
        if count == last + 1:
            passed.append((count, row))
        if passed:
            self._count = passed[-1][0]
        return passed
