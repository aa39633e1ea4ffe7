from pathlib import Path

import numpy as np
import pytest

import resampler_table
from edgeaad.errors import InputError
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Isa
from edgeaad.native.engine import SETTLED, Conditioner
from edgeaad.native.model import FrontEnd
from edgeaad.native.quantize import AUDIO_VALID, EEG_VALID, quantize_eeg
from support import float_engine

SPEECH = FrontEnd(32, 2, ((1, 9),))
BETA = FrontEnd(64, 4, ((12, 30),))
BANK = FrontEnd(64, 4, ((1, 4), (12, 30), (26, 30)))
RAIL = 187_500


def condition(eeg, fs, front_end=SPEECH):
    counts, mask = quantize_eeg(eeg, eeg.shape[1])
    rows, mask = Conditioner(front_end, fs, eeg.shape[1], 0).process(counts, None, mask)
    return rows[:, 0].astype(float), mask


def tone(hz, fs, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * fs)) / fs + 1)


def amplitude(x, hz, rate):
    return 2 * abs(np.mean(x * np.exp(-2j * np.pi * hz * np.arange(len(x)) / rate)))


@pytest.mark.parametrize("fs", [64, 125, 250.33, 1000, 2048])
def test_eeg_with_offsets_and_drift_matches_the_float_model(fs):
    rng = np.random.default_rng(0)
    n = round(20 * fs)
    eeg = (
        rng.normal(0, fs**0.5, (n, 5))
        + rng.uniform(-9e4, 9e4, 5)
        + np.linspace(0, 3000, n)[:, None]
    )
    envelopes = rng.integers(0, 2**20, (n, 2), np.int32)
    counts, mask = quantize_eeg(eeg, 5)
    rows, _ = Conditioner(SPEECH, fs, 5, 2).process(counts, envelopes, mask | AUDIO_VALID)
    expected = np.hstack(float_engine.condition(Recording(eeg, fs, list("abcde"), envelopes)))
    assert rows.shape == (len(expected), 1, 7)
    assert 100 < rows[:, 0, :5].std() < 160
    assert np.abs(rows[:, 0] - expected).max() < 3


def test_a_fourth_order_band_matches_scipy():
    eeg = np.random.default_rng(1).normal(0, 20, (5000, 3))
    expected = float_engine.band_pass(float_engine.resample(eeg, 250, 64), (12, 30), 4, 64)
    assert np.abs(condition(eeg, 250, BETA)[0] - float_engine.level(expected, True)).max() < 2


@pytest.mark.parametrize(("front_end", "probe_hz"), [(SPEECH, 3), (BETA, 18)])
@pytest.mark.parametrize(
    ("fs", "mains_hz"),
    [(fs, hz) for fs in (125, 250, 2048) for hz in (49.7, 50, 50.3, 59.7, 60, 60.3, 100, 120)]
    + [(64, 50), (64, 60)],
)
def test_mains_and_its_aliases_fall_by_60_db(front_end, probe_hz, fs, mains_hz):
    """The hum is 1000 times a tone in the band. It comes out no larger, at whatever frequency."""
    eeg = 10 * tone(probe_hz, fs, 30) + 10_000 * tone(mains_hz, fs, 30)
    out = condition(eeg[:, None], fs, front_end)[0][-10 * front_end.rate :, 0]
    probe = amplitude(out, probe_hz, front_end.rate)
    assert probe > 10
    assert out.var() - probe**2 / 2 < probe**2 / 2


