"""Each simulated sample holds the true time at which it was taken, so alignment can be read off."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from edgeaad.errors import InputError
from edgeaad.native.aligner import Aligner, Block
from edgeaad.native.binding import lib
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
    aligner: Aligner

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
    return Output(*map(np.concatenate, zip(*parts, strict=True)), aligner)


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


@pytest.mark.parametrize(("eeg_ppm", "audio_ppm"), [(-5000, 90), (1300, 0), (5000, -5000)])
def test_each_rate_is_found_and_the_envelopes_are_resampled_without_a_slip(eeg_ppm, audio_ppm):
    out = stream(Device(ppm=eeg_ppm), Device(ppm=audio_ppm), 100, poll=0.097)
    assert out.aligner.eeg_clock.ppm == pytest.approx(eeg_ppm, abs=30)
    assert out.aligner.audio_clock.ppm == pytest.approx(audio_ppm, abs=30)
    assert (out.mask[10:] == BOTH).all()
    assert out.error_ms() < 1000 / 32  # a sample at the decoders' rate
    assert out.error_ms(after=10) <= 3
    np.testing.assert_allclose(np.diff(out.audio_ms[10:]), SAMPLE_MS, atol=2)


@pytest.mark.parametrize("ppm", [-25_000, 25_000])
def test_the_worst_oscillator_is_followed_through_bursts(ppm):
    out = stream(Device(ppm=ppm, burst=0.5), Device(), 40, poll=0.007)
    assert out.aligner.eeg_clock.ppm == pytest.approx(ppm, abs=500)
    assert out.error_ms(after=10) < 7 + SAMPLE_MS + 2  # a poll and a sample


def test_late_arrivals_and_a_late_second_do_not_move_the_fit():
    rng = np.random.default_rng(0)
    board, audio, aligner = Device(ppm=1300), Device(), Aligner(FS, 2, 2)
    for now in np.arange(0, 40, 0.02):
        delay = rng.choice([0, 0.05, 0.2]) + 0.2 * (20 < now < 21.5)
        eeg = board.poll(now - delay)._replace(time=BOOT + now)
        for out in aligner.process(eeg, audio.poll(now), BOOT + now):
            assert now < 10 or np.abs(out.eeg - out.envelopes).max() <= 4
    assert aligner.eeg_clock.ppm == pytest.approx(1300, abs=100)


@pytest.mark.parametrize(("burst", "poll"), [(0.016, 0.002), (0.5, 0.02), (0, 0.4)])
def test_the_burst_length_is_the_devices_and_not_the_callers(burst, poll):
    aligner = stream(Device(burst=burst), Device(), 8, poll).aligner
    assert aligner.eeg_clock.burst == pytest.approx(burst, abs=0.025 if burst > 0.1 else 0.003)
    assert aligner.audio_clock.burst <= SAMPLE_MS / 1000


def test_one_silence_is_no_burst():
    assert stream(Device(silent=(6, 6.6)), None, 9).aligner.eeg_clock.burst == 0


def test_any_eeg_value_passes_unchanged_and_full_scale_envelopes_do_not_wrap():
    extremes = np.int32([[lib.EAAD_LOST_VALUE, 2**31 - 1], [2**31 - 1, -(2**31)]])
    board, audio, aligner = Device(ppm=5000), Device(), Aligner(FS, 2, 2)
    parts = []
    for now in np.arange(0, 10, 0.02):
        eeg, heard = board.poll(now), audio.poll(now)
        eeg = eeg._replace(samples=extremes[eeg.counters % 2])
        heard = heard._replace(samples=np.int32([[2**31 - 1, -(2**31)]] * len(heard.counters)))
        parts += aligner.process(eeg, heard if len(heard.counters) else None, BOOT + now)
    eeg, envelopes, mask = map(np.concatenate, zip(*parts, strict=True))
    np.testing.assert_array_equal(eeg, extremes[np.arange(len(eeg)) % 2])
    assert (mask[5:] == BOTH).all()
    assert (envelopes[5:] == [2**31 - 1, -(2**31)]).all()


def test_rows_beside_a_lost_envelope_sample_are_not_made_up():
    out = stream(Device(ppm=3000), Device(lost=[700, *range(900, 950)]), 10)
    missing = ~out.mask[5:] & AUDIO_VALID > 0
    assert missing.sum() == pytest.approx(53, abs=1)
    assert out.error_ms(after=5) <= 2


def test_a_loss_that_the_counter_hides_is_found_by_time():
    out = stream(Device(), Device(silent=(3, 3.4), counts_while_silent=False), 10)
    assert out.error_ms() > 300
    assert out.error_ms(after=6.5) <= SAMPLE_MS


@pytest.mark.parametrize("seed", range(10))
def test_sides_on_a_shared_clock_stay_exact_at_any_speed(seed):
    rng = np.random.default_rng(seed)
    aligner, now, first, n_valid = Aligner(FS, 2, 2, shared_clock=True), BOOT, 0, 0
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


def test_on_a_shared_clock_envelopes_that_trail_the_eeg_stay_exact():
    rng = np.random.default_rng(0)
    aligner, n_eeg, n_heard, parts = Aligner(FS, 2, 2, shared_clock=True), 0, 0, []

    def block(first, end, time):
        counters = np.arange(first, end)
        return Block(np.int32(np.column_stack([counters, counters])) * 1000, counters, time)

    for now in BOOT + np.arange(0, 8, 0.02):
        end, trail = n_eeg + rng.integers(10, 100), rng.integers(5)
        heard = block(n_heard, end - trail, now - trail / FS + rng.normal(0, 1e-4))
        parts += aligner.process(block(n_eeg, end, now), heard, now)
        n_eeg, n_heard = end, end - trail
    eeg, envelopes, _ = map(np.concatenate, zip(*parts, strict=True))
    assert len(eeg) == n_heard
    np.testing.assert_array_equal(eeg, envelopes)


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
