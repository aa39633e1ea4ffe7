"""Fitting each decoder, and cross-validation."""

from functools import partial

import numpy as np

import cross_validation
import direction_speed
import pipelines
from edgeaad import Csp, Rgc, evaluate
from edgeaad.decoders import DECODERS
from performance_tables.noise import CHANNELS, FS, HOUR, MINUTE, N_CHANNELS, built, noise_trials
from performance_tables.race import Table, from_contests, raced


def training(name, n_channels=N_CHANNELS, fs=FS, seconds=10 * MINUTE):
    trials = noise_trials(seconds, n_channels, fs)
    peer = pipelines.fit_unsupervised if name == "sr-unsupervised" else partial(pipelines.fit, name)
    return partial(built, name, trials), {"numpy, scipy": partial(peer, trials)}


def evaluation(n_listeners, n_channels=N_CHANNELS):
    cohort = {str(i): noise_trials(4 * MINUTE, n_channels) for i in range(n_listeners)}
    windows = [1, 5, 10]
    peer = partial(cross_validation.with_mtrfpy, cohort, windows, np.float32)
    return partial(evaluate, {"sr": DECODERS["sr"]()}, cohort, windows), {"mTRFpy": peer}


def training_rows():
    for name in ("whitened", "sr", "sr-unsupervised", "cca"):
        for n in CHANNELS if name in ("whitened", "sr") else (N_CHANNELS, 64):
            work = f"Training `{name}`, {n} channels"
            yield raced(work, training, name, n, quick=n == N_CHANNELS)
    yield raced("Training `sr`, 1000 Hz", training, "sr", fs=1000)
    for name, seconds in {"a minute": MINUTE, "8 hours": 8 * HOUR}.items():
        yield raced(f"Training `sr` on {name}", training, "sr", seconds=seconds)
    for decoder in (Csp(), Rgc()):
        for n in CHANNELS:
            work = f"Training `{type(decoder).__name__.lower()}`, {n} channels"
            contests = direction_speed.contests, decoder, n, 10 * MINUTE
            yield raced(work, from_contests, *contests, about="training")
    for n in (1, 5, 50):
        yield raced(f"Evaluating `sr`, {n} listener{'s' * (n > 1)}", evaluation, n, quick=n == 1)
    yield raced("Evaluating `sr`, 64 channels", evaluation, 1, 64)


TRAINING = Table("Training", training_rows)