@pytest.mark.parametrize("hz", [4, 10])
@pytest.mark.parametrize("fs", [125, 128, 200, 239, 240, 250.33, 256, 500, 960, 1000, 2048])
def test_the_resampler_stops_what_would_alias_by_70_db(fs, hz):
    """Each channel has one tone that would land at `hz`, 1000 times the size of the last's."""
    folds = (32 * np.arange(1, 33)[:, None] + [-hz, hz]).ravel()
    loud = [1e4 * tone(fold, fs, 8) for fold in folds[folds < fs / 2]]
    eeg = np.column_stack([*loud, 10 * tone(hz, fs, 8)])
    rows = condition(eeg, fs, FrontEnd(32, 2, ((1, 15),)))[0][-128:]
    *aliases, probe = (amplitude(column, hz, 32) for column in rows.T)
    assert probe > 100
    assert max(aliases) < probe * 10 ** (-10 / 20)


@pytest.mark.parametrize("fs", [240, 500, 1920])
def test_halving_takes_little_off_the_pass_band(fs):
    eeg = 20 * np.column_stack([tone(3, fs, 8), tone(10.5, fs, 8)])
    rows = condition(eeg, fs, FrontEnd(32, 4, ((1, 15),)))[0][-128:]
    assert 10 ** (-0.7 / 20) < amplitude(rows[:, 1], 10.5, 32) / amplitude(rows[:, 0], 3, 32) < 1.01


def test_no_notch_is_cut_where_there_is_no_hum():
    noise = np.random.default_rng(2).normal(0, 20, (125 * 120, 8))
    power = np.mean(np.abs(np.fft.rfft(condition(noise, 125)[0], axis=0)) ** 2, axis=1)
    near = lambda hz: power[round(hz * 120) - 12 : round(hz * 120) + 12].mean()  # noqa: E731
    assert near(5) > 0.7 * near(3.5)


@pytest.mark.parametrize("hz", [4, 9, 31])
def test_rail_to_rail_input_never_wraps(hz):
    square = (RAIL * np.sign(tone(hz, 250, 10)) + tone(7, 250, 10))[:, None]  # never quite flat
    expected = float_engine.band_pass(float_engine.resample(square, 250, 32), (1, 9), 2, 32)
    assert np.abs(condition(square, 250)[0] - float_engine.level(expected, True)).max() < 8


def test_input_past_the_range_saturates():
    square = np.sign(tone(3, 250, 10))[:, None]
    assert np.corrcoef(*(condition(size * square, 250)[0].T for size in (1e3, 1e30)))[0, 1] > 0.99


@pytest.mark.parametrize(
    ("front_end", "n_channels", "fs"),
    [(SPEECH, 1, 125), (BANK, 23, 125), (SPEECH, 128, 125), (SPEECH, 9, 250), (BANK, 7, 999)],
)
def test_output_is_identical_across_splits_and_isas(isa, front_end, n_channels, fs):
    rng = np.random.default_rng(3)
    eeg = rng.integers(-(2**31), 2**31, (900, n_channels), np.int32) >> np.repeat([18, 0, 12], 300)[
        :, None
    ].astype(np.int32)
    envelopes = rng.integers(0, 2**25, (900, 2), np.int32)
    mask = rng.choice(np.uint8([3] * 20 + [0, 1, 2]), 900)
    mask[400:430] = 0
    whole = Conditioner(front_end, fs, n_channels, 2, Isa.PORTABLE).process(eeg, envelopes, mask)
    conditioner = Conditioner(front_end, fs, n_channels, 2, isa)
    parts = np.split(np.arange(900), np.sort(rng.integers(0, 900, 40)))
    blocks = [conditioner.process(eeg[part], envelopes[part], mask[part]) for part in parts]
    for expected, pieces in zip(whole, zip(*blocks, strict=True), strict=True):
        np.testing.assert_array_equal(np.concatenate(pieces), expected)


def test_a_short_loss_is_bridged_and_a_gap_restarts_without_a_step():
    eeg = np.random.default_rng(4).normal(0, 20, (125 * 12, 4))
    eeg[250:254] = np.nan
    eeg[625:750] = np.nan
    eeg[750:] += 50_000
    rows, mask = condition(eeg, 125)
    usable = mask == EEG_VALID | SETTLED
    assert usable[12:160].all()
    assert not usable[163:202].any()
    assert usable[205:].all()
    assert not rows[~usable].any()
    assert np.abs(rows).max() < 700


