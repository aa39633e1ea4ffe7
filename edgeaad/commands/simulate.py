"""`edgeaad simulate`: stand-ins for `edgeaad run` to talk to, or a data set to train on."""

import argparse
import json
import logging
import math
import shlex
import tempfile
import time
import wave
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from edgeaad.commands import options
from edgeaad.commands.signals import ending_on_signals
from edgeaad.commands.timeline import (
    add_simulation_options,
    check_new,
    clock,
    music_strength,
    timeline_row,
)
from edgeaad.errors import InputError
from edgeaad.files.audio import read_audio
from edgeaad.native.quantize import quantize_audio
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.mix import MAX_WAV_SAMPLES
from edgeaad.simulation.music import MusicListener, side_by_side
from edgeaad.simulation.repertoire import Band, Repertoire, Stems, ensembles, solos
from edgeaad.simulation.rig import BOARDS, Rig

log = logging.getLogger(__name__)

LIVE_SECONDS, LIVE_SWITCH_SECONDS = 1800.0, 180.0
TRIAL_SECONDS, N_TRIALS = 180.0, 10
N_SOLOS = 5  # of each instrument
MAX_TRIAL_SECONDS = 6 * 3600  # a recording is held in memory
ROW_SECONDS = 5
POLL_SECONDS = 0.05
QUIET_SECONDS = 1.5  # of the wall clock: a board this quiet has been stopped

Audio = tuple[np.ndarray, int] | tuple[None, None]
MakeListener = Callable[[int], Listener]


def configure(parser: argparse.ArgumentParser) -> None:
    add_simulation_options(parser, speed=1)
    add = parser.add_argument
    add("--board", choices=BOARDS, default="cyton-daisy", help="(default cyton-daisy)")
    add("--talkers", type=int, choices=(2, 3, 4), help="how many synthetic talkers (default 2)")
    add("--audio", type=Path, metavar="FILE", help="real talkers instead, one in each channel")
    add(
        "--music",
        type=Path,
        nargs="*",
        metavar="STEM",
        help="listen to music instead: a file for each instrument, or else a synthetic band",
    )
    add("--dsp-audio", action="store_true", help="let the DSP send envelopes, for run --audio dsp")
    add("--lateralised", action="store_true", help="let the EEG show the attended direction too")
    add(
        "--switch-every",
        type=options.seconds,
        metavar="S",
        help=f"move attention this often (default {LIVE_SWITCH_SECONDS:g}; with -o, never)",
    )
    add(
        "--duration",
        type=options.seconds,
        metavar="S",
        help=f"stop after streaming, or waiting for a host, this long (default {LIVE_SECONDS:g}, "
        f"or all of --audio); with -o, the length of a trial (default {TRIAL_SECONDS:g})",
    )
    add = parser.add_argument_group("writing a data set instead").add_argument
    add("-o", "--output", type=Path, metavar="FOLDER", help="gets a folder for each listener")
    add("--listeners", type=int, metavar="N", help="with seeds from --seed upwards (default 1)")
    add("--trials", type=int, metavar="N", help=f"for each listener (default {N_TRIALS})")


def main(args: argparse.Namespace) -> None:
    if args.output and (args.mix or args.speed != 1):
        raise InputError("--mix and --speed are for the live stand-ins; leave them out with -o")
    if args.dsp_audio and (args.output or args.speed != 1):
        raise InputError("--dsp-audio runs in real time: leave out -o and --speed")
    if not args.output and (args.listeners, args.trials) != (None, None):
        raise InputError("--listeners and --trials describe a data set: add -o FOLDER")
    strength = music_strength(args, 1.0)
    if args.music is not None:
        _simulate_music(args, strength)
        return
    audio: Audio = read_audio(args.audio) if args.audio else (None, None)
    n_talkers = args.talkers or 2 if audio[0] is None else audio[0].shape[1]
    if args.talkers not in (None, n_talkers):
        raise InputError(f"{args.audio} has {n_talkers} talkers: leave out --talkers")
    n_channels, fs = BOARDS[args.board]
    listener = partial(
        Listener,
        preset=args.preset,
        n_talkers=n_talkers,
        lateralised=args.lateralised,
        fs=fs,
        n_channels=n_channels,
    )
    if args.output:
        _write_dataset(args, listener, audio)
    else:
        _serve(args, listener(args.seed), audio)


