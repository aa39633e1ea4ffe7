"""What a check reports."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Level = Literal["ok", "warning", "failed"]

_COLON_OUTSIDE_BRACKETS = re.compile(r": (?![^()]*\))")


@dataclass(frozen=True)
class Finding:
    """Anything but "ok" has a remedy. `values` holds the numbers behind the message."""

    check: str
    level: Level
    message: str
    remedy: str | None = None
    values: Mapping[str, object] = field(default_factory=dict)


def failure(check: str, error: Exception, remedy: str, level: Level = "failed") -> Finding:
    """From an error that reads "cause: remedy". `remedy` serves if it has none of its own."""
    cause, *own_remedy = _COLON_OUTSIDE_BRACKETS.split(str(error), maxsplit=1)
    return Finding(check, level, cause, own_remedy[0] if own_remedy else remedy)
