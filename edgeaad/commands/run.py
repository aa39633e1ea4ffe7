"""`edgeaad run`: live EEG in, gains out."""

import argparse
import logging
import os
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edgeaad.commands import discard_output
from edgeaad.commands.devices import (
    add_device_options,
    complete_options,
    count_talkers,
    open_dsp_audio,
    open_eeg,
    open_talkers,
)
from edgeaad.commands.display import DecisionDisplay
from edgeaad.commands.keeping import Keeper, add_keeping_options
from edgeaad.commands.options import add_engine_options, open_dsp, seconds
from edgeaad.commands.signals import ending_on_signals
from edgeaad.dsp import Dsp
from edgeaad.engine import Decision, Engine
from edgeaad.errors import InputError
from edgeaad.files.channels import find_channels
from edgeaad.live import LiveLoop

if TYPE_CHECKING:
    from edgeaad.appliance.watchdog import Watchdog
    from edgeaad.monitor import Server

log = logging.getLogger(__name__)

DSP_ANSWER_SECONDS = 1.0
MONITOR_PORT = "8350"


def configure(parser: argparse.ArgumentParser) -> None:
    add_device_options(parser)
    add = parser.add_argument
    add("--dsp", metavar="PORT", help="the DSP's serial port, or openmha://HOST/VARIABLE")
    add("--duration", metavar="S", type=seconds, help="stop after this many seconds of stream")
    add(
        "--monitor",
        metavar="[HOST:]PORT",
        nargs="?",
        const=MONITOR_PORT,
        help=f"serve a live page, by default to this machine alone, on port {MONITOR_PORT}",
    )
    add_engine_options(parser)
    add_keeping_options(parser)


def main(args: argparse.Namespace) -> None:
    complete_options(args)
    with ending_on_signals(), ExitStack() as stack:
        monitor = _open_monitor(args.monitor, stack)
        loop, dsp, keeper = _assemble(args, stack)
        decisions = stack.enter_context(closing(loop.run(args.duration)))
        feed = monitor.watch(keeper.engine, dsp) if monitor else None
        if feed:
            loop.watchers.append(feed.time_step)
        watchdog = _start_watchdog(loop, stack)
        _introduce(args, keeper.engine, dsp)
        with DecisionDisplay(args.json) as display:
            for decision in decisions:
                link = dsp.state if dsp else "none"
                _show(display, decision, link)
                if feed:
                    feed.add(decision)
                keeper.decided(decision)
                if watchdog:
                    watchdog.show(f"{decision.status}, link {link}")


def _introduce(args: argparse.Namespace, engine: Engine, dsp: Dsp | None) -> None:
    """Says what will keep the gains neutral, so that nobody waits for them in vain."""
    log.info("reading board %s; Ctrl-C stops", args.board)
    if not (args.model or args.state):
        log.info("there is no --model, so the listener is learned first, which takes minutes")
    if engine.model.branch.unproven:
        log.warning("this model did not beat chance in training, so it scores but never steers")
    if dsp is None:
        log.warning("there is no --dsp, so nothing is steered")
    elif dsp.state != "connected":
        log.warning("the DSP on %s has not answered yet; still trying", args.dsp)


def _show(display: DecisionDisplay, decision: Decision, link: str) -> None:
    """A log on a full disk must not take the steering away from a listener."""
    try:
        display.show(decision, link=link)
    except OSError as error:
        if link == "none" or isinstance(error, BrokenPipeError):
            raise
        discard_output()
        log.warning("the output ends here: %s; still steering", error.strerror)


def _open_monitor(address: str | None, stack: ExitStack) -> "Server | None":
    if address is None:
        return None
    from edgeaad.monitor import Server

    return stack.enter_context(Server(address))


def _start_watchdog(loop: LiveLoop, stack: ExitStack) -> "Watchdog | None":
    """Under systemd. The loop feeds it with every block, even those of a board that is lost."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return None
    from edgeaad.appliance.watchdog import Watchdog

    watchdog = stack.enter_context(closing(Watchdog(address)))
    loop.watchers.append(lambda _: watchdog.feed())
    watchdog.ready()
    return watchdog


def _assemble(args: argparse.Namespace, stack: ExitStack) -> tuple[LiveLoop, Dsp | None, Keeper]:
    """Open and check every part, and start none. The DSP comes last, so it is closed first."""
    board, channels = open_eeg(args, stack)
    audio = open_talkers(args, stack)
    keeper = Keeper(args, stack, channels, board.fs, count_talkers(args, audio))
    engine = keeper.engine
    if not args.audio and engine.needs_audio:
        raise InputError(
            "decoding needs the talkers' audio: add --audio with a sound input, a file or dsp, "
            "or use a direction model"
        )
    dsp = stack.enter_context(open_dsp(args.dsp, engine)) if args.dsp else None
    columns = find_channels(channels, engine.channels)
    if dsp:
        dsp.wait_connected(DSP_ANSWER_SECONDS)
    talkers = audio or open_dsp_audio(args, dsp, board.fs)
    loop = LiveLoop(board, talkers, engine, dsp, columns)
    loop.watchers.append(keeper.record)
    return loop, dsp, keeper
