"""Decisions on standard output: JSON lines, plain lines, or one live line on a terminal."""

import json
import os
import sys
from typing import Self

from edgeaad.engine import Decision
from edgeaad.evaluation.prediction import RunningAccuracy

CLEAR_TO_END = "\x1b[K"


def describe(decision: Decision, **extra: object) -> str:
    talker = "-" if decision.talker is None else decision.talker
    beliefs = " ".join(f"{p:.2f}" for p in decision.p)
    gains = " ".join(f"{gain:5.1f}" for gain in decision.gains_db)
    fields = [f"{decision.t:6.1f} s", f"{decision.status:<11}", f"talker {talker}", f"p {beliefs}"]
    pairs = *extra.items(), *decision.bad_channels.items()
    notes = [f"{name} {value}" for name, value in pairs if value is not None]
    return "  ".join([*fields, f"dB {gains}", *filter(str.isprintable, notes)])


class DecisionDisplay:
    """With `live`, each decision on a terminal takes the place of the one before."""

    def __init__(self, as_json: bool, *, live: bool = True) -> None:
        self._as_json = as_json
        self._in_place = live and not as_json and sys.stdout.isatty()
        self._shown = False
        self._running = RunningAccuracy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_place and self._shown:
            print()

    def show(self, decision: Decision, **extra: object) -> None:
        self._shown = True
        if not decision.by_direction:
            self._running.add(decision.t, decision.scores)
        extra["accuracy"] = self._running.accuracy
        if self._as_json:
            print(json.dumps(decision.to_dict() | extra), flush=True)
        elif self._in_place:
            width = os.get_terminal_size(sys.stdout.fileno()).columns or 80
            print(describe(decision, **extra)[: width - 1] + CLEAR_TO_END, end="\r", flush=True)
        else:
            print(describe(decision, **extra), flush=True)
