"""`edgeaad run`: live EEG in, gains out."""

import argparse
import logging
import math
from contextlib import ExitStack, closing
from pathlib import Path

from edgeaad.commands.config import apply_config
from edgeaad.commands.display import DecisionDisplay
from edgeaad.commands.options import add_engine_options, open_dsp, open_engine
from edgeaad.commands.signals import ending_on_signals
from edgeaad.dsp import SerialDsp
from edgeaad.errors import InputError
from edgeaad.files.electrodes import electrode_names
from edgeaad.live import LiveLoop
from edgeaad.sources.audio import Audio, AudioFile
from edgeaad.sources.board import DRIVERS, open_board
from edgeaad.sources.sound_device import Playback, SoundInput

log = logging.getLogger(__name__)

DEFAULT_TALKERS = 2
DSP_ANSWER_SECONDS = 1.0
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--board", metavar="NAME", help="a BrainFlow board's name or id, such as cyton-daisy")
    add("--port", help="the board's serial port")
    add("--driver", choices=DRIVERS, help="auto reads a Cyton itself where BrainFlow cannot load")
    add(
        "--brainflow",
        metavar="KEY=VALUE",
        action="append",
        type=_setting,
        help="a field of BrainFlowInputParams, such as mac_address; may be repeated",
    )
    add("--electrodes", metavar="A,B,…", help="the channels' names in pin order, or ceegrid")
    add("--audio", metavar="SOURCE", help="a sound input, or a file with a talker per channel")
    add("--play", metavar="DEVICE", help="play the file on this sound output, into the DSP")
    add("--talkers", type=int, choices=(2, 3, 4), help="inputs to read from a sound device (2)")
    add("--dsp", metavar="PORT", help="the DSP's serial port; without it nothing is steered")
    add("--duration", metavar="S", type=_seconds, help="stop after this many seconds of stream")
    add("--config", metavar="FILE.toml", type=Path, help="options from a file; those here win")
    add_engine_options(parser)
    parser.allow_abbrev = False  # or a misspelt key in the file could pass for an option
    parser.set_defaults(parser=parser)


def main(args: argparse.Namespace) -> None:
    if args.config:
        apply_config(args.config, args.parser, args)
    if args.board is None:
        raise InputError("say which board to read, such as --board cyton-daisy or synthetic")
    with ending_on_signals(), ExitStack() as stack:
        loop, dsp = _assemble(args, stack)
        answered = dsp is not None and dsp.wait_connected(DSP_ANSWER_SECONDS)
        decisions = stack.enter_context(closing(loop.run(args.duration)))
        log.info("reading board %s; Ctrl-C stops", args.board)
        if dsp is None:
            log.warning("there is no --dsp, so nothing is steered")
        elif not answered:
            log.warning("the DSP on %s has not answered yet; still trying", args.dsp)
        with DecisionDisplay(args.json) as display:
            for decision in decisions:
                display.show(decision, link=dsp.state if dsp else "none")


def _assemble(args: argparse.Namespace, stack: ExitStack) -> tuple[LiveLoop, SerialDsp | None]:
    """Open and check every part, and start none. The DSP comes last, so it is closed first."""
    board = open_board(args.board, args.port, args.driver or "auto", dict(args.brainflow or ()))
    stack.callback(board.close)
    channels = board.channels
    if args.electrodes:
        channels = electrode_names(args.electrodes, len(channels))
    audio = _open_audio(args, stack)
    n_talkers = audio.n_talkers if audio else args.talkers
    engine, columns = open_engine(args, channels, board.fs, n_talkers)
    if audio is None and engine.needs_audio:
        raise InputError(
            "decoding needs the talkers' audio: add --audio with a sound input or a file, "
            "or use a direction model"
        )
    dsp = stack.enter_context(open_dsp(args.dsp, engine)) if args.dsp else None
    return LiveLoop(board, audio, engine, dsp, columns), dsp


def _open_audio(args: argparse.Namespace, stack: ExitStack) -> Audio | None:
    if args.audio == "dsp":
        raise InputError(
            "this version cannot take audio from the DSP: give a sound input or a file"
        )
    path = Path(args.audio or "")
    if not (path.is_file() or path.suffix.lower() in AUDIO_SUFFIXES):
        if args.play:
            raise InputError("--play plays an audio file: give one as --audio")
        if not args.audio:
            return None
        return stack.enter_context(closing(SoundInput(args.audio, args.talkers or DEFAULT_TALKERS)))
    file = stack.enter_context(closing(AudioFile(path)))
    if args.talkers not in (None, file.n_talkers):
        raise InputError(f"{path} has {file.n_talkers} talkers: leave out --talkers {args.talkers}")
    return stack.enter_context(closing(Playback(file, args.play))) if args.play else file


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} must have the form KEY=VALUE")
    return key, value


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number of seconds above 0, not {text}")
