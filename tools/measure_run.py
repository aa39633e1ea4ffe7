"""How soon `edgeaad run` is ready, and its memory and load, on an emulated Cyton+Daisy (Linux).

Ready is from starting the process to the board's being told to stream. The run learns from nothing,
with two talkers from a 16 kHz file, in real time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import VirtualDsp

AUDIO_FS = 16000


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure(driver: str, audio: Path, seconds: int) -> tuple[float, float, float]:
    eeg = np.random.default_rng(0).normal(0, 20, (125 * (seconds + 5), 16))
    with CytonEmulator([eeg], daisy=True) as board, VirtualDsp() as dsp:
        command = [sys.executable, "-Pm", "edgeaad", "run", "--board=cyton-daisy", "--json"]
        command += [f"--port={board.port}", f"--dsp={dsp.port}", f"--audio={audio}"]
        launched = time.monotonic()
        with subprocess.Popen([*command, f"--driver={driver}"], stdout=subprocess.DEVNULL) as run:
            try:
                if not board.started.wait(20):
                    sys.exit("run never started the board")
                before = cpu_seconds(run.pid)
                time.sleep(seconds)
                load = (cpu_seconds(run.pid) - before) / seconds
                return board.started_at - launched, peak_megabytes(run.pid), load
            finally:
                run.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", choices=("serial", "brainflow"), default="serial")
    parser.add_argument("--seconds", type=int, default=6, help="length of each run")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        audio = Path(folder, "talkers.wav")
        noise = np.random.default_rng(1).normal(0, 0.1, (AUDIO_FS * (args.seconds + 5), 2))
        soundfile.write(audio, noise, AUDIO_FS)
        runs = [measure(args.driver, audio, args.seconds) for _ in range(args.runs)]
    ready, megabytes, load = np.median(runs, axis=0)
    print(f"ready in {ready:.2f} s, {megabytes:.1f} MB resident at most, {load:.1%} of a core")


if __name__ == "__main__":
    main()
