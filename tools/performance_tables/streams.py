"""The whole engine on a stream."""

from functools import partial

import numpy as np

import interfaces
import pipelines
from edgeaad import Engine, Model
from performance_tables.noise import (
    CHANNELS,
    FS,
    HOUR,
    MINUTE,
    N_CHANNELS,
    RATES,
    built,
    noise_audio,
    noise_trial,
    noise_trials,
)
from performance_tables.race import Row, Table, compared, duration, raced, ratio

BLOCKS = {"1 sample": 1, "1 s": FS, "a minute": FS * MINUTE}
OURS = "C", "Python", "serve, bytes", "serve, text"


def stream(name="default", n_channels=N_CHANNELS, fs=FS, n_talkers=2, audio_fs=None, block=MINUTE):
    """A minute, or one block if that is longer. `block` is in seconds."""
    seconds = max(block, MINUTE)
    trial = noise_trial(seconds, n_channels, fs, n_talkers)
    heard = noise_audio(seconds, audio_fs, n_talkers) if audio_fs else trial.envelopes
    blocks = list(
        zip(*(np.split(x, round(seconds / block)) for x in (trial.eeg, heard)), strict=True)
    )
    blank, review = Model.blank(trial.channels), {"default": 15, "sr-adaptive": MINUTE}.get(name)
    adaptive = {"default": blank, "sr-adaptive": blank.parts[0]}
    model = adaptive.get(name) or built(name, noise_trials(4 * MINUTE, n_channels, fs))
    engine = Engine(model, fs, n_talkers=n_talkers, audio_fs=audio_fs)
    peer = pipelines.Pipeline(name.split("-")[0], n_channels, fs, n_talkers, audio_fs, review)
    kind = "audio" if audio_fs else "envelopes"
    engine.process(trial.eeg, **{kind: heard})  # a learner's first minute has fewer solves
    peer.process(trial.eeg, heard)
    return (
        lambda: [engine.process(eeg, **{kind: part}) for eeg, part in blocks],
        {"numpy, scipy": lambda: [peer.process(*both) for both in blocks]},
    )


def by_interface(way, size, n_turns):
    ours, theirs = interfaces.best_times([way, "numpy, scipy"], size, n_turns)
    return compared(ours, {"numpy, scipy": theirs})


def served(form, size, n_turns):
    ways = f"serve, {form}", f"numpy, scipy by pipe, {form}", "numpy, scipy"
    ours, *peers = interfaces.best_times(ways, size, n_turns)
    return [
        duration(ours),
        *(cell for peer in peers for cell in (duration(peer), ratio(ours, peer))),
    ]


def by_each_interface(decoder, n_turns):
    return list(map(duration, interfaces.best_times(OURS, FS, n_turns, decoder)))


def stream_rows():
    minute = "A minute of the default decoder"
    for audio_fs, heard in [(16000, "audio"), (None, "envelopes")]:
        for n in CHANNELS:
            quick = n == N_CHANNELS
            work = f"{minute}, {heard}, {n} channels"
            yield raced(work, stream, n_channels=n, audio_fs=audio_fs, quick=quick)
        for fs in RATES:
            yield raced(f"{minute}, {heard}, {fs} Hz", stream, fs=fs, audio_fs=audio_fs)
    yield raced(f"{minute}, audio, 4 talkers", stream, n_talkers=4, audio_fs=16000)
    yield raced(f"{minute}, audio, blocks of 40 ms", stream, audio_fs=16000, block=0.04)
    for name, block in {"1 sample": 1 / FS, "40 ms": 0.04, "1 s": 1}.items():
        yield raced(f"{minute}, envelopes, blocks of {name}", stream, block=block)
    yield raced("An hour of the default decoder, envelopes, one block", stream, block=HOUR)
    for name in ("whitened", "sr", "sr-adaptive", "cca"):
        for n in (N_CHANNELS, 64):
            work = f"A minute of `{name}`, envelopes, {n} channels"
            yield raced(work, stream, name, n, quick=n == N_CHANNELS)
    for way in ("C", "Python"):
        for name, size in BLOCKS.items():
            yield Row(
                f"A minute of `sr` by {way}, blocks of {name}", partial(by_interface, way, size)
            )


def serve_rows():
    for form in ("bytes", "text"):
        for name, size in BLOCKS.items():
            yield Row(f"A minute of `sr` as {form}, blocks of {name}", partial(served, form, size))


def interface_rows():
    for name in ("whitened", "sr", "cca", "csp", "rgc", "stanet"):
        yield Row(f"`{name}`", partial(by_each_interface, name))


INTERFACES = Table("Interfaces", interface_rows, " | ".join(OURS), "--:|--:|--:|--:")
STREAMS = Table("Streams", stream_rows)
SERVE = Table(
    "Serve",
    serve_rows,
    "edgeaad | The peer by the same pipe | Ratio | The peer in process | Ratio",
    "--:|--:|--:|--:|--:",
)
