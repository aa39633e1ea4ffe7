"""Print the tables of docs/performance.md. Needs the `peers` extra, and `stanet` for its rows.

Each table varies one thing at a time about a base case: 16 channels at 125 Hz with two talkers.
Work is on one thread, through Python unless the row says otherwise. The contenders take turns, the
best time of each counts, and the fastest peer is shown. Signals are correlated noise.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import mne
import numpy as np
from threadpoolctl import threadpool_limits

import cross_validation
import direction_speed
import interfaces
import long_files
import peers
import pipelines
from c_builds import ROOT, build, output_of
from edgeaad import Csp, Engine, Model, Recording, Rgc, evaluate
from edgeaad.decoders import DECODERS
from edgeaad.decoders.features import condition
from edgeaad.files.boards import load_brainflow
from edgeaad.native.envelope import Envelope
from peers import RNG, best_time

FS, N_CHANNELS, N_TRIALS = 125, 16, 4
CHANNELS, RATES = (8, 16, 23, 64, 128), (250, 500, 1000)
MINUTE, HOUR = 60, 3600
TARGET = 2
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)"""


@dataclass(frozen=True)
class Row:
    """`measure` gives the cells. Nothing is prepared until then, so a filter saves all the time."""

    work: str
    measure: Callable[[], list[str]]
    quick: bool = False


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def compared(ours, theirs):
    peer = min(theirs, key=theirs.get)
    ratio = theirs[peer] / ours
    return [
        duration(ours),
        peer,
        duration(theirs[peer]),
        f"{ratio:.1f}×" + (" ✗" if ratio < TARGET else ""),
    ]


def race(enter, *settings, **named):
    """`enter` returns our contender, and the peers' by name. A slow race gets fewer turns."""
    ours, theirs = enter(*settings, **named)
    turns = []
    while len(turns) < race.turns and (len(turns) < 2 or np.sum(turns) < 2):
        turns.append([best_time(contender, 0.05) for contender in (ours, *theirs.values())])
    best = np.min(turns, axis=0)
    return compared(best[0], dict(zip(theirs, best[1:], strict=True)))


def raced(work, enter, *settings, quick=False, **named):
    return Row(work, partial(race, enter, *settings, **named), quick)


def noise_trial(seconds, n_channels=N_CHANNELS, fs=FS, n_talkers=2, label=0):
    """The EEG follows the attended envelope a little, so that learners without labels settle."""
    n, mixing = seconds * fs, np.random.default_rng(0).normal(size=(n_channels, n_channels))
    envelopes = RNG.random((n, n_talkers), np.float32)
    sources = RNG.standard_normal((n, n_channels), np.float32)
    sources[:, 0] += envelopes[:, label]
    eeg, labels = sources @ np.float32(20 * mixing / n_channels**0.5), np.full(n, label)
    names = [f"E{i}" for i in range(n_channels)]
    return Recording(eeg, fs, names, envelopes, attended=labels, direction=labels)


