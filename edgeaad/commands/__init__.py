"""The command line. Each command is a module with `configure(parser)` and `main(args)`.

Only the chosen command is imported, which keeps start-up short.
"""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from edgeaad.errors import InputError

COMMANDS = {
    "demo": "watch the whole live path work on a simulated listener",
    "run": "decode live EEG and steer a DSP",
    "doctor": "check the ports, the DSP and the electrodes, and say what to put right",
    "calibrate": "cue a listener through trials, and train and check a model",
    "replay": "run the engine on a recording",
    "serve": "decode for another program, over standard input and output",
    "train": "fit a model to recordings",
    "evaluate": "compare decoders on trials or listeners that they have not seen",
    "separate": "take the attended instrument out of a mixture, by the EEG",
    "info": "describe a recording, a model or an audio file",
    "convert": "turn any supported EEG file into an .npz recording",
    "mesd": "minimal expected switch duration of an accuracy curve",
    "simulate": "start an emulated board and a virtual DSP, or write simulated recordings",
    "bench": "measure latency and load on this device",
    "provision": "make a Raspberry Pi's card decode from its first boot",
}
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


class _ShowVersion(argparse.Action):
    """argparse's own needs the version at every start, and looking it up is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print("edgeaad", version("edgeaad"))
        parser.exit()


def make_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """With the options of the command that `argv` names, and of no other."""
    parser = _Parser(prog="edgeaad", description="Decode auditory attention and steer a DSP.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            command = import_module(f"{__name__}.{name}")
            command.configure(subparser)
            subparser.add_argument(
                "--json", action="store_true", help="print only JSON on standard output"
            )
            subparser.set_defaults(main=command.main)
    return parser


def discard_output() -> None:
    """For a standard output that has failed, which every later flush would try again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="edgeaad: %(message)s", level=logging.INFO)
    argv = sys.argv[1:] if argv is None else argv
    try:
        args = make_parser(argv).parse_args(argv)
        args.main(args)
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
        return EXIT_BROKEN_PIPE
    except (InputError, OSError) as error:
        print(f"edgeaad: error: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0
