import socket
import time

import numpy as np
import pytest

from edgeaad.checks.link import check_dsp
from edgeaad.commands import main
from edgeaad.dsp import OpenMha
from edgeaad.dsp.openmha import Address
from edgeaad.errors import InputError
from support.listeners import easy_model, easy_trial
from support.mock_openmha import MockOpenMha
from support.waiting import wait_until

QUICK = {"slew_db_per_s": 60, "hold": 60}


def test_gains_are_limited_and_ramped_and_an_exception_leaves_them_neutral():
    with MockOpenMha() as mha:
        with pytest.raises(KeyError), OpenMha(mha.url, 2, **QUICK) as sink:  # noqa: PT012
            start = time.monotonic()
            sink.set_gains([0, -40])
            wait_until(lambda: mha.gains == [0, -12])
            raise KeyError
        assert (mha.gains, sink.state) == ([0, 0], "closed")
    times, first, second = np.array(mha.history).T
    assert not first.any()
    assert second.min() == -12
    assert np.all(-second <= 60 * (times - start + 0.002).clip(0))


@pytest.mark.parametrize("gains", [[np.nan, 0], [1, 0], [0, 0, 0]])
def test_gains_that_openmha_would_take_but_a_listener_should_not_are_refused(gains):
    with MockOpenMha() as mha, OpenMha(mha.url, 2) as sink, pytest.raises(InputError):
        sink.set_gains(gains)
    assert not np.array(mha.history)[:, 1:].any()


def test_a_hung_decoder_holds_no_gain():
    with MockOpenMha() as mha, OpenMha(mha.url, 2, slew_db_per_s=60, hold=0.3) as sink:
        wait_until(lambda: sink.set_gains([-6, 0]) or mha.gains[0] < 0)
        wait_until(lambda: mha.gains == [0, 0])


def test_a_lost_connection_is_made_again(caplog):
    with MockOpenMha() as mha, OpenMha(mha.url, 2, **QUICK) as sink:
        sink.set_gains([-3, 0])
        mha.hang_up()
        wait_until(lambda: "is back" in caplog.text)
        wait_until(lambda: mha.gains == [-3, 0])
        assert (sink.state, "lost openmha" in caplog.text) == ("connected", True)


def test_a_plugin_with_a_narrower_range_stops_there_with_one_warning(caplog):
    with MockOpenMha(lowest=-2) as mha, OpenMha(mha.url, 2, **QUICK) as sink:
        sink.set_gains([-9, 0])
        wait_until(lambda: "cannot follow" in caplog.text)
    assert (len(caplog.records), len(mha.clients), mha.gains) == (1, 1, [0, 0])


@pytest.mark.parametrize("fitting", [(9.0, 9.0), (-14.0, 0.0)])
def test_a_fitting_is_never_overwritten(fitting):
    with MockOpenMha(fitting) as mha, pytest.raises(InputError, match="may be a fitting"):
        OpenMha(mha.url, 2)
    assert mha.gains == list(fitting)


def test_doctor_clears_what_a_killed_run_left_and_names_a_mismatch():
    with MockOpenMha((-7.0, 0.0)) as mha:
        assert (check_dsp(mha.url, None).level, mha.gains) == ("ok", [0, 0])
        assert "Wrong number of gains" in check_dsp(mha.url, 3).remedy
        assert "Invalid entry" in check_dsp(mha.url + "x", 2).remedy


def test_what_is_not_openmha_is_refused():
    with MockOpenMha() as mha, socket.socket() as unheard:
        mha.answer = lambda _: "chatter\n" * 1000
        with pytest.raises(InputError, match="not openMHA"):
            OpenMha(mha.url, 2)
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="check that openMHA runs"):
            OpenMha(f"openmha://127.0.0.1:{unheard.getsockname()[1]}/gains", 2)


def test_an_address_cannot_carry_a_command():
    assert Address.parse("openmha://[::1]/mha.g.gains") == ("::1", 33337, "mha.g.gains")
    for tail in ("", "//h", "//h/", "///g", "//h:0/g", "//h:x/g", "//h/g\ncmd=quit", "//h/g=1"):
        with pytest.raises(InputError, match="must have the form"):
            Address.parse(f"openmha:{tail}")


def test_a_command_takes_its_address_as_a_dsp(tmp_path, capsys):
    easy_model().save(tmp_path / "model.eaad")
    easy_trial(2).save(tmp_path / "trial.npz")
    with MockOpenMha() as mha:
        words = ["replay", tmp_path / "trial.npz", "--model", tmp_path / "model.eaad", "--realtime"]
        assert main([*map(str, words), "--dsp", mha.url]) == 0
    assert "link connected" in capsys.readouterr().out
    assert np.array(mha.history)[:, 1].min() == 0
    assert mha.gains == [0, 0]
