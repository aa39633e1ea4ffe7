import time
from contextlib import closing

import numpy as np
import pytest

from edgeaad.simulation.listener import Listener
from edgeaad.simulation.rig import BOARDS, LIVE_TRIAL, Rig
from edgeaad.sources.board import open_board
from support.waiting import wait_until


@pytest.mark.parametrize("name", BOARDS)
def test_a_slow_host_gets_every_sample_of_the_trial_that_goes_with_the_audio(name):
    n_channels, fs = BOARDS[name]
    listener = Listener(2, fs=fs, n_channels=n_channels)
    expected = listener.trial(300, switch_every=7, number=LIVE_TRIAL)
    received = []

    def read_enough():
        while (block := board.read()) and sum(map(len, received)) < len(expected.eeg):
            received.append(block.samples)
        return sum(map(len, received)) >= len(expected.eeg)

    with (
        Rig(listener, 12.5, switch_every=7, speed=1e6) as rig,
        closing(open_board(name, rig.board.port, "serial")) as board,
    ):
        board.start()
        time.sleep(0.5)  # in which an impatient board would overflow
        wait_until(read_enough)
    np.testing.assert_allclose(np.vstack(received)[: 300 * fs], expected.eeg, atol=0.02, rtol=0)
    assert [rig.attended(t) for t in range(300)] == expected.attended[::fs].tolist()
    heard = listener.trial(12.5, number=LIVE_TRIAL, with_audio=True).audio
    np.testing.assert_array_equal(np.vstack(list(rig.audio())), heard)
