import random

import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.link import LinkState, Receiver, Sender
from support import link_codec as wire


def connected(n_talkers=2, hold=1000):
    """A sender whose frames 1 and 2 were sent and answered at time 0."""
    sender = Sender(n_talkers, hold)
    for answer in wire.dsp_hello(1, n_talkers), wire.ack(2):
        sender.poll(0)
        sender.receive(answer, 0)
    return sender


def exchange(sender, receiver, now, line=lambda data: data):
    sender.receive(line(receiver.receive(line(sender.poll(now)), now)), now)


def test_it_is_connected_only_after_a_hello_and_an_acknowledgement():
    sender = Sender(2, hold=3)
    sender.set_gains([0, -7.9], 50)
    assert sender.poll(50) == wire.host_hello(1)
    sender.receive(wire.ack(1), 50)
    assert sender.report(50) == (LinkState.NO_ANSWER, False, None, None)
    sender.receive(b"booting...\r\n" + wire.dsp_hello(1, limit=900, envelope_rate=62_500), 50.01)
    assert sender.report(50.01) == (LinkState.CONNECTING, False, None, (1, 2, 9, 6, 62.5))
    assert sender.poll(50.01) == wire.gains(2, 0, -790)
    sender.receive(wire.ack(2), 50.0125)
    assert sender.report(50.0125)[:3] == (LinkState.CONNECTED, True, 0.0025)


def test_an_echo_is_no_answer():
    stranger, sender = Sender(2, hold=3), connected()
    for now in np.arange(0, 0.6, 0.01):
        for end in stranger, sender:
            end.receive(end.poll(now), now)
        assert stranger.report(now).state is LinkState.NO_ANSWER
    assert sender.report(0.6).state is LinkState.NO_ANSWER


@pytest.mark.parametrize(
    ("hello", "state"),
    [
        (wire.dsp_hello(1, n_talkers=3), LinkState.WRONG_TALKERS),
        (wire.dsp_hello(1, version=2), LinkState.WRONG_VERSION),
        (wire.frame(b"\x81\x01\x00\x02"), LinkState.WRONG_VERSION),
        (wire.frame(b"\x81\x01\x00\x01\x02"), LinkState.NO_ANSWER),
        (wire.dsp_hello(0), LinkState.NO_ANSWER),
    ],
    ids=["talkers", "version", "version-with-other-fields", "cut", "unasked"],
)
def test_a_wrong_hello_gets_no_gains_and_a_right_one_may_follow(hello, state):
    sender = Sender(2, hold=3)
    sender.poll(0)
    sender.receive(hello, 0)
    sender.set_gains([-3, 0], 0)
    assert (sender.report(0).state, sender.poll(0)) == (state, b"")
    assert sender.poll(0.1) == wire.host_hello(2)
    sender.receive(wire.dsp_hello(2), 0.1)
    assert sender.poll(0.1) == wire.gains(3, -300, 0)


def test_gains_are_repeated_at_10_hz_until_the_hold_ends_and_neutral_follows():
    sender = connected(hold=3.05)
    sender.set_gains([-np.inf, -0.004], 0)
    frames = []
    for now in np.arange(0, 4.99, 0.03):  # polls that do not fall on the beat
        if frame := sender.poll(now):
            frames.append(frame)
            sender.receive(wire.ack(wire.number_of(frame)), now)
    held = [wire.gains(3 + i, -32768, 0) for i in range(31)]
    assert frames == held + [wire.gains(34 + i, 0, 0) for i in range(20)]


def test_a_dsp_that_stops_reading_is_sent_few_gains_and_later_only_the_newest():
    sender, unread = connected(), b""
    for ms in range(2000):
        sender.set_gains([-ms / 100, 0], ms / 1000)
        unread += sender.poll(ms / 1000)
    types = [body[0] for body in wire.bodies(unread)]
    assert types == [wire.GAINS] * 8 + [wire.HOST_HELLO] * 15
    sender.receive(wire.ack(10) + wire.dsp_hello(11), 2)
    assert sender.report(2).state is LinkState.NO_ANSWER
    sender.receive(wire.dsp_hello(25), 2)
    assert sender.poll(2) == wire.gains(26, -1999, 0)


