"""`edgeaad convert`: any supported file of EEG in, an `.npz` recording out."""

import argparse
from pathlib import Path

from edgeaad.commands.info import describe_recording, show
from edgeaad.commands.options import add_channels_option
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.errors import InputError
from edgeaad.files.atomic import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="OpenBCI, BrainFlow, EDF, BDF, XDF or .npz")
    add("-o", "--output", type=Path, required=True, metavar="OUT.npz", help="the file to write")
    add("--force", action="store_true", help="replace the output if it exists")
    add_channels_option(parser)
    add_reading_options(parser, audio=True, labels=True)


def main(args: argparse.Namespace) -> None:
    check_writable(args.output)
    if args.output.exists() and not args.force:
        raise InputError(f"{args.output} exists; choose another name, or add --force")
    if args.output.suffix.lower() != ".npz":
        raise InputError(f"{args.output} would be a recording, so end its name with .npz")
    recording = load(args.file, args, channels=args.channels)
    recording.save(args.output)
    show({"file": str(args.output), **describe_recording(recording)}, args.json)
