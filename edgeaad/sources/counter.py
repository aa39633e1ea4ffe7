"""A board's short, wrapping sample numbers to a count that never wraps."""

import numpy as np

from edgeaad.native.aligner import Block
from edgeaad.native.binding import Floats


class SampleCounter:
    """For numbers that rise by `step` and wrap at 256. A loss is sized modulo one wrap.

    A sample with a repeated number is dropped: BrainFlow makes one, half of it stale, when a
    Daisy's packet is lost. A sample after a jump waits for the next to bear it out, because one
    damaged number would otherwise pass for the loss of a whole wrap.
    """

    def __init__(self, step: int) -> None:
        self._step, self._period = step, 256 // step
        self._number: int | None = None  # of the last sample seen
        self._count = 0  # of the last sample passed on
        self._doubted: tuple[int, Floats] | None = None

    def count(self, samples: Floats, numbers: list[int], time: float) -> Block | None:
        counted = []
        for number, row in zip(numbers, samples, strict=True):
            counted += self._take(number // self._step, row)
        if not counted:
            return None
        counts, rows = zip(*counted, strict=True)
        return Block(np.array(rows), np.array(counts), time)

    def _take(self, number: int, row: Floats) -> list[tuple[int, Floats]]:
        if number == self._number:
            return []
        if self._number is None:
            self._count = number - 1
        self._number = number
        count = self._count + (number - self._count) % self._period
        passed = [self._doubted] if self._doubted and self._doubted[0] < count else []
        last = passed[0][0] if passed else self._count
        self._doubted = (count, row) if count > last + 1 else None
        if count == last + 1:
            passed.append((count, row))
        if passed:
            self._count = passed[-1][0]
        return passed
