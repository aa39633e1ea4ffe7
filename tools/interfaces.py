"""Time one engine through each interface: the C API, the Python API and `edgeaad serve`.

Each decodes the same minute of a simulated listener, 16 channels at 125 Hz with two envelopes, in
blocks of one sample up to the whole minute. A figure is the mean over the blocks of each one's
best time in several rounds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from functools import partial

import numpy as np

from c_builds import build, output_of
from edgeaad import Engine, StimulusReconstruction, load_model
from edgeaad.engine.inputs import Inputs
from edgeaad.simulation.listener import Listener

FS, SECONDS = 125, 60
BLOCKS = (1, 5, FS, FS * SECONDS)
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
ECHO = """import sys
for _ in sys.stdin.buffer: sys.stdout.buffer.write(b"{}\\n"); sys.stdout.buffer.flush()"""


def by_c(program, blocks):
    seconds = float(output_of(program, "model", "samples", str(FS), str(len(blocks[0][0]))))
    return [seconds / len(blocks)] * len(blocks)


def time_each(call, items):
    times = [time.perf_counter()]
    for item in items:
        call(item)
        times.append(time.perf_counter())
    return np.diff(times)


def by_python(blocks):
    engine = Engine(load_model("model"), FS)
    return time_each(lambda block: engine.process(*block), blocks)


def as_bytes(eeg, envelopes):
    layout = {"rows": len(eeg), "type": "float64"}
    line = json.dumps({"eeg": layout, "envelopes": layout})
    return f"{line}\n".encode() + eeg.tobytes() + envelopes.tobytes()


def as_text(eeg, envelopes):
    arrays = {"eeg": eeg.round(3).tolist(), "envelopes": envelopes.round(6).tolist()}
    return f"{json.dumps(arrays)}\n".encode()


def by_pipe(server, encode, blocks):
    """From writing each request to reading its reply; the client's own JSON is not counted."""

    def ask(request):
        server.stdin.write(request)
        server.stdin.flush()
        if not server.stdout.readline().startswith((b'{"decisions"', b"{}")):
            sys.exit("a request was refused")

    return time_each(ask, [encode(*block) for block in blocks])


@contextmanager
def ways():
    """Each way's timer of a list of blocks, and a function that cuts the minute into them."""
    listener, program = Listener(seed=0), build("native", "time_blocks") / "time_blocks"
    trial = listener.trial(SECONDS)
    eeg, envelopes = np.float64(trial.eeg), np.float64(trial.envelopes)
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        StimulusReconstruction().fit([listener.trial(60, attended=i) for i in (0, 1)]).save("model")
        counts = Inputs(FS, eeg.shape[1], 2).convert(eeg, envelopes)
        np.concatenate(counts[:2], axis=None).tofile("samples")
        serve = [sys.executable, "-Pm", "edgeaad", "serve", "--model", "model", "--fs", str(FS)]
        server = stack.enter_context(subprocess.Popen(serve, **PIPES))
        server.stdout.readline()
        echo = stack.enter_context(subprocess.Popen([sys.executable, "-c", ECHO], **PIPES))
        timers = {
            "C": partial(by_c, program),
            "Python": by_python,
            "serve, bytes": partial(by_pipe, server, as_bytes),
            "serve, text": partial(by_pipe, server, as_text),
            "empty round trip": partial(by_pipe, echo, lambda *_: b"\n"),
        }
        yield (
            timers,
            lambda n: [(eeg[t : t + n], envelopes[t : t + n]) for t in range(0, len(eeg), n)],
        )


def main(n_rounds):
    with ways() as (timers, blocks_of):
        print("| Samples a block, µs a block |", " | ".join(timers), "|")
        for size in BLOCKS:
            rounds = [
                [timer(blocks_of(size)) for timer in timers.values()] for _ in range(n_rounds)
            ]
            means = np.min(rounds, axis=0).mean(axis=1)
            print("|", size, "|", " | ".join(f"{1e6 * s:.2f}" for s in means), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round")
    main(1 if parser.parse_args().quick else 5)
