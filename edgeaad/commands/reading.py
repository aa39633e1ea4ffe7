"""The options of every command that reads a file of EEG."""

import argparse
from pathlib import Path
from typing import Any

from edgeaad.files.load import load_recording
from edgeaad.files.recording import Recording

OPTIONS = "audio", "labels", "electrodes", "fs", "measure_fs", "board", "gain", "unit", "stream"


def add_reading_options(
    parser: argparse.ArgumentParser, audio: bool = False, labels: bool = False
) -> None:
    add = parser.add_argument_group("reading files").add_argument
    if audio:
        add("--audio", type=Path, metavar="FILE", help="a talker per channel, from the EEG's start")
    if labels:
        add("--labels", type=Path, metavar="FILE", help="a CSV of start,end,attended in seconds")
    add("--electrodes", metavar="A,B,…", help="a name for every channel, or ceegrid")
    add("--fs", type=float, metavar="HZ", help="the rate, if the file does not hold it")
    add("--measure-fs", action="store_true", help="take the rate from the file's time column")
    add("--board", metavar="NAME", help="what recorded a BrainFlow CSV, such as cyton-daisy")
    add("--gain", type=int, metavar="N", help="the amplifier's, for an SD card's file (default 24)")
    add("--unit", help="of EDF or XDF channels that state none: V, mV, uV (default) or nV")
    add("--stream", metavar="NAME", help="the name or number of a stream in an XDF file")


def load(path: Path, args: argparse.Namespace, **more: Any) -> Recording:
    given = {name: value for name, value in vars(args).items() if name in OPTIONS}
    return load_recording(path, **given | more)
