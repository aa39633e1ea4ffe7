"""Whole processes: each command's CPU time and peak memory, and how they grow."""

import re
import shutil
import sys
from contextlib import chdir, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from c_builds import ROOT, output_of
from edgeaad import load_recording
from edgeaad.appliance.bundle import write_bundle
from edgeaad.decoders import DECODERS
from edgeaad.files.audio import write_wav
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.rig import Rig
from peers import RNG
from performance_tables.noise import HOUR, MINUTE, noise_trial, noise_trials
from performance_tables.race import Row, Table, duration

EDGEAAD = sys.executable, "-Pm", "edgeaad"
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)"""
BUNDLE_BYTES = 25 * 10**6  # as pi_bundle.py builds it


def command(line, given, n_turns):
    """CPU seconds and the peak of resident bytes. `given` readies each run, and yields what takes
    the place of `{}`. A child inherits its parent's peak, so a small process launches it."""
    runs = []
    while not runs or (len(runs) < n_turns and runs[0][0] < 0.3):
        with given() as inputs:
            used = output_of(sys.executable, "-c", LAUNCHER, *EDGEAAD, *line.format(inputs).split())
        runs.append(np.array(used.split(), float))
    seconds, peak = np.min(runs, axis=0)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def recordings(seconds=10 * MINUTE, n_listeners=1):
    """A folder of listeners, each with that much in its trials, and one file of as much."""
    folder = Path(f"{n_listeners}x{seconds}")
    if not folder.exists():
        for listener in range(n_listeners):
            (own := folder / str(listener)).mkdir(parents=True)
            for number, trial in enumerate(noise_trials(seconds)):
                trial.save(own / f"{number}.npz")
        noise_trial(seconds).save(f"{folder}.npz")
    yield folder


@contextmanager
def band():
    """A simulated listener's solos and four ensembles of a minute, and a model of them."""
    if not Path("band").exists():
        output_of(*EDGEAAD, "simulate", "--music", "-o=band", "--trials=4", f"--duration={MINUTE}")
        output_of(*EDGEAAD, "train", "band", "-o=band.eaad")
    yield "band"


@contextmanager
def separable():
    with band():
        trial = "band/listener00/trial00"
        source = load_recording(f"{trial}.npz").sources[0]
        yield f"{trial}.mixture.wav {trial}.npz --model band.eaad --source {source}"


@contextmanager
def fresh_card():
    write_bundle(Path("bundle.zip"), {"install.sh": b"", "wheels/all.whl": RNG.bytes(BUNDLE_BYTES)})
    yield f"{shutil.copytree(ROOT / 'tests/appliance/bootfs', 'card')} --bundle bundle.zip"
    shutil.rmtree("card")


@contextmanager
def stand_ins():
    """An emulated Cyton+Daisy and a virtual DSP, in real time. Their own work is not counted."""
    with TemporaryDirectory(dir=".") as folder, chdir(folder), Rig(Listener(seed=0), MINUTE) as rig:
        write_wav("talkers.wav", rig.audio(), rig.n_talkers, rig.audio_fs)
        board = f"--board cyton-daisy --driver serial --port {rig.board.port}"
        yield f"{board} --dsp {rig.dsp.port} --audio talkers.wav"


def cost(line, given, n_turns):
    seconds, peak = command(line, given, n_turns)
    return [duration(seconds), f"{peak / 1e6:.0f} MB"]


def command_rows():
    speech = [name for name in DECODERS if name != "music"]
    lines = {
        "--help": nullcontext,
        "info {}.npz": recordings,
        "convert {}.npz -o copy.npz --force": recordings,
        "replay {}.npz": recordings,
        "serve --fs 125 --electrodes C3,C4": nullcontext,
        **{f"train {{}}/0 -o model --decoder {name}": recordings for name in speech},
        "train {} -o model --decoder music": band,
        **{f"evaluate {{}} --decoder {name}": recordings for name in speech if name != "stanet"},
        "evaluate {} --decoder music": band,
        "separate {} -o alone.wav --force": separable,
        "mesd --tau 1,5,10 --p 0.6,0.75,0.85": nullcontext,
        "simulate -o simulated --listeners 1 --trials 4 --duration 150 --force": nullcontext,
        "bench --duration 60": nullcontext,
        "provision {} --profile pi4": fresh_card,
        "doctor {}": stand_ins,
        "calibrate {} -o model --trials 4 --seconds 5": stand_ins,
        "run {} --duration 10": stand_ins,
        "demo": nullcontext,
        "demo --music": nullcontext,
    }
    for line, given in lines.items():
        shown = re.sub(r" \{\}\S*| -o \S+| --force", "", line)
        yield Row(f"`{shown}`", partial(cost, line, given), quick=shown in ("--help", "replay"))


def growth(line, sizes, n_turns):
    small, large = (command(line, partial(recordings, *size), n_turns) for size in sizes)
    (seconds, peak), (more, higher) = small, large
    times = f"{duration(seconds)} → {duration(more)}", f"{more / seconds:.1f}×"
    return [*times, f"{peak / 1e6:.0f} → {higher / 1e6:.0f} MB", f"{higher / peak:.1f}×"]


def growth_rows():
    lengths = (8 * HOUR // 10,), (8 * HOUR,)
    for line in ("info {}.npz", "convert {}.npz -o copy.npz --force", "replay {}.npz"):
        yield Row(f"`{line.split()[0]}`, 48 minutes → 8 hours", partial(growth, line, lengths))
    for name in ("whitened", "sr", "sr-unsupervised", "cca", "csp", "rgc"):
        line = f"train {{}}/0 -o model --decoder {name}"
        yield Row(f"`train --decoder {name}`, 48 minutes → 8 hours", partial(growth, line, lengths))
    cohorts = (4 * MINUTE, 5), (4 * MINUTE, 50)
    for options in ("", " --decoder sr --split listener"):
        line = f"evaluate {{}} --jobs 1{options}"
        yield Row(f"`evaluate{options}`, 5 → 50 listeners", partial(growth, line, cohorts))


COMMANDS = Table("Commands", command_rows, "CPU time | Peak memory", "--:|--:")
GROWTH = Table("Growth", growth_rows, "CPU time | Grows | Peak memory | Grows", "--:|--:|--:|--:")
