"""What the live commands share: the options for a board and for audio, and opening them."""

import argparse
from collections.abc import Set
from contextlib import ExitStack, closing
from pathlib import Path

from edgeaad.commands.config import apply_config
from edgeaad.dsp import Dsp, SerialDsp, is_openmha
from edgeaad.errors import InputError
from edgeaad.files.electrodes import electrode_names
from edgeaad.sources.audio import Audio, AudioFile
from edgeaad.sources.board import DRIVERS, Board, open_board
from edgeaad.sources.dsp_envelopes import DspEnvelopes
from edgeaad.sources.sound_device import Playback, SoundInput

DEFAULT_TALKERS = 2
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff")


def add_device_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--board", metavar="NAME", help="a BrainFlow board's name or id (cyton-daisy, …), or lsl")
    add("--port", help="the board's serial port, or the LSL stream's name")
    add("--driver", choices=DRIVERS, help="auto reads a Cyton itself where BrainFlow cannot load")
    add(
        "--brainflow",
        metavar="KEY=VALUE",
        action="append",
        type=_setting,
        help="a field of BrainFlowInputParams, such as mac_address; may be repeated",
    )
    add("--electrodes", metavar="A,B,…", help="the channels' names in pin order, or ceegrid")
    add("--audio", metavar="SOURCE", help="a sound input, a file with a talker per channel, or dsp")
    add("--play", metavar="DEVICE", help="play the file on this sound output, into the DSP")
    add("--talkers", type=int, choices=(2, 3, 4), help="how many a sound input or the DSP has (2)")
    add("--config", metavar="FILE.toml", type=Path, help="options from a file; those here win")
    parser.allow_abbrev = False  # or a misspelt key in the file could pass for an option
    parser.set_defaults(parser=parser)


def complete_options(args: argparse.Namespace, ignoring: Set[str] = frozenset()) -> None:
    """Add those of the --config file."""
    if args.config:
        apply_config(args.config, args.parser, args, ignoring)
    if args.board is None:
        raise InputError("say which board to read, such as --board cyton-daisy or synthetic")


def open_eeg(args: argparse.Namespace, stack: ExitStack) -> tuple[Board, tuple[str, ...]]:
    """The board, not yet started, and the names of its channels."""
    board = open_board(args.board, args.port, args.driver or "auto", dict(args.brainflow or ()))
    stack.callback(board.close)
    if args.electrodes:
        return board, electrode_names(args.electrodes, len(board.channels))
    return board, board.channels


def open_talkers(
    args: argparse.Namespace,
    stack: ExitStack,
    reader: type[AudioFile] = AudioFile,
    player: type[Playback] = Playback,
) -> Audio | None:
    """None without --audio, and also for `--audio dsp`, which `open_dsp_audio` opens later."""
    if args.audio == "dsp" and (not args.dsp or is_openmha(args.dsp)):
        raise InputError("--audio dsp takes envelopes from a DSP's serial link: add --dsp PORT")
    source = "" if args.audio == "dsp" else args.audio or ""
    path = Path(source)
    if not (path.is_file() or path.suffix.lower() in AUDIO_SUFFIXES):
        if args.play:
            raise InputError("--play plays an audio file: give one as --audio")
        if not source:
            return None
        return stack.enter_context(closing(SoundInput(args.audio, args.talkers or DEFAULT_TALKERS)))
    file = stack.enter_context(closing(reader(path)))
    if args.talkers not in (None, file.n_talkers):
        raise InputError(f"{path} has {file.n_talkers} talkers: leave out --talkers {args.talkers}")
    return stack.enter_context(closing(player(file, args.play))) if args.play else file


def count_talkers(args: argparse.Namespace, audio: Audio | None) -> int:
    """In what `open_talkers` gave, or in the DSP's envelopes; 0 if there is neither."""
    if args.audio == "dsp":
        return args.talkers or DEFAULT_TALKERS
    return audio.n_talkers if audio else 0


def open_dsp_audio(args: argparse.Namespace, dsp: Dsp | None, fs: float) -> DspEnvelopes | None:
    """For `--audio dsp`. Give the DSP time to answer first, so that one without any is refused."""
    return DspEnvelopes(dsp, fs) if args.audio == "dsp" and isinstance(dsp, SerialDsp) else None


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} must have the form KEY=VALUE")
    return key, value
