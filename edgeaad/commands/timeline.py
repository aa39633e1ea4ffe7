"""What `demo` and `simulate` share: their options, and rows of gains beside the true attention."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from edgeaad.errors import InputError
from edgeaad.files.text import printable
from edgeaad.native.link import DEFAULT_LIMIT_DB
from edgeaad.simulation.listener import PRESETS

BAR_LENGTH = 12


def add_simulation_options(parser: argparse.ArgumentParser, speed: float) -> None:
    add = parser.add_argument
    add("--preset", choices=PRESETS, default="scalp", help="the electrodes (default scalp)")
    add("--seed", type=int, default=0, metavar="N", help="which listener (default 0)")
    add(
        "--speed",
        type=float,
        default=speed,
        metavar="X",
        help=f"run up to X times faster than life (default {speed:g})",
    )
    add("--strength", type=float, metavar="X", help="times the calibrated response, with --music")
    add("--mix", type=Path, metavar="FILE.wav", help="write what the listener hears from the DSP")
    add("--force", action="store_true", help="replace files that exist")


def music_strength(args: argparse.Namespace, default: float) -> float:
    if args.strength is not None and args.music in (None, False):
        raise InputError("--strength is for a listener of music: add --music")
    return default if args.strength is None else float(args.strength)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}"


def timeline_row(
    t: float, attended: int, gains_db: Sequence[float], names: Sequence[str] = ()
) -> str:
    """A full bar is 0 dB, and an arrow marks the talker who is attended."""
    full, empty = "█·" if (sys.stdout.encoding or "").lower() == "utf-8" else "#."
    cells = []
    for talker, gain_db in enumerate(gains_db):
        bar = full * round(BAR_LENGTH * (1 + gain_db / DEFAULT_LIMIT_DB))
        arrow = "->" if talker == attended else "  "
        name = printable(names[talker]) if names else f"talker {talker}"
        cells.append(f"{arrow} {name} {bar.ljust(BAR_LENGTH, empty)} {gain_db:5.1f} dB")
    return f"{clock(t):>6}  " + "  ".join(cells)
