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


@contextmanager
def sound_server():
    """Yields the environment variables that lead to it."""
    if not shutil.which("pulseaudio"):
        pytest.skip("pulseaudio is absent")
    if not ctypes.util.find_library("portaudio"):
        pytest.skip("libportaudio2 is absent")
    if not list(Path("/usr/lib").glob("*/alsa-lib/libasound_module_pcm_pulse.so")):
        pytest.skip("libasound2-plugins is absent")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        socket, config = Path(folder, "pulse.socket"), Path(folder, "alsa.conf")
        config.write_text(ALSA_CONFIG)
        variables = {
            "ALSA_CONFIG_PATH": str(config),
            "PULSE_SERVER": f"unix:{socket}",
            "HOME": folder,
            "XDG_CONFIG_HOME": folder,
            "XDG_RUNTIME_DIR": folder,
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/none",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/none",
            "JACK_DEFAULT_SERVER": Path(folder).name,
        }
        command = [
            *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm"),
            *("--realtime=no", "--high-priority=no"),
            "--load=module-null-sink sink_name=loop rate=44100 channels=2 norewinds=1",
            f"--load=module-native-protocol-unix socket={socket} auth-anonymous=1",
        ]
        with subprocess.Popen(
            command, env=os.environ | variables, stderr=subprocess.DEVNULL
        ) as server:
            try:
                wait_until(socket.exists)
                yield variables
            finally:
                server.terminate()
