"""The DSP ends in real time: the Cortex-M4 firmware under QEMU, and the Tympan sketch on this PC.

Run with `pytest tools/test_firmware.py`. The `vendor` step of .ci/run lists what it needs.
"""

import json
import re
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
import serial

from arduino_library import pack
from c_builds import CORTEX_M4, HOSTED_CORTEX_M4, QEMU_M4, ROOT, output_of
from edgeaad import StimulusReconstruction
from edgeaad.dsp import SerialDsp
from edgeaad.native.envelope import Envelope
from edgeaad.simulation.cyton import CytonEmulator
from support import link_codec as wire
from support.streaming import AUDIO_FS, plain_listener
from support.waiting import wait_until

FS, SECONDS, WINDOW_SECONDS = 125, 120, 0.05
WARNINGS = "-Wall", "-Wextra", "-Werror"


@pytest.fixture(scope="module")
def trial():
    return plain_listener(SECONDS)


@pytest.fixture(scope="module")
def cortex_m4():
    folder = ROOT / "build/c/firmware"
    source = ROOT / "boards/dsp/cortex-m4"
    output_of("cmake", "-S", source, "-B", folder, "-G", "Ninja", "-DEAAD_STRICT=ON")
    output_of("cmake", "--build", folder)
    return [*QEMU_M4, "-serial", "pty", "-kernel", folder / "firmware.elf"], 16000


@pytest.fixture(scope="module")
def tympan(tmp_path_factory):
    """From the ZIP library alone, with the one include folder that the Arduino IDE gives it."""
    folder = tmp_path_factory.mktemp("tympan")
    pack(folder / "library.zip")
    with zipfile.ZipFile(folder / "library.zip") as archive:
        archive.extractall(folder)
    library, stand_ins = folder / "edgeaad", ROOT / "tests/c/tympan"
    sources, sketch = list(library.rglob("*.c")), library / "examples/Steering/Steering.ino"
    flags = "-O2", *WARNINGS, f"-I{library}/src", f"-I{stand_ins}"
    output_of(*CORTEX_M4, *flags, "-fsyntax-only", *sources)
    output_of("gcc", *flags, "-r", *sources, "-o", folder / "library.o")
    parts = folder / "library.o", stand_ins / "on_host.cpp", "-x", "c++", sketch
    output_of("g++", *flags, "-fsanitize=address,undefined", *parts, "-o", folder / "sketch")
    return [folder / "sketch"], 24000


