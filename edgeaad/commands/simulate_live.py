"""`edgeaad simulate`: stand-ins for `edgeaad run` to talk to."""

import argparse
import json
import logging
import math
import shlex
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from edgeaad.commands.signals import ending_on_signals
from edgeaad.commands.timeline import clock, timeline_row
from edgeaad.errors import InputError
from edgeaad.files.atomic import check_new
from edgeaad.files.audio import MaybeAudio, write_wav
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.mix import MAX_WAV_SAMPLES
from edgeaad.simulation.rig import Rig

log = logging.getLogger(__name__)

LIVE_SECONDS, LIVE_SWITCH_SECONDS = 1800.0, 180.0
ROW_SECONDS = 5
POLL_SECONDS = 0.05
QUIET_SECONDS = 1.5  # of the wall clock: a board this quiet has been stopped


def serve_stand_ins(
    args: argparse.Namespace, listener: Listener, audio: MaybeAudio, instruments: Sequence[str] = ()
) -> None:
    if args.mix:
        check_new(args.mix, args.force)
    duration = _live_duration(args, audio)
    switch_every = args.switch_every or LIVE_SWITCH_SECONDS
    rig = Rig(
        listener,
        duration,
        switch_every=switch_every,
        speed=args.speed,
        audio=audio[0],
        audio_fs=audio[1],
        mix=args.mix,
        dsp_audio=args.dsp_audio,
    )
    with ending_on_signals(), ExitStack() as stack:
        if args.dsp_audio:
            audio_path = Path("dsp")
        elif args.audio:
            audio_path = args.audio.resolve()
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="edgeaad-"))
            audio_path = Path(folder, "talkers.wav")
            _write_talkers(rig, duration, audio_path)
        stack.enter_context(rig)
        setup = {
            "board": args.board,
            "port": rig.board.port,
            "dsp": rig.dsp.port,
            "audio": str(audio_path),
        }
        if instruments:
            setup["instruments"] = ",".join(instruments)
        command = _run_command(setup, listener)
        if args.json:
            about = {"preset": args.preset, "seed": args.seed, "channels": listener.channels}
            timing = {"duration": duration, "switch_every": switch_every, "speed": args.speed}
            print(json.dumps(setup | about | timing | {"command": command}), flush=True)
        else:
            _introduce(args, setup, command, switch_every)
        _watch(rig, duration, None if args.json else max(ROW_SECONDS, args.speed), instruments)


def _live_duration(args: argparse.Namespace, audio: MaybeAudio) -> float:
    if audio[0] is None or args.music is not None:
        return float(args.duration or LIVE_SECONDS)
    available = len(audio[0]) / audio[1]
    if (args.duration or 0) > available:
        raise InputError(f"{args.audio} lasts {available:g} s: give a shorter --duration, or none")
    return float(args.duration or available)


def _write_talkers(rig: Rig, duration: float, path: Path) -> None:
    longest = MAX_WAV_SAMPLES // (rig.n_talkers * rig.audio_fs)
    if duration > longest:
        raise InputError(f"a WAV file holds {longest} s of the talkers: give a shorter --duration")
    log.info("synthesising %g s of sound", duration)
    write_wav(path, rig.audio(), rig.n_talkers, rig.audio_fs)


def _run_command(setup: dict[str, str], listener: Listener) -> str:
    words = ["edgeaad", "run"]
    for option, value in setup.items():
        words += [f"--{option}", value]
    if setup["audio"] == "dsp" and listener.n_talkers != 2:
        words += ["--talkers", str(listener.n_talkers)]
    if listener.preset != "scalp":  # whose names the board has anyway
        words += ["--electrodes", ",".join(listener.channels)]
    return shlex.join(words)


def _introduce(
    args: argparse.Namespace, setup: dict[str, str], command: str, switch_every: float
) -> None:
    same = [f"--{name}={getattr(args, name)}" for name in ("seed", "preset", "board")]
    need = "Without a --model, learning the listener takes many minutes."
    if args.music is not None:
        same, need = [*same, "--music", *map(str, args.music)], "It needs a --model."
    print(
        f"Simulated listener {args.seed} ({args.preset}), "
        f"who moves on to the next talker every {switch_every:g} s.\n"
        f"  emulated {setup['board']}: {setup['port']}\n"
        f"  virtual DSP: {setup['dsp']}\n"
        f"  talkers: {setup['audio']}\n"
        f"In another terminal, run:\n\n  {command}\n\n"
        f"{need} Make one with:\n\n"
        f"  edgeaad simulate -o data {shlex.join(same)}\n"
        "  edgeaad train data -o listener.eaad\n\n"
        "Below are the gains in the DSP; -> marks the attended talker. Ctrl-C stops.",
        flush=True,
    )


def _watch(rig: Rig, duration: float, row_seconds: float | None, names: Sequence[str]) -> None:
    """Return once the talkers have finished, or the board has been idle for as long."""
    t, next_row, moved_at, warned = 0.0, 0.0, time.monotonic(), False
    while t < duration:
        time.sleep(POLL_SECONDS)
        if rig.board.seconds_sent > t:
            t, moved_at = rig.board.seconds_sent, time.monotonic()
        if row_seconds and next_row < t < duration:
            print(timeline_row(t, rig.attended(t), rig.dsp.gains_db, names), flush=True)
            next_row = math.ceil(t / row_seconds) * row_seconds
        idle = time.monotonic() - moved_at
        if idle > duration:
            log.info("nobody has read the board for %g s", duration)
            return
        if t and idle > QUIET_SECONDS and not warned:
            warned = True
            log.warning(
                "the board stopped at %s; a new run would play the audio from its start, out of "
                "step with the listener, so start `simulate` again too",
                clock(t),
            )
    time.sleep(QUIET_SECONDS)  # for the host to finish, and leave the DSP neutral
