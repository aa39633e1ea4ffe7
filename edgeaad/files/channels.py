"""Channel names, which match without regard to case."""

from collections.abc import Sequence

from edgeaad.errors import InputError
from edgeaad.files.text import printable

NAMES_SHOWN = 20


def _key(name: str) -> str:
    return name.strip().casefold()


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return printable(", ".join(names[:NAMES_SHOWN])) + more


def check_distinct(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if _key(name) in seen:
            raise InputError(f"channel {name} is named twice; give each channel its own name")
        seen.add(_key(name))


def find_channels(available: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The column of each wanted channel."""
    check_distinct(wanted)
    columns = {_key(name): column for column, name in enumerate(available)}
    missing = [name for name in wanted if _key(name) not in columns]
    if missing:
        raise InputError(
            f"the EEG has no channel {_listed(missing)}; its channels are {_listed(available)}"
        )
    return [columns[_key(name)] for name in wanted]
