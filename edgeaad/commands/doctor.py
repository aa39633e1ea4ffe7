"""`edgeaad doctor`: what is wrong with this bench, and what to do about it."""

import argparse
import json
import logging
import math
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from edgeaad.checks.eeg import MIN_SECONDS, check_eeg
from edgeaad.checks.finding import Finding, failure
from edgeaad.checks.host import check_brainflow, check_ports, check_sound
from edgeaad.checks.link import check_dsp
from edgeaad.commands import run
from edgeaad.commands.config import apply_config
from edgeaad.commands.devices import add_device_options, count_talkers, open_eeg, open_talkers
from edgeaad.commands.options import add_channels_option, seconds
from edgeaad.errors import InputError
from edgeaad.files.boards import MAX_COUNT, MICROVOLTS_PER_COUNT
from edgeaad.files.channels import find_channels
from edgeaad.sources.board import find_cyton

log = logging.getLogger(__name__)

DEFAULT_SECONDS, MAX_SECONDS = 8.0, 120.0
EXIT_FAILED = 1


def configure(parser: argparse.ArgumentParser) -> None:
    add_device_options(parser)
    add_channels_option(parser)
    add = parser.add_argument
    add("--dsp", metavar="PORT", help="shake hands with the DSP on this serial port")
    add(
        "--listen",
        metavar="S",
        type=seconds,
        default=DEFAULT_SECONDS,
        help=f"seconds of EEG to judge the electrodes on (default {DEFAULT_SECONDS:g})",
    )


def main(args: argparse.Namespace) -> None:
    if args.config:
        _apply_run_config(args)
    _check_options(args)
    board = _check_board(args) if args.board else []  # first, since it may refuse its options
    audio, n_talkers = _check_audio(args)
    dsp = [check_dsp(args.dsp, n_talkers, args.audio == "dsp")] if args.dsp else []
    findings = [*check_ports(), check_brainflow(), *check_sound(), *audio, *dsp, *board]
    passed = all(finding.level != "failed" for finding in findings)
    if args.json:
        print(json.dumps({"ok": passed, "findings": list(map(asdict, findings))}), flush=True)
    else:
        print(*_describe(findings), _summarise(findings, args), sep="\n", flush=True)
    if not passed:
        sys.exit(EXIT_FAILED)


def _apply_run_config(args: argparse.Namespace) -> None:
    """The file is checked as `run` would check it, and then gives the options that both have."""
    parser = type(args.parser)(prog="edgeaad run")
    run.configure(parser)
    parser.add_argument("--json", action="store_true")
    settings = parser.parse_args([])
    apply_config(args.config, parser, settings)
    for name, value in vars(settings).items():
        if getattr(args, name, "not ours") is None:
            setattr(args, name, value)


def _check_options(args: argparse.Namespace) -> None:
    if not MIN_SECONDS <= args.listen <= MAX_SECONDS:
        raise InputError(f"--listen must be from {MIN_SECONDS:g} to {MAX_SECONDS:g} seconds")
    for name in ("port", "driver", "brainflow", "electrodes", "channels"):
        if getattr(args, name) and not args.board:
            raise InputError(f"--{name} needs a board, such as --board cyton-daisy")
    if args.port and args.dsp and Path(args.port).resolve() == Path(args.dsp).resolve():
        raise InputError("--port and --dsp are the same port: give the board and the DSP one each")


def _check_board(args: argparse.Namespace) -> list[Finding]:
    with ExitStack() as stack:
        try:
            board, channels = open_eeg(args, stack)
        except InputError as error:
            if not isinstance(error.__cause__, OSError | ImportError):
                raise  # the options are at fault, and not the bench
            return [failure("board", error, "check that it is plugged in")]
        columns = {channels[i]: i for i in find_channels(channels, args.channels or channels)}
        full_scale = MAX_COUNT * MICROVOLTS_PER_COUNT if find_cyton(args.board) else math.inf
        log.info("listening to the board for %g s; the wearer should keep still", args.listen)
        return check_eeg(board, columns, args.listen, full_scale)


def _check_audio(args: argparse.Namespace) -> tuple[list[Finding], int | None]:
    """Opens the audio without starting it. Also returns the number of talkers, if it is known."""
    with ExitStack() as stack:
        try:
            audio = open_talkers(args, stack)
        except (InputError, OSError) as error:
            return [failure("audio", error, "check --audio and --play")], args.talkers
        if audio is None:
            return [], count_talkers(args, audio) or args.talkers
        message = f"{args.audio} gives {audio.n_talkers} talkers at {audio.fs:g} Hz"
        return [Finding("audio", "ok", message)], audio.n_talkers


def _describe(findings: list[Finding]) -> list[str]:
    """A remedy that neighbours share is given once, after the last of them."""
    lines = []
    next_remedies = [finding.remedy for finding in findings[1:]]
    for finding, next_remedy in zip(findings, [*next_remedies, None], strict=True):
        level = "FAILED" if finding.level == "failed" else finding.level
        lines.append(f"{level:<8} {finding.check:<10} {finding.message}")
        if finding.remedy not in (None, next_remedy):
            lines.append(f"{'':<19} -> {finding.remedy}")
    return lines


def _summarise(findings: list[Finding], args: argparse.Namespace) -> str:
    counts = Counter(finding.level for finding in findings)
    summary = f"\nFailed: {counts['failed']}. Warnings: {counts['warning']}."
    if not args.board:
        summary += " Add --board and --port to check the electrodes."
    if not args.dsp:
        summary += " Add --dsp to check the DSP."
    return summary
