"""Time one engine through each interface: the C API, the Python API and `edgeaad serve`.

Each decodes the same minute of a simulated listener, 16 channels at 125 Hz with two envelopes, in
blocks of one sample up to the whole minute. A figure is the mean over the blocks of each one's
best time in several turns. performance.py puts the peers beside them.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from c_builds import ROOT, build, output_of
from edgeaad import Engine, load_model
from edgeaad.decoders import DECODERS
from edgeaad.engine.inputs import Inputs
from edgeaad.simulation.listener import Listener

FS, SECONDS, N_CHANNELS = 125, 60, 16
BLOCKS = (1, 5, FS, FS * SECONDS)
SHOWN = ("C", "Python", "serve, bytes", "serve, text", "empty round trip")
TURN_SECONDS = 0.1  # a shorter one is repeated
SERVE = "-Pm", "edgeaad", "serve", "--model=model", f"--fs={FS}"
SERVE_PIPELINE = ROOT / "tools" / "serve_pipeline.py", str(N_CHANNELS)
ECHO = """import os, sys
os.write(1, b"ready\\n")
for _ in sys.stdin.buffer: os.write(1, b'{"decisions": []}\\n')"""


def time_each(call, blocks):
    times = [time.perf_counter()]
    for block in blocks:
        call(*block)
        times.append(time.perf_counter())
    return np.diff(times)


# Each way takes the blocks, and yields a function that times each of them.


@contextmanager
def by_c(blocks):
    eeg, envelopes = map(np.concatenate, zip(*blocks, strict=True))
    np.concatenate(Inputs(FS, N_CHANNELS, 2).convert(eeg, envelopes)[:2], axis=None).tofile(
        "samples"
    )
    words = (
        build("native", "time_blocks") / "time_blocks",
        "model",
        "samples",
        str(FS),
        str(len(blocks[0][0])),
    )
    yield lambda: np.full(len(blocks), float(output_of(*words)) / len(blocks))


@contextmanager
def by_python(blocks):
    yield partial(time_each, Engine(load_model("model"), FS).process, blocks)


@contextmanager
def by_pipeline(blocks):
    from pipelines import Pipeline

    yield partial(time_each, Pipeline("sr", N_CHANNELS, FS).process, blocks)


@contextmanager
def by_pipe(words, encode, blocks):
    """From writing each request to reading its reply; the client's own JSON is not counted."""

    def ask(request):
        server.stdin.write(request)
        server.stdin.flush()
        if not server.stdout.readline().startswith(b'{"decisions"'):
            sys.exit("a request was refused")

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *words], **pipes) as server:
        server.stdout.readline()
        yield partial(time_each, ask, [(encode(*block),) for block in blocks])


def as_bytes(eeg, envelopes):
    layout = {"rows": len(eeg), "type": eeg.dtype.name}
    line = json.dumps({"eeg": layout, "envelopes": layout})
    return f"{line}\n".encode() + eeg.tobytes() + envelopes.tobytes()


def as_text(eeg, envelopes):
    arrays = {
        "eeg": np.float64(eeg).round(3).tolist(),
        "envelopes": np.float64(envelopes).round(6).tolist(),
    }
    return f"{json.dumps(arrays)}\n".encode()


WAYS = {
    "C": by_c,
    "Python": by_python,
    "serve, bytes": partial(by_pipe, SERVE, as_bytes),
    "serve, text": partial(by_pipe, SERVE, as_text),
    "empty round trip": partial(by_pipe, ("-c", ECHO), lambda *_: b"\n"),
    "numpy, scipy": by_pipeline,
    "numpy, scipy by pipe, bytes": partial(by_pipe, SERVE_PIPELINE, as_bytes),
    "numpy, scipy by pipe, text": partial(by_pipe, SERVE_PIPELINE, as_text),
}


def best_times(ways, size, n_turns, decoder="sr"):
    """Each way's seconds for the minute, in blocks of `size` samples."""
    listener = Listener(seed=0)
    trial = listener.trial(SECONDS)
    eeg, envelopes = np.float32(trial.eeg), np.float32(trial.envelopes)
    blocks = [(eeg[t : t + size], envelopes[t : t + size]) for t in range(0, len(eeg), size)]
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        lessons = (listener.trial(60, attended=i) for i in (0, 1))
        DECODERS[decoder]().fit(replace(t, direction=t.attended) for t in lessons).save("model")
        timers = [stack.enter_context(WAYS[way](blocks)) for way in ways]
        best = np.full((len(ways), len(blocks)), np.inf)
        for _ in range(n_turns):
            for timer, own in zip(timers, best, strict=True):
                deadline = time.perf_counter() + TURN_SECONDS
                while time.perf_counter() < deadline:
                    np.minimum(own, timer(), out=own)
    return best.sum(axis=1)


def main(n_turns):
    print("| Samples a block, µs a block |", " | ".join(SHOWN), "|")
    for size in BLOCKS:
        means = best_times(SHOWN, size, n_turns) * size / (FS * SECONDS)
        print("|", size, "|", " | ".join(f"{1e6 * s:.2f}" for s in means), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one turn")
    main(1 if parser.parse_args().quick else 5)
