import random
import struct

import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.link import Receiver
from support import link_codec as wire

NEUTRAL = (0.0, 0.0)


def greeted(now=0.0, n_talkers=2, **limits):
    receiver = Receiver(n_talkers, **limits)
    receiver.receive(wire.host_hello(0, n_talkers), now)
    return receiver


@pytest.mark.parametrize("n_talkers", [2, 3, 4])
def test_gains_are_acknowledged_and_clamped_to_the_limit_that_the_hello_states(n_talkers):
    receiver = Receiver(n_talkers, limit_db=9, slew_db_per_s=700, envelope_fs=62.5)
    hello = wire.dsp_hello(7, n_talkers, limit=900, slew=70_000, envelope_rate=62_500)
    assert receiver.receive(wire.host_hello(7, n_talkers), 0) == hello
    assert receiver.receive(wire.gains(8, *[-32768, -1, -901, 0][:n_talkers]), 0) == wire.ack(8)
    assert receiver.update(0.1).applied_db == (-9, -0.01, -9, 0)[:n_talkers]


@pytest.mark.parametrize(
    "refused",
    [
        wire.gains(2, -100, 1),
        wire.gains(2, -100, 32767),
        wire.gains(2, -100),
        wire.gains(2, -100, -100, -100),
        wire.gains(1, -100, -100),
        wire.gains(1 + 2**15, -100, -100),
        wire.frame(b"\x01\x02\x00"),
        wire.frame(b"\x03\x02\x00\x00\x00\x00\x00"),
        wire.frame(b""),
        wire.ack(2) + wire.dsp_hello(2),
    ],
    ids=[
        "louder",
        "loudest",
        "short",
        "long",
        "replayed",
        "older",
        "cut-hello",
        "unknown",
        "empty",
        "echo",
    ],
)
def test_a_refused_frame_changes_nothing_and_does_not_keep_the_session_alive(refused):
    receiver = greeted()
    receiver.receive(wire.gains(1, 0, -300), 0)
    assert receiver.receive(refused, 0.4) == b""
    assert receiver.update(0.499).target_db == (0, -3)
    assert receiver.update(0.5).target_db == NEUTRAL


@pytest.mark.parametrize(
    "hello",
    [wire.host_hello(5, 3), wire.host_hello(5, version=2), wire.frame(b"\x01\x05\x00\x02longer")],
    ids=["talkers", "version", "version-with-other-fields"],
)
def test_a_host_that_does_not_match_is_answered_but_not_obeyed(hello):
    receiver = greeted()
    assert receiver.receive(hello + wire.gains(6, -100, 0), 0) == wire.dsp_hello(5)
    assert receiver.update(0.1).target_db == NEUTRAL


def test_gains_need_a_session_so_those_queued_during_a_stall_are_ignored():
    assert Receiver(2).receive(wire.gains(1, -100, 0), 0) == b""
    stalled = greeted()
    assert stalled.receive(wire.gains(1, -100, 0), 0.5) == b""
    assert stalled.update(0.6).applied_db == NEUTRAL


def test_a_restarted_host_begins_from_neutral_with_numbers_of_its_own():
    receiver = greeted()
    receiver.receive(wire.gains(20_000, -600, 0), 0)
    receiver.receive(wire.gains(20_001, -600, 0)[:7] + wire.host_hello(1), 0.2)
    assert receiver.update(0.2)[:2] == (NEUTRAL, (-1.2, 0))
    assert receiver.receive(wire.gains(2, 0, -600), 0.2) == wire.ack(2)


@pytest.mark.parametrize("step_ms", [1, 7, 900])
@pytest.mark.parametrize("start_ms", [0, 2**31 - 300, 2**32 - 300], ids=["zero", "half", "wrap"])
def test_the_ramp_and_the_return_to_neutral_are_exact_however_often_they_are_read(
    start_ms, step_ms
):
    receiver = greeted(start_ms / 1000)
    receiver.receive(wire.gains(1, -1200, -150), start_ms / 1000)
    times_ms = np.arange(0, 1900, step_ms)
    applied = [receiver.update((start_ms + t) / 1000).applied_db for t in times_ms]
    deep = np.interp(times_ms, [0, 500, 1000], [0, -3, 0])
    shallow = np.interp(times_ms, [0, 250, 500, 750], [0, -1.5, -1.5, 0])
    np.testing.assert_allclose(applied, np.column_stack([deep, shallow]), rtol=0, atol=0.0099)


def test_a_clock_that_steps_back_makes_no_jump():
    receiver = greeted(10)
    receiver.receive(wire.gains(1, -1200, 0), 10)
    assert [receiver.update(t).applied_db[0] for t in (10.3, 5, 5.1)] == [-1.8, -1.8, -2.4]


def test_every_linear_gain_is_the_nearest_q15():
    receiver = greeted(limit_db=60, slew_db_per_s=10)
    linear = []
    for ms in range(6001):
        receiver.receive(wire.gains(ms + 1, -6000, 0), ms / 1000)
        linear.append(receiver.update(ms / 1000).linear)
    expected = 10 ** (np.outer(np.arange(6001), [-1, 0]) / 2000)
    np.testing.assert_allclose(linear, expected, rtol=0, atol=0.501 / 2**15)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_cut_and_shifted_frames_never_yield_a_gain_that_was_not_sent(seed):
    rng = random.Random(seed)
    receiver, line, answers = greeted(), b"", b""
    sent, before = {}, NEUTRAL
    for number in range(1, 2500):
        now, millibels = number / 500, (-rng.randrange(1201), -rng.randrange(1201))
        sent[number] = tuple(mb / 100 for mb in millibels)
        arrived = wire.damage(wire.gains(number, *millibels), rng)
        line += arrived
        answers += receiver.receive(arrived, now)
        gains = receiver.update(now)
        assert gains.target_db == (sent[wire.number_of(answers[-10:])] if answers else NEUTRAL)
        assert np.abs(np.subtract(gains.applied_db, before)).max() <= 0.0201
        before = gains.applied_db
    intact = [struct.unpack("<BH2h", body)[1] for body in wire.bodies(line)]
    assert 500 < len(intact) < 1500
    assert answers == b"".join(map(wire.ack, intact))


def test_envelopes_are_saturated_split_and_sent_only_in_a_session():
    samples = np.arange(36, dtype=np.int32).reshape(9, 4) * 65_537
    samples[8] = -1, 2**25 - 1, 2**25, 2**31 - 1
    assert Receiver(4).send_envelopes(0, samples) == b""
    full = wire.envelopes(2**32 - 3, *samples[:8].flat)
    rest = wire.envelopes(5, 0, *[2**25 - 1] * 3)
    assert greeted(n_talkers=4).send_envelopes(2**32 - 3, samples) == full + rest


@pytest.mark.parametrize(
    "setting",
    [
        {"n_talkers": 1},
        {"n_talkers": 5},
        {"n_talkers": 258},
        {"limit_db": -1},
        {"limit_db": 60.01},
        {"slew_db_per_s": 0},
        {"slew_db_per_s": float("nan")},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(InputError):
        Receiver(**{"n_talkers": 2} | setting)
