"""`edgeaad convert`: any supported file of EEG in, an `.npz` recording out."""

import argparse
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeaad.commands.info import describe_recording, show
from edgeaad.commands.options import add_channels_option
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.errors import InputError
from edgeaad.files.atomic import check_writable
from edgeaad.files.kuleuven import find_listener_files, read_trials

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="OpenBCI, BrainFlow, EDF, BDF, XDF, .npz, or the KU Leuven set")
    add(
        "-o", "--output", type=Path, required=True, metavar="OUT.npz", help="or a folder, for a set"
    )
    add("--force", action="store_true", help="replace the output if it exists")
    add_channels_option(parser)
    add_reading_options(parser, audio=True, labels=True)


def main(args: argparse.Namespace) -> None:
    if args.file.is_dir() or args.file.suffix.lower() == ".mat":
        _convert_ku_leuven(args)
        return
    check_writable(args.output)
    if args.output.exists() and not args.force:
        raise InputError(f"{args.output} exists; choose another name, or add --force")
    if args.output.suffix.lower() != ".npz":
        raise InputError(f"{args.output} would be a recording, so end its name with .npz")
    recording = load(args.file, args, channels=args.channels)
    recording.save(args.output)
    show({"file": str(args.output), **describe_recording(recording)}, args.json)


def _convert_ku_leuven(args: argparse.Namespace) -> None:
    """A folder for each listener, which appears only once all of its trials are written."""
    listeners = find_listener_files(args.file)
    if not listeners:
        raise InputError(f"{args.file} is neither a file of EEG nor the KU Leuven set's S1.mat, …")
    for name in listeners:
        if (args.output / name).exists():
            raise InputError(f"{args.output / name} exists; remove it, or choose another folder")
    args.output.mkdir(parents=True, exist_ok=True)
    n_trials = 0
    for name, path in listeners.items():
        with TemporaryDirectory(prefix=".", dir=args.output) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            for number, trial in enumerate(read_trials(path), 1):
                trial.pick(args.channels or trial.channels).save(draft / f"trial{number:02}.npz")
                n_trials += 1
            draft.rename(args.output / name)
        log.info("wrote %s", args.output / name)
    show({"folder": str(args.output), "listeners": len(listeners), "trials": n_trials}, args.json)