class Dsp:
    """A running DSP, judged by the sound that it makes."""

    def __init__(self, port, talkers, fs, mix):
        self.port, self.talkers, self.fs, self._mix = port, talkers, fs, mix

    @property
    def seconds(self):
        return self._mix.stat().st_size / 2 / self.fs if self._mix.exists() else 0

    def gains_db(self):
        """(n_windows, 2): how much of each talker the mix holds, against half of each."""
        mix, n = np.fromfile(self._mix, np.int16), round(WINDOW_SECONDS * self.fs)
        windows = [slice(start, start + n) for start in range(0, len(mix) - n + 1, n)]
        # Gains glide. Unless that is fitted too, a loud talker's glide counts for a quiet one.
        ramp = np.linspace(-1, 1, n)[:, None]
        parts = (np.hstack([self.talkers[w], ramp * self.talkers[w]]) / 2 for w in windows)
        shares = [
            np.linalg.lstsq(part, mix[w], rcond=None)[0][:2]
            for part, w in zip(parts, windows, strict=True)
        ]
        return 20 * np.log10(shares)

    def play(self, seconds):
        end = self.seconds + seconds
        wait_until(lambda: self.seconds >= end)


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(params=["cortex_m4", "tympan"])
def dsp(request, trial, tmp_path):
    command, fs = request.getfixturevalue(request.param)
    noise = np.random.default_rng(0).normal(0, 300, trial.audio.shape)  # so that no gain is unseen
    talkers = np.repeat(np.int16(trial.audio * 32768 + noise), fs // AUDIO_FS, axis=0)
    talkers.tofile(tmp_path / "talkers.raw")
    with started(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as process:
        port = re.search(r"/dev/pts/\d+", process.stdout.readline())[0]
        yield Dsp(port, talkers, fs, tmp_path / "mix.raw")


def test_run_steers_it_on_its_own_envelopes_and_a_killed_host_leaves_it_neutral(
    dsp, trial, tmp_path
):
    StimulusReconstruction().fit([plain_listener(60, seed) for seed in (1, 2)]).save(tmp_path / "m")

    def eeg():
        """The listener has been hearing the DSP since before the board was started."""
        yield trial.eeg[:1]
        yield trial.eeg[round(dsp.seconds * FS) :]

    with CytonEmulator(eeg(), daisy=True) as board:
        devices = f"--board cyton-daisy --driver serial --port {board.port} --dsp {dsp.port}"
        run = [sys.executable, "-Pm", "edgeaad", "run", *devices.split(), "--model", tmp_path / "m"]
        with started([*run, "--audio", "dsp", "--duration", "60", "--json"], cwd=tmp_path) as host:
            steering = (d for d in map(json.loads, host.stdout) if d["gains_db"][1] <= -6)
            assert next(steering)["link"] == "connected"
            dsp.play(1.2)
    killed_at = dsp.seconds
    dsp.play(0.5 + 12 / 6 + 0.3)

    gains = dsp.gains_db()
    attended, ignored = gains[round(killed_at / WINDOW_SECONDS) - 1]
    assert attended == pytest.approx(0, abs=0.1)
    assert ignored < -5
    np.testing.assert_allclose(gains[[0, -1]], 0, atol=0.01)
    assert -12.1 < gains.min() < gains.max() < 0.1
    assert np.abs(np.diff(gains, 1, axis=0)).max() < 2 * 6 * WINDOW_SECONDS


def test_the_dsp_end_leaves_a_cortex_m4_time_for_its_hearing_aid(cortex_m4, tmp_path):
    library = cortex_m4[0][-1].with_name("edgeaad") / "libedgeaad.a"
    sources = ROOT / "tests/c/cortex-m4/load.c", ROOT / "boards/dsp/dsp_end.c"
    flags = "-O2", f"-I{ROOT}/boards/dsp", f"-I{ROOT}/csrc/include"
    output_of(*HOSTED_CORTEX_M4, *flags, *sources, library, "-o", tmp_path / "load")
    count = int(output_of(*QEMU_M4, "-icount", "shift=0", "-kernel", tmp_path / "load"))
    print(f"{count / 1e6:.1f} million instructions for a second of two talkers")
    assert 1e6 < count < 60e6


def test_it_clamps_for_itself_and_its_envelopes_are_the_hosts_to_the_bit(dsp):
    with SerialDsp(dsp.port, 2, hold=60) as host:
        assert host.wait_connected(20)
        host.set_gains([-60, 0])
        wait_until(lambda: dsp.play(0.3) or dsp.gains_db()[-1, 0] < -11.9)
        dsp.play(0.3)
        frames = host.take_envelopes()
    assert dsp.gains_db().min() == pytest.approx(-12, abs=0.05)
    expected = Envelope(dsp.fs, 2, FS).process(dsp.talkers[: round(dsp.seconds * dsp.fs)])
    assert sum(len(frame.samples) for frame in frames) > FS
    for counter, samples, fs, _ in frames:
        assert fs == FS
        np.testing.assert_array_equal(samples, expected[counter : counter + len(samples)])


def test_stock_commands_and_noise_change_nothing_and_get_no_answer(dsp):
    """A stock Tympan sketch takes `k` for more gain, and answers in free text."""
    noise = b"kkkkkkKh?\r\nAT\r\n" + np.random.default_rng(0).bytes(2000)
    with serial.Serial(dsp.port, timeout=20) as port:
        port.write(noise + wire.host_hello(7, n_talkers=3))
        answer = port.read(1) + port.read_until(b"\0")
        time.sleep(0.3)
        assert port.in_waiting == 0
    assert answer == wire.dsp_hello(7, envelope_rate=FS * 1000)
    np.testing.assert_allclose(dsp.gains_db(), 0, atol=0.01)
