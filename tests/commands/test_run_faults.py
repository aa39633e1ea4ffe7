import os
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import VirtualDsp
from edgeaad.sources import brainflow_board
from support.fault_bench import Run, Socket, facing_board, write_files
from support.sound_server import SoundServer
from support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the load from /proc")
needs_brainflow = pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")
DRIVERS = ["serial", pytest.param("brainflow", marks=needs_brainflow)]
HEARING = "ok", "no-evidence"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    write_files(folder)
    return folder


@pytest.fixture
def board(tmp_path):
    with Socket(tmp_path / "board") as socket:
        socket.plug(facing_board(speed=10))
        yield socket


@pytest.fixture
def dsp(tmp_path):
    with Socket(tmp_path / "dsp") as socket:
        socket.plug(VirtualDsp())
        yield socket


def running(folder, board, dsp, **options):
    model = folder / "direction.eaad"
    return Run(board="cyton-daisy", port=board.link, dsp=dsp.link, model=model, **options)


def steered(dsp):
    return dsp.device.target_db[1] < -3


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_board_is_got_back_after_replugging_and_after_a_power_cut(folder, board, dsp, driver):
    # So slow a slew that the engine's own gains stay down through each outage.
    with running(folder, board, dsp, driver=driver, hop=0.5, slew=0.5) as run:
        wait_until(lambda: steered(dsp))
        board.unplug()
        lost = run.next_decision("board-lost")
        wait_until(lambda: dsp.device.target_db == (0, 0))
        assert run.load(0.5) < 0.5  # BrainFlow's reader would take a whole core
        assert run.decisions[-1]["gains_db"][1] < 0 == dsp.device.target_db[1]

        stranger = board.plug(CytonEmulator([np.zeros((999, 8))], daisy=False))
        wait_until(lambda: run.said("not reconnecting"))
        assert not stranger.started.is_set()
        board.unplug()
        board.plug(facing_board(speed=10))
        back = run.next_decision("ok")
        assert back["p"][0] >= lost["p"][0] > 0.7  # the same engine, with the same belief
        wait_until(lambda: steered(dsp))

        board.send(b"v")  # as at power-on: a banner, and then silence until told to stream
        run.next_decision("board-lost")
        run.next_decision("ok")
        wait_until(lambda: steered(dsp))
        assert run.end() == 130
    assert [d["t"] for d in run.decisions] == [(i + 1) / 2 for i in range(len(run.decisions))]
    messages = [line for line in run.errors if "the board on" in line]
    expected = ["is gone", "has no Daisy", "is back", "sends nothing", "is back"]
    assert all(words in line for words, line in zip(expected, messages, strict=True))


def test_the_dsp_is_got_back_and_ctrl_c_does_not_wait_for_a_mute_board(folder, board, dsp):
    mute, port = os.openpty()
    with running(folder, board, dsp, driver="serial", hop=0.2) as run:
        wait_until(lambda: steered(dsp))
        dsp.unplug()
        wait_until(lambda: run.decisions[-1]["link"] == "port-lost")
        stranger = dsp.plug(VirtualDsp(n_talkers=3))
        wait_until(lambda: run.said("mixes 3 talkers"))
        assert len(stranger.history[0]) == 1
        dsp.unplug()
        dsp.plug(VirtualDsp())
        wait_until(lambda: steered(dsp) and run.said("is back"))

        board.unplug()
        board.link.symlink_to(os.ttyname(port))
        assert os.read(mute, 2)  # the greeting, whose reply is now awaited
        run.next_decision("board-lost")
        assert run.end() == 130
    os.close(mute)
    os.close(port)
    assert (run.said(f"DSP on {dsp.link} is gone"), run.said("Traceback")) == (1, 0)


def test_sound_devices_are_got_back_under_new_numbers(folder):
    with ExitStack() as stack:
        server = stack.enter_context(SoundServer())
        options = {"board": "cyton-daisy", "driver": "serial", "model": folder / "listener.eaad"}
        options |= {"hop": 0.5, "environment": server.variables}
        first, second = (stack.enter_context(facing_board()) for _ in range(2))
        playing = Run(port=first.port, audio=folder / "talkers.wav", play="0", **options)
        runs = [stack.enter_context(playing)]
        runs.append(stack.enter_context(Run(port=second.port, audio="1", **options)))

        wait_until(lambda: all(r.decisions and r.decisions[-1]["status"] in HEARING for r in runs))
        returns = [run.said("is back") for run in runs]  # a server may be slow to start
        server.kill()
        wait_until(lambda: all(run.decisions[-1]["status"] == "no-audio" for run in runs))
        server.start(renumbered=True)
        wait_until(lambda: all(run.decisions[-1]["status"] in HEARING for run in runs))
        assert all(run.said("is back") > before for run, before in zip(runs, returns, strict=True))
        assert [run.end() for run in runs] == [130, 130]
    assert runs[0].said("the sound output speaker is gone") == 1
    assert runs[1].said("the sound input listener is gone") == 1
