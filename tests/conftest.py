import logging
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from edgeaad.commands import main
from edgeaad.native.binding import available_isas

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def away_from_the_checkout(tmp_path_factory):
    """There, `python -m` and `python -c` would import the source folder, which has no extension."""
    with chdir(tmp_path_factory.mktemp("cwd")):
        yield


@pytest.fixture(scope="session")
def real_data():
    """Other people's recordings, which are not distributed with the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real recordings in ../shared/data are absent")
    return REAL_DATA


@pytest.fixture(params=available_isas(), ids=lambda isa: isa.name)
def isa(request):
    return request.param


@pytest.fixture
def cli(tmp_path):
    """Run `edgeaad ARGS...` in a process of its own, in `tmp_path`."""

    def run(*args):
        command = [sys.executable, "-m", "edgeaad", *map(str, args)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def refused(tmp_path, capfd, caplog):
    """Run a command that must refuse its input, in `tmp_path`, and return the one-line message.

    It runs in this process, because starting one would take far longer than the refusal.
    """

    def run(*args):
        capfd.readouterr(), caplog.clear()
        with chdir(tmp_path), caplog.at_level(logging.INFO):
            status = main(list(map(str, args)))
        out, err = capfd.readouterr()
        assert (status, out, caplog.messages) == (2, "", []), err
        (message,) = err.splitlines()
        return message

    return run