@pytest.mark.parametrize("fs", [125, 500])
@pytest.mark.parametrize("mains_hz", [50, 60])
def test_bridging_makes_no_spike_of_hum(mains_hz, fs):
    rng = np.random.default_rng(6)
    eeg = np.cumsum(rng.normal(0, 3, (fs * 20, 4)), axis=0) + 2000 * tone(mains_hz, fs, 20)[:, None]
    holed = eeg.copy()
    holed[fs - 25 :: 37] = np.nan
    assert np.corrcoef(*(condition(x, fs)[0][64:].ravel() for x in (eeg, holed)))[0, 1] > 0.99


def test_the_level_survives_a_burst():
    eeg = np.random.default_rng(5).normal(0, 20, (125 * 60, 8))
    eeg[125 * 40 : 125 * 41] *= 1000
    rows, _ = condition(eeg, 125)
    assert rows[32 * 40 : 32 * 42].std() < 4 * 128
    assert rows[32 * 45 : 32 * 50].std() > 0.7 * 128


@pytest.mark.parametrize("band", [(9, 1), (0, 9), (1, 16)])
def test_an_impossible_band_is_refused(band):
    with pytest.raises(InputError, match="band must"):
        Conditioner(FrontEnd(32, 2, (band,)), 125, 4, 0)


def test_the_resampler_table_is_what_its_tool_makes():
    header = Path(__file__).parents[2] / "csrc" / "src" / "resampler_table.h"
    table = np.array(header.read_text().split("= {")[1].split("}")[0].split(","), float)
    np.testing.assert_allclose(table, 2**15 * resampler_table.response(), rtol=0, atol=0.51)


@pytest.mark.parametrize("odd", [0, 2.0**19, -(2.0**19), np.nan, np.inf])
def test_single_precision_gives_the_counts_of_double(odd):
    halves = np.float32([0.5, -0.5, 1.5, 2**22 + 0.5, 2**23 + 1, 2**25 - 2]) / 64
    spread = np.random.default_rng(0).normal(size=2000) * np.geomspace(1e-3, 1e5, 2000)
    eeg = np.float32([*halves, *np.nextafter(halves, 0), *spread, odd])[:, np.newaxis]
    np.testing.assert_equal(quantize_eeg(eeg, 1), quantize_eeg(eeg.astype(float), 1))


def test_conditioners_that_share_their_resampling_give_what_each_does_alone():
    eeg = np.random.default_rng(0).normal(0, 20, (2000, 5))
    eeg[700:760] = np.nan
    counts, mask = quantize_eeg(eeg, 5)
    front_ends = SPEECH, FrontEnd(SPEECH.rate, 4, ((2, 6), (4, 12)))
    first, other = (Conditioner(each, 125, 5, 0) for each in front_ends)
    together = first.process_with([other], counts, None, mask)
    for front_end, found in zip(front_ends, together, strict=True):
        np.testing.assert_equal(
            found, Conditioner(front_end, 125, 5, 0).process(counts, None, mask)
        )
    with pytest.raises(InputError, match="cannot share"):
        first.process_with([Conditioner(BETA, 125, 5, 0)], counts, None, mask)


def test_an_electrode_that_swings_from_rail_to_rail_is_noisy_in_the_widest_bank():
    eeg = np.random.default_rng(7).normal(0, 20, (250 * 12, 8))
    eeg[250 * 5 :, 3] = 5e5 * np.sign(tone(9, 250, 7))
    counts, mask = quantize_eeg(eeg, 8)
    conditioner = Conditioner(FrontEnd(64, 2, ((1, 30),) * 16), 250, 8, 0)
    conditioner.process(counts, None, mask)
    assert conditioner.health == ["good"] * 3 + ["noisy"] + ["good"] * 4
