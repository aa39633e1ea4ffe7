"""Kill `edgeaad run --state --record` at random moments, and check what it leaves.

Each run reads an emulated Cyton in real time, resumes the last one's state, and saves it at every
decision. Every other kill waits until a save is under way. The loss is all that the board had sent
and the recording lacks. Prints JSON, and fails if a guarantee is broken.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

from edgeaad import InputError, load_model
from edgeaad.decoders import StimulusReconstruction
from edgeaad.files.readers.journal import Journal
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.listener import Listener

MOST_LOST_SECONDS = 1.0
LATEST_KILL_SECONDS = 1.5
PATIENCE_SECONDS = 30.0


def wait_for(path: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not path.exists():
        if time.monotonic() > deadline:
            raise SystemExit(f"{path.name} never appeared")
        time.sleep(1e-4)


def run_and_kill(folder: Path, board: CytonEmulator, delay: float, in_a_save: bool) -> float:
    """The seconds of EEG that the board had sent by the kill."""
    command = [
        *(sys.executable, "-Pm", "edgeaad", "run", "--board=cyton-daisy", "--driver=serial"),
        *(f"--port={board.port}", "--audio=talkers.wav", "--hop=0.1", "--json"),
        *("--model=seed.eaad", "--state=state.eaad", "--save-every=0.01", "--record=run.eaadrec"),
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            if not process.stdout.readline():
                raise SystemExit(process.stderr.read().decode())
            wait_for(folder / "state.eaad")
            time.sleep(delay)
            if in_a_save:
                wait_for(folder / ".state.eaad.draft")
        finally:
            process.kill()
        return board.seconds_sent


def seconds_recorded(path: Path) -> float:
    try:
        return Journal(path).recording().duration
    except InputError:  # killed before the first frame, so all that was sent is lost
        return 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, trial = random.Random(args.seed), Listener().trial(20, with_audio=True)
    losses, loaded, in_saves, most_strays = [], 0, 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        soundfile.write(folder / "talkers.wav", trial.audio, int(trial.audio_fs))
        StimulusReconstruction().fit(trial).save(folder / "seed.eaad")
        for kill in range(args.kills):
            with CytonEmulator([trial.eeg], daisy=True) as board:
                delay = rng.uniform(0, LATEST_KILL_SECONDS)
                sent = run_and_kill(folder, board, delay, in_a_save=kill % 2 == 1)
            loaded += load_model(folder / "state.eaad").statistics is not None
            losses.append(sent - seconds_recorded(folder / "run.eaadrec"))
            (folder / "run.eaadrec").unlink()
            in_saves += (folder / ".state.eaad.draft").exists()
            most_strays = max(most_strays, len(list(folder.glob(".*"))))
    report = {"kills": args.kills, "during_a_save": in_saves, "states_loaded": loaded}
    lost = {"median_lost_s": sorted(losses)[len(losses) // 2], "most_lost_s": max(losses)}
    print(json.dumps(report | lost | {"most_hidden_files": most_strays}))
    if loaded < args.kills or max(losses) > MOST_LOST_SECONDS or most_strays > 2:
        raise SystemExit("a guarantee is broken")


if __name__ == "__main__":
    main()
