"""`edgeaad simulate -o`: a data set to train on."""

import argparse
import json
import logging
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.audio import MaybeAudio, write_wav
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.music import MusicListener
from edgeaad.simulation.repertoire import Repertoire, ensembles, solos

log = logging.getLogger(__name__)

TRIAL_SECONDS, N_TRIALS = 180.0, 10
N_SOLOS = 5  # of each instrument
MAX_TRIAL_SECONDS = 6 * 3600  # a recording is held in memory

MakeListener = Callable[[int], Listener]


def write_music(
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
        write_wav(
            folder / f"trial{number:02}.mixture.wav", [mixture], mixture.shape[1], music.audio_fs
        )


def write_dataset(args: argparse.Namespace, make_listener: MakeListener, audio: MaybeAudio) -> None:
    available = math.inf if audio[0] is None else len(audio[0]) / audio[1]

    def write(seed: int, folder: Path, n_trials: int, seconds: float) -> None:
        if seed == args.seed and available < n_trials * seconds:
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

    write_listeners(args, write)


def write_listeners(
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


def _starting_at(seconds: float, audio: MaybeAudio) -> np.ndarray | None:
    return None if audio[0] is None else np.roll(audio[0], -round(seconds * audio[1]), axis=0)
