"""`edgeaad simulate`: a simulated listener, behind live stand-ins or in a data set."""

import argparse
from functools import partial
from pathlib import Path

from edgeaad.commands import options
from edgeaad.commands.simulate_dataset import (
    N_TRIALS,
    TRIAL_SECONDS,
    write_dataset,
    write_listeners,
    write_music,
)
from edgeaad.commands.simulate_live import LIVE_SECONDS, LIVE_SWITCH_SECONDS, serve_stand_ins
from edgeaad.commands.timeline import add_simulation_options, music_strength
from edgeaad.errors import InputError
from edgeaad.files.audio import MaybeAudio, read_audio
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.music import MusicListener, side_by_side
from edgeaad.simulation.repertoire import Band, Repertoire, Stems
from edgeaad.simulation.rig import BOARDS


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
    audio: MaybeAudio = read_audio(args.audio) if args.audio else (None, None)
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
        write_dataset(args, listener, audio)
    else:
        serve_stand_ins(args, listener(args.seed), audio)


def _simulate_music(args: argparse.Namespace, strength: float) -> None:
    if args.audio or args.lateralised or (args.talkers and args.output):
        raise InputError("--music takes no --audio or --lateralised, and with -o no --talkers")
    music: Repertoire = Stems(args.music) if args.music else Band()
    n_channels, fs = BOARDS[args.board]
    listener = partial(
        MusicListener, preset=args.preset, strength=strength, fs=fs, n_channels=n_channels
    )
    if args.output:
        write_listeners(
            args,
            lambda seed, *plan: write_music(listener(seed), music, args.switch_every, *plan),
        )
        return
    names = music.names[: args.talkers or 2]
    seconds = min(args.duration or LIVE_SECONDS, LIVE_SECONDS)  # after which it starts again
    stems = side_by_side({name: music.part(name, seconds, 0) for name in names})
    serve_stand_ins(args, listener(args.seed, n_talkers=len(names)), (stems, music.audio_fs), names)
