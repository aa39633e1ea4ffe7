"""Names for a board's pins."""

import tomllib
from importlib.resources import files

from edgeaad.errors import InputError
from edgeaad.files.channels import check_distinct


def electrode_names(electrodes: str, n_pins: int | None = None) -> tuple[str, ...]:
    """`electrodes` is the name of a map in `boards/electrodes`, or names in pin order: `A,B,…`."""
    folder = files("edgeaad") / "boards" / "electrodes"
    maps = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    if file := maps.get(electrodes.lower()):
        names = tomllib.loads(file.read_text("utf-8"))["channels"]
    else:
        names = [name.strip() for name in electrodes.split(",") if name.strip()]
    if n_pins not in (None, len(names)):
        raise InputError(
            f"the board has {n_pins} channels, and the electrodes {electrodes} name {len(names)}: "
            f"give a name for every pin, or a map that fits ({', '.join(sorted(maps))})"
        )
    check_distinct(names)
    return tuple(names)
