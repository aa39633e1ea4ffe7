"""Each simulated sample holds the true time at which it was taken, so alignment can be read off."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.aligner import Aligner, Block
from edgeaad.native.quantize import AUDIO_VALID, BOARD_LOST, EEG_VALID

FS = 125.0
BOTH = EEG_VALID | AUDIO_VALID
SAMPLE_MS = 1000 / FS
BOOT = 86_400.0


@dataclass
class Device:
    start: float = 0.0
    ppm: float = 0.0
    burst: float = 0.0
    first_counter: int = 0
    lost: list = field(default_factory=list)
    silent: tuple = (0.0, 0.0)
    counts_while_silent: bool = True
    sent: int = 0

    def poll(self, now):
        rate = FS * (1 + self.ppm * 1e-6)
        flushed = now // self.burst * self.burst if self.burst else now
        index = np.arange(self.sent, max(self.sent, int((flushed - self.start) * rate)))
        self.sent += len(index)
        taken = self.start + (index + 1) / rate
        silent = (taken > self.silent[0]) & (taken <= self.silent[1])
        if not self.counts_while_silent:
            self.first_counter -= silent.sum()
        kept = ~silent & ~np.isin(index, self.lost) if self.lost else ~silent
        milliseconds = np.int32(np.round(taken[kept] * 1000))
        rows = np.column_stack([milliseconds, -milliseconds])
        return Block(rows, index[kept] + self.first_counter, BOOT + now)


@dataclass
class Output:
    eeg_ms: np.ndarray
    audio_ms: np.ndarray
    mask: np.ndarray
    pulled_at: np.ndarray

    def error_ms(self, after=0.0):
        scored = (self.mask == BOTH) & (self.pulled_at >= after)
        return np.abs(self.eeg_ms - self.audio_ms)[scored].max()


def stream(board, audio, seconds, poll=0.02):
    aligner = Aligner(FS, 2, 2 if audio else 0)
    parts = []
    for now in np.arange(0, seconds, poll):
        for eeg, envelopes, mask in aligner.process(
            board.poll(now), audio and audio.poll(now), BOOT + now
        ):
            heard = np.zeros(len(mask)) if envelopes is None else envelopes[:, 0]
            parts.append((eeg[:, 0], heard, mask, np.full(len(mask), now)))
    return Output(*map(np.concatenate, zip(*parts, strict=True)))


@pytest.mark.parametrize("audio_start", [-3.0, 0.0, 0.303, 5.0])
def test_the_output_starts_with_the_eeg_and_the_audio_is_placed_by_time(audio_start):
    out = stream(Device(0.1, first_counter=77), Device(audio_start, first_counter=2**32 - 99), 8)
    np.testing.assert_allclose(out.eeg_ms, 100 + SAMPLE_MS * np.arange(1, len(out.mask) + 1))
    assert out.error_ms() <= SAMPLE_MS
    heard = out.mask == BOTH
    assert heard[out.eeg_ms > 1000 * max(audio_start, 0.1) + 30].all()
    assert not heard[out.eeg_ms < 1000 * audio_start].any()


def test_counter_gaps_become_invalid_zeros_in_their_own_places():
    eeg_lost, audio_lost = [40, 90, 91, *range(300, 360)], [91, 500]
    out = stream(Device(lost=eeg_lost), Device(lost=audio_lost), 6)
    assert np.flatnonzero(~out.mask & EEG_VALID).tolist() == eeg_lost
    assert np.flatnonzero(~out.mask & AUDIO_VALID).tolist() == audio_lost
    assert not out.eeg_ms[eeg_lost].any()
    assert not (out.mask & BOARD_LOST).any()
    assert out.error_ms() <= 1


@pytest.mark.parametrize(("eeg_burst", "audio_burst"), [(0.016, 0), (0.5, 0), (0, 0.5), (0.5, 0.3)])
def test_bursts_lose_nothing(eeg_burst, audio_burst):
    out = stream(Device(burst=eeg_burst), Device(burst=audio_burst), 20, poll=0.004)
    assert (out.mask & EEG_VALID).all()
    assert (out.mask[int(0.6 * FS) :] == BOTH).all()
    assert len(out.mask) >= 19.4 * FS
    assert out.error_ms() <= SAMPLE_MS


@pytest.mark.parametrize("with_audio", [True, False])
@pytest.mark.parametrize("counts_while_silent", [True, False])
def test_a_stalled_board_is_reported_in_time_and_taken_back(with_audio, counts_while_silent):
    board = Device(silent=(2, 7), counts_while_silent=counts_while_silent)
    out = stream(board, Device() if with_audio else None, 10)
    lost = np.flatnonzero(out.mask & BOARD_LOST)
    assert 2.5 < out.pulled_at[lost[0]] < 2.8
    assert lost[0] == 2 * FS
    assert len(lost) == pytest.approx(5 * FS, abs=3)
    assert (out.mask[lost] == BOARD_LOST | AUDIO_VALID * with_audio).all()
    back = np.arange(7.05 * FS, len(out.mask), dtype=int)
    np.testing.assert_allclose(out.eeg_ms[back], (back + 1) * SAMPLE_MS, atol=SAMPLE_MS)


def test_stalled_audio_holds_the_eeg_up_only_briefly_and_is_taken_back():
    out = stream(Device(), Device(silent=(2, 5), counts_while_silent=False), 8)
    assert (out.mask & EEG_VALID).all()
    assert (out.pulled_at - out.eeg_ms / 1000).max() < 0.8
    assert (out.mask[int(2.1 * FS) : int(4.9 * FS)] == EEG_VALID).all()
    assert (out.mask[int(5.1 * FS) :] == BOTH).all()
    assert out.error_ms() <= SAMPLE_MS


def test_with_both_sides_silent_the_output_follows_the_callers_clock():
    out = stream(Device(silent=(1, 6)), Device(silent=(2, 4)), 8)
    assert (out.mask[int(2.1 * FS) : int(3.9 * FS)] == BOARD_LOST).all()
    assert len(out.mask) == pytest.approx(8 * FS, abs=4)
    assert (out.mask[int(6.1 * FS) :] == BOTH).all()
    assert out.error_ms() <= SAMPLE_MS


def test_a_board_that_never_starts_is_lost():
    out = stream(Device(start=99), Device(), 3)
    assert (out.mask & BOARD_LOST).all()
    assert len(out.mask) == pytest.approx(3 * FS, abs=4)


@pytest.mark.parametrize("ppm", [-5000, 1300, 5000])
def test_drift_does_not_walk_the_streams_apart(ppm):
    out = stream(Device(ppm=ppm), Device(), 600, poll=0.097)  # unchecked, 3 s apart by the end
    assert (out.mask[10:] == BOTH).all()
    assert out.error_ms() < 1000 / 32  # a sample at the decoders' rate


def test_a_loss_that_the_counter_hides_is_found_by_time():
    out = stream(Device(), Device(silent=(3, 3.4), counts_while_silent=False), 10)
    assert out.error_ms() > 300
    assert out.error_ms(after=6.5) <= SAMPLE_MS


@pytest.mark.parametrize("seed", range(10))
def test_sides_with_the_same_counters_and_times_stay_exact_at_any_speed(seed):
    rng = np.random.default_rng(seed)
    aligner, now, first, n_valid = Aligner(FS, 2, 2), BOOT, 0, 0
    for _ in range(100):
        now += rng.choice([0.001, 0.02, 0.5, 3.0])
        size = rng.choice([0, 1, 7, 300, 2000])
        counters = first + np.flatnonzero(rng.random(size) < 0.95)
        first = counters[-1] + 1 if len(counters) else first
        block = Block(np.int32(np.column_stack([counters, counters])), counters, now)
        for eeg, envelopes, mask in aligner.process(block, block, now):
            np.testing.assert_array_equal(eeg, envelopes)
            n_valid += np.sum(mask == BOTH)
    assert n_valid > first / 2


def test_a_block_longer_than_the_ring_with_a_gap_longer_than_the_ring_comes_out_whole():
    counters = np.r_[0:1000, 1700:3000]
    block = Block(np.int32(counters[:, None]), counters, BOOT)
    out = np.concatenate([part.eeg[:, 0] for part in Aligner(FS, 1, 0).process(block, None, BOOT)])
    np.testing.assert_array_equal(out, np.r_[0:1000, np.zeros(700), 1700:3000])


def test_a_counter_that_restarts_makes_no_gap():
    block = Block(np.ones((6, 1), np.int32), np.array([500, 501, 0, 1, 10**9, 10**9]), BOOT)
    (out,) = Aligner(FS, 1, 0).process(block, None, BOOT)
    assert out.mask.tolist() == [EEG_VALID] * 6


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_counters_and_times_samples_keep_their_order(seed):
    rng = np.random.default_rng(seed)
    aligner, now, sent, seen = Aligner(FS, 1, 2), BOOT, 0, [[0]]

    def block(first, n_columns):
        n = rng.choice([0, 1, 30, 600])
        counters = rng.choice([first, rng.integers(2**32)]) + np.cumsum(rng.integers(0, 3, n))
        rows = np.repeat(np.arange(first + 1, first + n + 1, dtype=np.int32), n_columns)
        return Block(rows.reshape(n, n_columns), counters, now + rng.normal(0, 0.5))

    for _ in range(100):
        now += rng.exponential(0.3)
        eeg = block(sent, 1)
        sent += len(eeg.counters)
        for out in aligner.process(eeg, block(sent, 2), now):
            assert not ((out.mask & EEG_VALID > 0) & (out.mask & BOARD_LOST > 0)).any()
            seen.append(out.eeg[out.mask & EEG_VALID > 0, 0])
    assert (np.diff(np.concatenate(seen)) > 0).all()


def test_state_is_small():
    assert Aligner(FS, 16, 4).state_bytes < 24 * 1024


@pytest.mark.parametrize(
    ("settings", "cause"),
    [((63, 8, 2), "64 to 2048 Hz"), ((FS, 129, 2), "1 to 128"), ((FS, 8, 1), "2 to 4 talkers")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Aligner(*settings)


def test_a_block_needs_a_counter_for_each_sample():
    block = Block(np.zeros((3, 1), np.int32), np.arange(2), BOOT)
    with pytest.raises(InputError, match="one counter a sample"):
        list(Aligner(FS, 1, 0).process(block, None, BOOT))