@pytest.mark.parametrize("number", [2, 1, 4, 3 + 16], ids=["again", "older", "unsent", "alias"])
def test_only_a_fresh_acknowledgement_keeps_it_connected(number):
    sender = connected()
    sender.poll(0.3)
    sender.receive(wire.ack(number), 0.4)
    assert sender.report(0.499).state is LinkState.CONNECTED
    assert sender.report(0.5).state is LinkState.NO_ANSWER


def test_an_answer_must_be_of_the_kind_that_its_frame_asked_for():
    sender = Sender(2, hold=3)
    assert sender.poll(0) + sender.poll(0.1) == wire.host_hello(1) + wire.host_hello(2)
    sender.receive(wire.dsp_hello(1) + wire.ack(2), 0.15)
    assert sender.poll(0.15) == wire.gains(3, 0, 0)
    sender.receive(wire.dsp_hello(3, n_talkers=3), 0.15)
    assert sender.report(0.15).state is LinkState.CONNECTING


def test_gains_are_delivered_only_when_a_frame_that_held_them_is_acknowledged():
    sender = connected()
    for gain in -6, 0:
        sender.set_gains([gain, 0], 0)
        assert not sender.report(0).delivered
        sender.poll(0)
    for number, delivered in (3, False), (4, True):
        sender.receive(wire.ack(number), 0)
        assert sender.report(0).delivered == delivered


@pytest.mark.parametrize("gains", [[0, 0.001], [np.nan, 0], [np.inf, 0], [0], [0, 0, 0]], ids=str)
def test_bad_gains_are_refused_and_the_old_ones_stand(gains):
    sender = connected()
    sender.set_gains([-1, 0], 0)
    with pytest.raises(InputError, match="2 gains of 0 dB or less"):
        sender.set_gains(gains, 0)
    assert sender.poll(0) == wire.gains(3, -100, 0)


@pytest.mark.parametrize("n_talkers", [2, 3, 4])
def test_envelopes_are_delivered_and_malformed_ones_are_not(n_talkers):
    samples = np.random.default_rng(0).integers(0, 2**25, (8, n_talkers))
    good = wire.envelopes(2**32 - 1, *samples.flat)
    row = [1] * n_talkers
    bad = [[], row[1:], [*row, 1], row * 9, [-1, *row[1:]], [2**25, *row[1:]]]
    line = b"".join(wire.envelopes(0, *values) for values in bad) + good
    assert Sender(n_talkers, hold=3).receive(line, 0) == []
    (block,) = connected(n_talkers).receive(line, 0)
    assert block.counter == 2**32 - 1
    np.testing.assert_array_equal(block.samples, samples)


def test_frame_numbers_wrap_without_a_gap():
    sender, receiver = Sender(2, hold=3), Receiver(2)
    for step in range(2**16 + 50):
        sender.set_gains([-(step % 1000) / 100, 0], 0)
        exchange(sender, receiver, 0)
    assert sender.report(0).delivered
    assert receiver.update(0).target_db == (-5.85, 0)


@pytest.mark.parametrize("seed", range(4))
def test_both_ends_recover_from_noise_resets_and_restarts(seed):
    rng = random.Random(seed)
    sender, receiver, now = Sender(2, hold=3), Receiver(2), 2**32 / 1000 - 10
    for _ in range(20):
        fault = rng.choice(["noise", "reset", "restart"])
        receiver = Receiver(2) if fault == "reset" else receiver
        sender = Sender(2, hold=3) if fault == "restart" else sender
        allowed = {(0, 0), receiver.update(now).target_db}
        gains = (0, -rng.randrange(1200) / 100)
        sender.set_gains(gains, now)
        for noisy in [True] * rng.randrange(150) + [False] * 70:
            now += 0.01
            exchange(
                sender, receiver, now, lambda d, n=noisy: wire.damage(d, rng) if n and d else d
            )
            assert receiver.update(now).target_db in {*allowed, gains}
        assert receiver.update(now).target_db == gains
        assert sender.report(now).delivered


@pytest.mark.parametrize(("n_talkers", "hold"), [(1, 3), (5, 3), (2, 0), (2, -1), (2, np.inf)])
def test_a_bad_setting_is_refused(n_talkers, hold):
    with pytest.raises(InputError):
        Sender(n_talkers, hold)
