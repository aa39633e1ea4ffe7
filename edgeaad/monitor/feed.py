"""The last minutes of a run: written by the decision loop, and read by the server's threads."""

import math
import time
from collections import deque
from itertools import count, islice
from typing import Any, NamedTuple

from edgeaad.dsp import Dsp
from edgeaad.engine import Decision, Engine
from edgeaad.live import Step

SPAN_SECONDS = 180
MIN_DECISIONS = 30
MAX_PER_REPLY = 100  # encoding holds the interpreter, so a new page catches up in short steps


class _Entry(NamedTuple):
    number: int
    time: float
    decision: Decision
    link: str
    round_trip: float | None
    latency: float

    def to_dict(self) -> dict[str, Any]:
        extra = ("number", "link", "round_trip", "latency")
        return self.decision.to_dict() | {name: getattr(self, name) for name in extra}


class Feed:
    """The loop and the readers share no lock."""

    def __init__(self, engine: Engine, dsp: Dsp | None) -> None:
        length = max(math.ceil(SPAN_SECONDS / engine.hop), MIN_DECISIONS)
        self._entries: deque[_Entry] = deque(maxlen=length)
        self._numbers = count(1)
        self._dsp = dsp
        self._run = {
            "started": time.time(),  # tells a page that has stayed open of a new run
            "channels": engine.channels,
            "n_talkers": engine.n_talkers,
            "hop": engine.hop,
            "span": length * engine.hop,
        }
        self._slowest_call = self._latency = 0.0

    def time_step(self, step: Step) -> None:
        self._slowest_call = max(self._slowest_call, step.seconds)
        if step.decisions:
            self._latency, self._slowest_call = self._slowest_call, 0.0

    def add(self, decision: Decision) -> None:
        link = (self._dsp.state, self._dsp.round_trip) if self._dsp else ("none", None)
        number = next(self._numbers)
        self._entries.append(_Entry(number, time.monotonic(), decision, *link, self._latency))

    def after(self, number: int) -> dict[str, Any]:
        """The run, and the first few decisions that follow the one with this number."""
        entries = self._entries.copy()
        news = list(islice((entry for entry in entries if entry.number > number), MAX_PER_REPLY))
        return {
            "run": self._run,
            "age": time.monotonic() - entries[-1].time if entries else None,
            "decisions": [entry.to_dict() for entry in news],
            "more": bool(news) and news[-1] is not entries[-1],
        }