def _simulate_music(args: argparse.Namespace, strength: float) -> None:
    if args.audio or args.lateralised or (args.talkers and args.output):
        raise InputError("--music takes no --audio or --lateralised, and with -o no --talkers")
    music: Repertoire = Stems(args.music) if args.music else Band()
    n_channels, fs = BOARDS[args.board]
    listener = partial(
        MusicListener, preset=args.preset, strength=strength, fs=fs, n_channels=n_channels
    )
    if args.output:
        _write_listeners(
            args,
            lambda seed, *plan: _write_session(listener(seed), music, args.switch_every, *plan),
        )
        return
    names = music.names[: args.talkers or 2]
    seconds = min(args.duration or LIVE_SECONDS, LIVE_SECONDS)  # after which it starts again
    stems = side_by_side({name: music.part(name, seconds, 0) for name in names})
    _serve(args, listener(args.seed, n_talkers=len(names)), (stems, music.audio_fs), names)


def _write_session(
    listener: MusicListener,
    music: Repertoire,
    switch_every: float | None,
    folder: Path,
    n_trials: int,
    seconds: float,
) -> None:
    """Solos of each instrument, and then ensembles with the mixture that was heard."""
    for number, solo in enumerate(solos(listener, music, music.names, N_SOLOS, seconds)):
        folder.mkdir(parents=True, exist_ok=True)
        solo.save(folder / f"solo{number:02}.npz")
    for number, (trial, mixture) in enumerate(
        ensembles(listener, music, n_trials, seconds, switch_every)
    ):
        trial.save(folder / f"trial{number:02}.npz")
        _write_wav(
            folder / f"trial{number:02}.mixture.wav", [mixture], mixture.shape[1], music.audio_fs
        )


def _write_dataset(args: argparse.Namespace, make_listener: MakeListener, audio: Audio) -> None:
    def write(seed: int, folder: Path, n_trials: int, seconds: float) -> None:
        if (
            seed == args.seed
            and audio[0] is not None
            and len(audio[0]) / audio[1] < n_trials * seconds
        ):
            log.warning("%s is shorter than the trials together, so they share audio", args.audio)
        listener = make_listener(seed)
        for number in range(n_trials):
            trial = listener.trial(
                seconds,
                attended=number % listener.n_talkers,
                switch_every=args.switch_every,
                audio=_starting_at(number * seconds, audio),
                audio_fs=audio[1],
            )
            folder.mkdir(parents=True, exist_ok=True)
            trial.save(folder / f"trial{number:02}.npz")

    _write_listeners(args, write)


def _write_listeners(
    args: argparse.Namespace, write: Callable[[int, Path, int, float], None]
) -> None:
    """`write` takes a listener's seed and folder, and the number and length of their trials."""
    n_listeners = 1 if args.listeners is None else args.listeners
    n_trials = N_TRIALS if args.trials is None else args.trials
    seconds = args.duration or TRIAL_SECONDS
    if min(n_listeners, n_trials) < 1:
        raise InputError("--listeners and --trials must be at least 1")
    if seconds > MAX_TRIAL_SECONDS:
        raise InputError(f"a trial can last {MAX_TRIAL_SECONDS} s at most; ask for more --trials")
    if args.output.is_file():
        raise InputError(f"{args.output} is a file; name a folder for the data set")
    if args.output.exists() and any(args.output.iterdir()) and not args.force:
        raise InputError(f"{args.output} is not empty; choose another folder, or add --force")

    folders = []
    for seed in range(args.seed, args.seed + n_listeners):
        folders.append(args.output / f"listener{seed:02}")
        write(seed, folders[-1], n_trials, seconds)
        log.info("wrote %d simulated trials of %g s to %s", n_trials, seconds, folders[-1])
    if args.json:
        names = list(map(str, folders))
        print(json.dumps({"listeners": names, "trials": n_trials, "duration": seconds}))


def _starting_at(seconds: float, audio: Audio) -> np.ndarray | None:
    return None if audio[0] is None else np.roll(audio[0], -round(seconds * audio[1]), axis=0)


def _serve(
    args: argparse.Namespace, listener: Listener, audio: Audio, instruments: Sequence[str] = ()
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


def _live_duration(args: argparse.Namespace, audio: Audio) -> float:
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
    _write_wav(path, rig.audio(), rig.n_talkers, rig.audio_fs)


def _write_wav(path: Path, blocks: Iterable[np.ndarray], n_channels: int, audio_fs: int) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((n_channels, 2, audio_fs, 0, "NONE", ""))
        for block in blocks:
            file.writeframesraw(quantize_audio(block, n_channels).tobytes())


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
    advice = "Add --model to steer early: without one, learning the listener takes many minutes."
    if "instruments" in setup:
        advice = "Add a --model, trained on what `edgeaad simulate --music -o FOLDER` writes."
    print(
        f"Simulated listener {args.seed} ({args.preset}), "
        f"who moves on to the next talker every {switch_every:g} s.\n"
        f"  emulated {setup['board']}: {setup['port']}\n"
        f"  virtual DSP: {setup['dsp']}\n"
        f"  talkers: {setup['audio']}\n"
        f"In another terminal, run:\n\n  {command}\n\n"
        f"{advice}\n"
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
