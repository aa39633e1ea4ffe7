"""A private PulseAudio server, whose null sink shows as the ALSA devices `speaker` and `listener`.

PortAudio lists its devices once, at import, so they are for new processes to use.
"""

import ctypes.util
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.waiting import wait_until

ALSA_CONFIG = """
pcm.default { type pulse }  # PortAudio aborts without one
pcm.speaker { type pulse; device "loop" }
pcm.listener { type pulse; device "loop.monitor" }
"""
STRANGERS = """
pcm.stranger0 { type pulse; device "elsewhere" }
pcm.stranger1 { type pulse; device "elsewhere.monitor" }
"""


class SoundServer:
    """Runs for the length of a `with` block; `variables` are the environment that leads to it."""

    def __enter__(self):
        if not shutil.which("pulseaudio"):
            pytest.skip("pulseaudio is absent")
        if not ctypes.util.find_library("portaudio"):
            pytest.skip("libportaudio2 is absent")
        if not list(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so")):
            pytest.skip("libasound2-plugins is absent")
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        folder = self._folder.name
        self._socket, self._config = Path(folder, "pulse.socket"), Path(folder, "alsa.conf")
        self.variables = {
            "ALSA_CONFIG_PATH": str(self._config),
            "PULSE_SERVER": f"unix:{self._socket}",
            "HOME": folder,
            "XDG_CONFIG_HOME": folder,
            "XDG_RUNTIME_DIR": folder,
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/none",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/none",
            "JACK_DEFAULT_SERVER": Path(folder).name,
        }
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()
        self._folder.cleanup()

    def start(self, renumbered=False):
        """With `renumbered`, silent devices take the indices of `speaker` and `listener`."""
        self._config.write_text(STRANGERS * renumbered + ALSA_CONFIG)
        command = [
            *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm"),
            *("--realtime=no", "--high-priority=no", "--use-pid-file=no"),
            "--load=module-null-sink sink_name=loop rate=44100 channels=2 norewinds=1",
            "--load=module-null-sink sink_name=elsewhere norewinds=1",
            f"--load=module-native-protocol-unix socket={self._socket} auth-anonymous=1",
        ]
        environment = os.environ | self.variables
        self.process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        wait_until(self._socket.exists)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._socket.unlink(missing_ok=True)


@contextmanager
def sound_server():
    """Yields the environment variables that lead to one."""
    with SoundServer() as server:
        yield server.variables