def noise_trials(seconds, *shape):
    return [noise_trial(seconds // N_TRIALS, *shape, label=i % 2) for i in range(N_TRIALS)]


def noise_audio(seconds, audio_fs, n_talkers):
    return 0.1 * RNG.standard_normal((seconds * audio_fs, n_talkers), np.float32)


def built(name, trials):
    decoder = DECODERS[name]()
    return decoder.build(trials[0].channels, list(map(decoder.summarise, trials)), 1)


# ---- Contenders ----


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
    return (
        lambda: [engine.process(eeg, **{kind: part}) for eeg, part in blocks],
        {"numpy, scipy": lambda: [peer.process(*both) for both in blocks]},
    )


def envelope(audio_fs, n_talkers):
    audio, ours = noise_audio(10, audio_fs, n_talkers), Envelope(audio_fs, n_talkers, FS)
    peer = pipelines.Loudness(audio_fs, n_talkers)
    return partial(ours.process, audio), {"numpy, scipy": partial(peer, audio)}


def conditioning(n_channels, fs):
    """Band-pass, mains notches and decimation. The peers resample by a whole factor, if at all."""
    from brainflow import data_filter
    from brainflow.data_filter import DataFilter, FilterTypes, NoiseTypes

    data_filter.files = load_brainflow().files  # it needs the same help to find its library
    trial = noise_trial(10 * MINUTE, n_channels, fs)
    front_end = Model.blank(trial.channels).branch.front_end
    pipeline = pipelines.Pipeline("sr", n_channels, fs)

    def brainflow():
        for channel in np.ascontiguousarray(trial.eeg.T, float):
            DataFilter.remove_environmental_noise(channel, fs, NoiseTypes.FIFTY_AND_SIXTY)
            DataFilter.perform_bandpass(channel, fs, 1, 9, 2, FilterTypes.BUTTERWORTH, 0)

    def by_mne():
        settings = {"order": 2, "ftype": "butter"}
        eeg = trial.eeg.T.astype(float)
        mne.filter.filter_data(eeg, fs, 1, 9, method="iir", iir_params=settings, phase="forward")

    return partial(condition, trial, trial.attended, front_end, with_audio=True), {
        "numpy, scipy": partial(pipeline.condition, trial.eeg, trial.envelopes),
        "BrainFlow": brainflow,
        "MNE": by_mne,
    }


def training(name, n_channels=N_CHANNELS, fs=FS, seconds=10 * MINUTE):
    trials = noise_trials(seconds, n_channels, fs)
    peer = pipelines.fit_unsupervised if name == "sr-unsupervised" else partial(pipelines.fit, name)
    return partial(built, name, trials), {"numpy, scipy": partial(peer, trials)}


def evaluation(n_listeners, n_channels=N_CHANNELS):
    cohort = {str(i): noise_trials(4 * MINUTE, n_channels) for i in range(n_listeners)}
    windows = [1, 5, 10]
    peer = partial(cross_validation.with_mtrfpy, cohort, windows, np.float32)
    return partial(evaluate, {"sr": DECODERS["sr"]()}, cohort, windows), {"mTRFpy": peer}


def from_contests(contests, *settings, about=""):
    entered = list(contests(*settings))
    chosen = [contest for contest in entered if about in contest.work]
    for contest in entered:
        if contest not in chosen and "training" in contest.work:
            contest.theirs()  # a peer decides with what it has fitted
    return chosen[0].ours, {contest.peer: contest.theirs for contest in chosen}


def network(n_channels):
    import torch

    import stanet

    torch.set_num_threads(1)
    ours, *theirs = stanet.contenders(n_channels)
    return ours, dict(zip(("PyTorch", "ONNX Runtime"), theirs, strict=True))


def by_interface(way, size):
    with interfaces.ways() as (ways, blocks_of):
        blocks, turns = blocks_of(size), []
        for _ in range(race.turns):
            ways[way](blocks_of(2)[:1])  # or `serve` would find a lone block's line already parsed
            turns.append(ways[way](blocks))
    ours = np.min(turns, axis=0).sum()
    peer, blocks = pipelines.Pipeline("sr", N_CHANNELS, FS), [map(np.float32, b) for b in blocks]
    blocks = list(map(tuple, blocks))
    return compared(
        ours, {"numpy, scipy": best_time(lambda: [peer.process(*b) for b in blocks], 0.1)}
    )


def reading(kind):
    found = long_files.measure(kind, 1 / 6, Path())
    return compared(found["s"], {"numpy.loadtxt": found["loadtxt_s"]})


# ---- Tables ----


def streaming_rows():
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
    for way in ("C", "Python", "serve, bytes", "serve, text"):
        for name, size in {"1 sample": 1, "1 s": FS, "a minute": FS * MINUTE}.items():
            work = f"A minute of `sr` by {way}, blocks of {name}"
            yield Row(work, partial(by_interface, way, size))


def stage_rows():
    for audio_fs, n in [(16000, 2), (16000, 3), (16000, 4), (44100, 2), (48000, 2)]:
        work = f"Envelopes of 10 s, {n} talkers at {audio_fs / 1000:g} kHz"
        yield raced(work, envelope, audio_fs, n, quick=audio_fs == 44100)
    for n, fs in [*((n, FS) for n in CHANNELS), *((N_CHANNELS, fs) for fs in RATES)]:
        work = f"Conditioning 10 minutes, {n} channels at {fs} Hz"
        yield raced(work, conditioning, n, fs, quick=n == min(CHANNELS))
    for decoder in (Csp(), Rgc()):
        for n in CHANNELS:
            work = f"A `{type(decoder).__name__.lower()}` decision, {n} channels"
            contests = direction_speed.contests, decoder, n, 30
            yield raced(work, from_contests, *contests, about="decision", quick=n == min(CHANNELS))
    for n in CHANNELS:
        yield raced(f"A `stanet` window, {n} channels", network, n)
    for kind, name in {"gui": "OpenBCI GUI", "brainflow": "BrainFlow", "sd": "SD card"}.items():
        yield Row(f"Reading 10 minutes of {name} text", partial(reading, kind))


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


def command(line):
    """CPU seconds and the peak of resident bytes. A child inherits its parent's peak, so a small
    process launches it."""
    words = sys.executable, "-c", LAUNCHER, sys.executable, "-Pm", "edgeaad", *line.split()
    runs = [output_of(*words).split()]
    while len(runs) < race.turns and float(runs[0][0]) < 0.3:
        runs.append(output_of(*words).split())
    seconds, peak = np.array(runs, float).min(axis=0)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024)


def data(seconds, n_listeners=1):
    """A folder of listeners, each with that much in its trials; and the first one's, joined."""
    folder = Path(f"{n_listeners}x{seconds}")
    if not folder.exists():
        for listener in range(n_listeners):
            (own := folder / str(listener)).mkdir(parents=True)
            for number, trial in enumerate(noise_trials(seconds)):
                trial.save(own / f"{number}.npz")
        noise_trial(seconds).save(f"{folder}.npz")
    return folder


def cost(line, *size):
    seconds, peak = command(line.format(data(*size)))
    return [duration(seconds), f"{peak / 1e6:.0f} MB"]


def command_rows():
    lines = [
        "--help",
        "info {}.npz",
        "convert {}.npz -o copy.npz --force",
        "replay {}.npz",
        "serve --fs 125 --electrodes C3,C4",
        *(f"train {{}}/0 -o model --decoder {name}" for name in DECODERS if name != "music"),
        *(
            f"evaluate {{}} --decoder {name}"
            for name in DECODERS
            if name not in ("music", "stanet")
        ),
        "mesd --tau 1,5,10 --p 0.6,0.75,0.85",
        "simulate -o simulated --listeners 1 --trials 4 --duration 150 --force",
        "bench --duration 60",
        "demo",
        "demo --music",
    ]
    for line in lines:
        shown = re.sub(r" \{\}\S*| -o \S+| --force", "", line)
        yield Row(
            f"`{shown}`", partial(cost, line, 10 * MINUTE), quick=line.startswith(("--", "rep"))
        )


def growth(line, small, large):
    (seconds, peak), (more, higher) = (command(line.format(data(*size))) for size in (small, large))
    times = f"{duration(seconds)} → {duration(more)}", f"{more / seconds:.1f}×"
    return [*times, f"{peak / 1e6:.0f} → {higher / 1e6:.0f} MB", f"{higher / peak:.1f}×"]


def growth_rows():
    lengths = (8 * HOUR // 10,), (8 * HOUR,)
    for line in ("info {}.npz", "convert {}.npz -o copy.npz --force", "replay {}.npz"):
        yield Row(f"`{line.split()[0]}`, 48 minutes → 8 hours", partial(growth, line, *lengths))
    for name in ("whitened", "sr", "sr-unsupervised", "cca", "csp", "rgc"):
        line = f"train {{}}/0 -o model --decoder {name}"
        yield Row(
            f"`train --decoder {name}`, 48 minutes → 8 hours", partial(growth, line, *lengths)
        )
    cohorts = (4 * MINUTE, 5), (4 * MINUTE, 50)
    for options in ("", " --decoder sr --split listener"):
        line = f"evaluate {{}} --jobs 1{options}"
        yield Row(f"`evaluate{options}`, 5 → 50 listeners", partial(growth, line, *cohorts))


RACE = "edgeaad | Fastest peer | Its time | Ratio", "--:|---|--:|--:"
TABLES = {
    "Streams": (streaming_rows, *RACE),
    "Stages": (stage_rows, *RACE),
    "Training": (training_rows, *RACE),
    "Commands": (command_rows, "CPU time | Peak memory", "--:|--:"),
    "Growth": (growth_rows, "CPU time | Grows | Peak memory | Grows", "--:|--:|--:|--:"),
}


def print_tables(pattern, quick):
    print(peers.contestants())
    for title, (rows, heading, rule) in TABLES.items():
        wanted = [row for row in rows() if re.search(pattern, f"{title}: {row.work}", re.I)]
        for index, row in enumerate(row for row in wanted if row.quick or not quick):
            if index == 0:
                print(f"\n| {title} | {heading} |\n|---|{rule}|")
            print(f"| {row.work} | {' | '.join(row.measure())} |", flush=True)


def print_peak():
    folder = build("native", "edgeaad")
    includes = [f"-I{ROOT / 'csrc' / name}" for name in ("include", "src", "kernels")]
    sources = ROOT / "tools" / "peak.c", folder / "edgeaad" / "libedgeaad.a"
    output_of("cc", "-O2", "-mavx2", "-mfma", *includes, *sources, "-o", folder / "peak")
    subprocess.run([folder / "peak"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help='a regular expression for "Table: row"')
    add("--quick", action="store_true", help="one short turn of a few rows")
    add("--turns", type=int, default=3, help="the most that each contender gets")
    add("--peak", action="store_true", help="instead, the hot kernels' share of the AVX2 peak")
    args = parser.parse_args()
    if args.peak:
        return print_peak()
    race.turns = 1 if args.quick else args.turns
    mne.set_log_level("ERROR")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        return print_tables(args.pattern, args.quick)


if __name__ == "__main__":
    main()
