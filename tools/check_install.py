"""Install a wheel, an sdist and this checkout's git URL (its last commit), each in a new venv with
the newest setuptools. Each must run the demo and open a BrainFlow board, away from the checkout.

Needs the `build` package. Uses Python 3.11 to 3.13 where they are on hand, else this Python.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import tomllib
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
AUDIO_FS = 16000
RUN_SECONDS = 2


def run(folder: Path, *command: str | Path) -> str:
    result = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=600
    )
    if result.returncode:
        words = " ".join(map(str, command))
        sys.exit(f"{result.stdout}{result.stderr}status {result.returncode}: {words}")
    return result.stdout


def find_python(version: str) -> str:
    """PYENV_VERSION makes pyenv's shim, if that is what is on the path, choose this version."""
    if program := shutil.which(f"python{version}"):
        command = [program, "-c", "import ensurepip, sys; print(sys.executable)"]
        environment = ENVIRONMENT | {"PYENV_VERSION": version}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode == 0:
            return result.stdout.strip()
    print(f"Python {version} is absent: using {sys.executable}")
    return sys.executable


def write_stereo_noise(path: Path) -> None:
    with wave.open(str(path), "wb") as file:
        file.setnchannels(2)
        file.setsampwidth(2)
        file.setframerate(AUDIO_FS)
        file.writeframes(random.Random(0).randbytes(4 * AUDIO_FS * (RUN_SECONDS + 2)))


def check(python: str, source: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(folder, python, "-m", "venv", "venv")
        pip, edgeaad = folder / "venv/bin/pip", folder / "venv/bin/edgeaad"
        run(folder, pip, "install", "--no-compile", "--upgrade", "setuptools", source)
        if run(folder, edgeaad, "--version").split() != ["edgeaad", VERSION]:
            sys.exit(f"{source}: --version does not say {VERSION}")
        if "simulated" not in run(folder, edgeaad, "demo").lower():
            sys.exit(f"{source}: the demo does not say that its listener is simulated")

        run(folder, pip, "install", "edgeaad[audio]")  # only now: the demo must need no extra
        write_stereo_noise(folder / "talkers.wav")
        options = f"--board synthetic --audio talkers.wav --duration {RUN_SECONDS} --json"
        lines = run(folder, edgeaad, "run", *options.split()).splitlines()
        if len([json.loads(line) for line in lines]) != RUN_SECONDS:
            sys.exit(f"{source}: expected a decision each second, not {lines}")
        version = run(folder, python, "--version").strip()
    return f"{version}, {source}: the demo runs and BrainFlow opens a board"


def main() -> None:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        dist = Path(name)
        run(dist, sys.executable, "-m", "build", "--outdir", dist, ROOT)
        (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
        # The one wheel serves every version, so it goes to the newest.
        sources = {"3.13": str(wheel), "3.12": str(sdist), "3.11": f"git+{ROOT.as_uri()}"}
        for report in pool.map(check, map(find_python, sources), sources.values()):
            print(report)


if __name__ == "__main__":
    main()
