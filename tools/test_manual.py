"""The manual's shell, Python and CMake examples, run page by page in a new folder.

Run with `pytest tools/test_manual.py`. The `manual` step of .ci/run lists what it needs. An example
is run as it is written, but for SHORTER and STAND_INS. A file that it takes for granted is copied
from `given`, unless an earlier example on the page has made it.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import edfio
import mne
import numpy as np
import pytest
import soundfile

import edgeaad
from edgeaad.appliance.bundle import write_bundle
from edgeaad.files.electrodes import electrode_names
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.dsp import EnvelopeTap, VirtualDsp
from edgeaad.sources.audio import RecordedAudio
from support import eeg_files, music
from support.fault_bench import facing
from support.manual import PAGES, ROOT, blocks, commands
from support.mock_openmha import MockOpenMha
from support.sound_server import sound_server
from support.streaming import AUDIO_FS, plain_listener

# The rest install things, run tests or measure for minutes. tests/test_docs.py parses them all.
RUN = r"edgeaad|cmake|cc|export|\./host|python -c|python tools/arduino_library"
EXCEPT = [
    r"^edgeaad demo",  # cannot be shortened, and has tests of its own
    r"--attention",  # takes a stanet model, which takes PyTorch
    r"--board lsl",  # would search the network
    r"^edgeaad .*(\[| (DOWNLOAD|MIXTURE|PORT)\b)",  # a synopsis
]
# Options that are added to a command that starts so. Of two that are the same, the last counts.
SHORTER = {
    "cmake -S . -B build/lib": "-DCMAKE_BUILD_TYPE=Debug",
    "cmake -S boards": "-DCMAKE_BUILD_TYPE=Debug",
    "edgeaad run": "--duration 1",
    "edgeaad bench": "--duration 2",
    "edgeaad calibrate": "--trials 4 --seconds 11",
    "edgeaad doctor": "--listen 5",
    "edgeaad evaluate band": "--windows 1,10",
    "edgeaad simulate --music": "--duration 12 --trials 2",
    "edgeaad simulate -o": "--duration 20",
    "edgeaad simulate": "--duration 1",
}
# In commands and in config files. The sound devices are a private PulseAudio server's.
STAND_INS = {
    r"/dev/(ttyUSB0|edgeaad/openbci)": "{board}",
    r"/dev/(ttyACM0|edgeaad/uart|pts/N)": "{dsp}",
    r"openmha://\S+": "{openmha}",
    r' --play "USB Audio"': "",  # which would hold the session to real time
    r'"(USB Audio|hw)"': '"listener"',
    r"--monitor$": "--monitor 0",
    r"/media/\$USER/|/boot/firmware/": "",
}
BOARD_SPEED = 50
SOURCES = "CMakeLists.txt", "LICENSE", "pyproject.toml", "boards", "csrc", "examples", "tools"
CMAKE_HOST = """
cmake_minimum_required(VERSION 3.21)
project(host C)
add_executable(host ../examples/host.c)
"""


@pytest.fixture(scope="session")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    trial = plain_listener(80)
    for name in ("talkers.wav", "talkers.flac", "stories.wav"):
        soundfile.write(folder / name, trial.audio, AUDIO_FS)
    (folder / "cues.csv").write_text("start,end,attended\n0,80,0\n")
    rows = eeg_files.board_rows(trial.eeg, fs=125, step=2)
    for name in ("OpenBCI-RAW.txt", "OpenBCI-RAW-2024-01-24.txt"):
        (folder / name).write_text(eeg_files.gui_text(rows, fs=125))
    (folder / "BrainFlow-RAW.csv").write_text(eeg_files.brainflow_text(rows))
    signals = zip(trial.eeg.T, trial.channels, strict=True)
    edfio.Bdf(
        [edfio.BdfSignal(x, 125, label=name, physical_dimension="uV") for x, name in signals]
    ).write(folder / "trial1.bdf")

    trial.save(folder / "trial.npz")
    at_the_ears = replace(trial, channels=electrode_names("ceegrid"))
    edgeaad.Whitened().fit(trial).save(folder / "listener.eaad")
    edgeaad.Whitened().fit(at_the_ears).save(folder / "anna.eaad")
    heard = [plain_listener(61, seed) for seed in range(3)]
    sides = [replace(facing(n % 2, 25), audio=None, audio_fs=None, attended=None) for n in range(4)]
    data_sets = {
        **dict.fromkeys(["anna", "data/anna", "kul/S01"], heard),
        **dict.fromkeys(["cohort/anna", "cohort/ben"], sides),
        "anna-tuesday-trials": [at_the_ears],
    }
    for place, trials in data_sets.items():
        (folder / place).mkdir(parents=True)
        for number, one in enumerate(trials):
            one.save(folder / place / f"trial{number}.npz")

    shutil.copytree(ROOT / "tests/appliance/bootfs", folder / "bootfs")
    (folder / "dist").mkdir()
    write_bundle(folder / "dist/edgeaad-pi.zip", {"install.sh": b"true\n"})
    shutil.copy(ROOT / "boards/pi/edgeaad.toml", folder)
    (folder / "bench.toml").write_text(dict(blocks(ROOT / "docs/getting-started.md"))["toml"])
    return folder


def given_names(page):
    """What a page's Python takes for granted."""
    if page.name == "files.md":
        info = mne.create_info(2, 125, "eeg")
        return {"raw": mne.io.RawArray(np.zeros((2, 125 * 80)), info, verbose=False)}
    if page.name == "music.md":
        duet = music.keen_trial(music.NAMES[:2], 10)
        heard = {"audio": duet.audio.mean(axis=1) / 32768, "audio_fs": duet.audio_fs}
        return {"solos": music.keen_solos(), "recording": duet, **heard}
    return {}


