"""Run `edgeaad calibrate` with its defaults on simulated listeners, through the emulated Cyton.

Each listener attends as the plan will cue them. With --null their EEG shows nothing of it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from edgeaad.calibration import CHECK_SECONDS, REST_SECONDS, plan
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.listener import Listener

SESSION_SECONDS, SPEED = 720, 300


def calibrate(seed: int, decoder: str, null: bool, n_trials: int, folder: Path) -> dict:
    by_audio = decoder != "csp"
    listener = Listener(seed, tracking=not null, lateralised=not (null or by_audio))
    length = SESSION_SECONDS // n_trials
    script = [(trial.talker, REST_SECONDS + length) for trial in plan(n_trials, 2, by_audio, seed)]
    parts = [
        listener.trial(seconds, attended=talker, with_audio=by_audio)
        for talker, seconds in [(0, CHECK_SECONDS), *script, (0, 1)]
    ]
    options = [f"--decoder={decoder}", f"--seed={seed}", f"--output={seed}.eaad", "--json"]
    options += [f"--trials={n_trials}", f"--seconds={length}"]
    if by_audio:
        audio = np.concatenate([part.audio for part in parts])
        soundfile.write(folder / "talkers.wav", audio, int(parts[0].audio_fs))
        options.append("--audio=talkers.wav")
    with PatientCyton([part.eeg for part in parts], daisy=True, speed=SPEED) as board:
        options += ["--board=cyton-daisy", "--driver=serial", f"--port={board.port}"]
        command = [sys.executable, "-Pm", "edgeaad", "calibrate", *options]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return json.loads(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listeners", type=int, default=10)
    parser.add_argument("--decoder", choices=("whitened", "sr", "csp"), default="whitened")
    parser.add_argument("--null", action="store_true")
    parser.add_argument("--trials", type=int, default=12, help="that share the 12 minutes")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        reports = [
            calibrate(seed, args.decoder, args.null, args.trials, Path(folder))
            for seed in range(args.listeners)
        ]
    means = {
        name: np.mean([report[name] for report in reports], axis=0).round(3).tolist()
        for name in ("windows", "accuracy", "n_windows")
    }
    beat_chance = sum(report["beats_chance"] for report in reports)
    print(json.dumps({**vars(args), **means, "beat_chance": beat_chance}))


if __name__ == "__main__":
    main()
