"""A table's rows, and the race that fills most of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from peers import best_time

TARGET = 2


@dataclass(frozen=True)
class Row:
    """`measure` takes the most turns and gives the cells. Nothing is prepared until then."""

    work: str
    measure: Callable[[int], list[str]]
    quick: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    rows: Callable[[], Iterator[Row]]
    heading: str = "edgeaad | Fastest peer | Its time | Ratio"
    rule: str = "--:|---|--:|--:"


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def ratio(ours, theirs):
    return f"{theirs / ours:.1f}×" + (" ✗" if theirs < TARGET * ours else "")


def compared(ours, theirs):
    peer = min(theirs, key=theirs.get)
    return [duration(ours), peer, duration(theirs[peer]), ratio(ours, theirs[peer])]


def race(enter, n_turns):
    """`enter` returns our contender, and the peers' by name. A slow race gets fewer turns."""
    ours, theirs = enter()
    turns = []
    while len(turns) < n_turns and (len(turns) < 2 or np.sum(turns) < 2):
        turns.append([best_time(contender, 0.05) for contender in (ours, *theirs.values())])
    best = np.min(turns, axis=0)
    return compared(best[0], dict(zip(theirs, best[1:], strict=True)))


def raced(work, enter, *settings, quick=False, **named):
    return Row(work, partial(race, partial(enter, *settings, **named)), quick)


def from_contests(contests, *settings, about=""):
    entered = list(contests(*settings))
    chosen = [contest for contest in entered if about in contest.work]
    for contest in entered:
        if contest not in chosen and "training" in contest.work:
            contest.theirs()  # a peer decides with what it has fitted
    return chosen[0].ours, {contest.peer: contest.theirs for contest in chosen}