class Reader:
    """Follows one page in the working directory, with a stand-in for each device."""

    def __init__(self, page, given, stack):
        self._given, self._exports = given, []
        self._names = {"edgeaad": edgeaad, **given_names(page)}
        trial = plain_listener(10)
        board = PatientCyton(itertools.repeat(trial.eeg), daisy=True, speed=BOARD_SPEED)
        heard = RecordedAudio(itertools.repeat(trial.audio), AUDIO_FS, 2)
        dsp = VirtualDsp(envelopes=EnvelopeTap(heard, lambda: board.started_at))
        self._addresses = {
            "board": stack.enter_context(board).port,
            "dsp": stack.enter_context(dsp).port,
            "openmha": stack.enter_context(MockOpenMha()).url,
        }
        self._environment = os.environ | stack.enter_context(sound_server())
        self._environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._environment["HOME"] = str(Path.cwd())
        for name in SOURCES:
            Path(name).symlink_to(ROOT / name)

    def sh(self, command):
        if command.startswith("export"):
            self._exports.append(command)
            return
        command = self._with_stand_ins(command)
        self._supply(re.sub(r"(-o|--record) \S+", "", command))
        more = next((SHORTER[start] for start in SHORTER if command.startswith(start)), "")
        script = "\n".join([*self._exports, f"{command} {more}"])
        print("$", command, more, flush=True)
        subprocess.run(
            ["bash", "-c", script],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            timeout=120,
            check=True,
        )

    def python(self, code):
        self._supply(code)
        exec(code, self._names)

    def cmake(self, code):
        Path("project").mkdir()
        Path("project/CMakeLists.txt").write_text(CMAKE_HOST + code)
        self.sh("cmake -S project -B project/build -DCMAKE_PREFIX_PATH=$HOME/.local")
        self.sh("cmake --build project/build")

    def _with_stand_ins(self, text):
        for pattern, stand_in in STAND_INS.items():
            text = re.sub(pattern, stand_in.format_map(self._addresses), text)
        return text

    def _supply(self, text):
        for name in re.findall(r"(?<![\w./-])\w[\w.-]*", text):
            source = self._given / name
            if source.exists() and not Path(name).exists():
                (shutil.copytree if source.is_dir() else shutil.copy)(source, name)
                if name.endswith(".toml"):
                    Path(name).write_text(self._with_stand_ins(source.read_text()))


def examples(page):
    for language, text in blocks(page):
        if language == "sh":
            for command in commands(text):
                if re.match(RUN, command) and not re.search("|".join(EXCEPT), command):
                    yield language, command
        elif language in ("python", "cmake") and page.name != "python.md":  # see test_docs.py
            yield language, text


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_every_example_succeeds(page, given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        reader = Reader(page, given, stack)
        for language, text in examples(page):
            getattr(reader, language)(text)
