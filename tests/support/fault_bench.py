"""`edgeaad run` between devices that can be unplugged, power-cycled and put back."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from edgeaad.decoders import Csp, StimulusReconstruction
from edgeaad.simulation.cyton import CytonEmulator
from measure_run import cpu_seconds
from support.streaming import AUDIO_FS, plain_listener, talkers
from support.waiting import wait_until

MAIN = "import sys; from edgeaad.commands import main; sys.exit(main())"
HASTE = """
from edgeaad.sources import connection
connection.RETRY_SECONDS, connection.GIVE_UP_SECONDS = 0.1, 1.0
"""


def facing(side, seconds=10):
    """A trial that tells the side in every window, so that steering needs no audio."""
    trial = plain_listener(seconds, seed=side)
    eeg = np.random.default_rng(side).normal(0, 10, trial.eeg.shape)
    eeg[:, 8 * side : 8 * side + 4] *= 2
    return replace(trial, eeg=eeg, direction=np.full(len(eeg), side))


def write_files(folder):
    Csp().fit([facing(side, 30) for side in (0, 1, 0, 1)]).save(folder / "direction.eaad")
    training = [plain_listener(60, seed) for seed in (1, 2)]
    StimulusReconstruction().fit(training).save(folder / "listener.eaad")
    soundfile.write(folder / "talkers.wav", talkers(90, AUDIO_FS), AUDIO_FS)


def facing_board(speed=1):
    return CytonEmulator(itertools.repeat(facing(0).eeg), daisy=True, speed=speed)


class Socket:
    """A name for whichever device is plugged in, as a link in /dev/serial/by-id is."""

    def __init__(self, link):
        self.link, self._plugged, self._numbers = Path(link), ExitStack(), ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()
        self._numbers.close()

    def plug(self, device):
        self.device = self._plugged.enter_context(device)
        self.link.symlink_to(device.port)
        return device

    def unplug(self):
        self.link.unlink(missing_ok=True)
        self._plugged.close()
        for descriptor in os.openpty():  # takes the old number, so that the next is new
            self._numbers.callback(os.close, descriptor)

    def send(self, command):
        port = os.open(self.link, os.O_WRONLY | os.O_NOCTTY)
        os.write(port, command)
        os.close(port)


class Run:
    """The process, with all that it has printed so far. It runs the code `prelude` first."""

    def __init__(self, *, prelude=HASTE, environment=None, **options):
        words = [f"--{key}={value}" for key, value in options.items()]
        self.process = subprocess.Popen(
            [sys.executable, "-c", prelude + MAIN, "run", "--json", *words],
            env=os.environ | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.decisions, self.errors = [], []
        self._readers = [
            threading.Thread(
                target=self.decisions.extend, args=[map(json.loads, self.process.stdout)]
            ),
            threading.Thread(target=self.errors.extend, args=[self.process.stderr]),
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            self.end(signal.SIGKILL)
        if exception[0]:
            print(*self.decisions[-8:], *self.errors, sep="\n")

    def end(self, number=signal.SIGINT):
        """The exit status."""
        self.process.send_signal(number)
        self.process.wait(20)
        for reader in self._readers:
            reader.join()
        return self.process.returncode

    def next_decision(self, *statuses):
        """The first from now on with one of these statuses."""
        start = len(self.decisions)

        def found():
            return [d for d in self.decisions[start:] if d["status"] in statuses]

        wait_until(found)
        return found()[0]

    def said(self, words):
        return sum(words in line for line in self.errors)

    def load(self, seconds):
        """The share of a core that it takes over the next `seconds` (Linux)."""
        before = cpu_seconds(self.process.pid)
        time.sleep(seconds)
        return (cpu_seconds(self.process.pid) - before) / seconds
