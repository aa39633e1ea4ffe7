"""A Cyton+Daisy's bytes through the decoder, the counter and the aligner, in simulated time."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from edgeaad import Engine
from edgeaad.native.aligner import Aligner, Block
from edgeaad.native.quantize import AUDIO_VALID, EEG_VALID, EnvelopeQuantizer, quantize_eeg
from edgeaad.simulation.cyton import Radio
from edgeaad.sources.counter import SampleCounter
from edgeaad.sources.cyton import DAISY, PacketDecoder
from edgeaad.sources.lumps import LumpWarning
from support.listeners import easy_model, easy_trial

FS = 125
POLL = 0.02


def numbered(seconds):
    """EEG in which each sample is its own index, in µV."""
    return np.repeat(np.arange(seconds * FS, dtype=float)[:, None], 16, axis=1)


def read(eeg, radio, link=lambda now: now):
    """Each poll's time and block. By `now`, `link` has passed what was sent by `link(now)`."""
    decoder, counter, n_sent = PacketDecoder(DAISY), SampleCounter(step=2), 0
    for now in np.arange(0, len(eeg) / FS, POLL):
        due = radio.samples_due(link(now), FS)
        received, n_sent = radio.transmit(eeg[n_sent:due], n_sent), due
        yield now, counter.count(*decoder.decode(received), now) if received else None


def counted_and_true(polls):
    blocks = [block for _, block in polls if block]
    return (
        np.concatenate([block.counters for block in blocks]),
        np.concatenate([np.rint(block.samples[:, 0]) for block in blocks]),
    )


def align_with_file(polls, envelopes):
    """The file is read as far as the EEG's count."""
    aligner, lumps, n_read, parts = Aligner(FS, 16, 2, shared_clock=True), LumpWarning(), 0, []
    for now, block in polls:
        eeg = heard = None
        if block:
            eeg = block._replace(samples=quantize_eeg(block.samples, 16)[0])
            counters = np.arange(n_read, block.counters[-1] + 1)
            heard, n_read = Block(envelopes[counters], counters, block.time), counters[-1] + 1
        parts += aligner.process(eeg, heard, now)
        lumps.watch(aligner.eeg_clock)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@pytest.mark.parametrize(("ppm", "lump"), [(0, 0), (-5000, 0.5), (5000, 0.5)])
@pytest.mark.parametrize("n_lost", [1, 2, 64, 126, 127, 128, 129, 130, 256, 700])
def test_a_loss_is_sized_exactly_and_a_file_stays_aligned(n_lost, ppm, lump):
    eeg = numbered(5 + n_lost // FS)
    eeg[200 : 200 + n_lost] = np.nan
    polls = list(read(eeg, Radio(ppm=ppm, lump=lump)))
    counted, true = counted_and_true(polls)
    np.testing.assert_array_equal(counted, true)
    assert n_lost <= counted[-1] + 1 - len(counted) <= n_lost + 2

    counts, envelopes, mask = align_with_file(polls, np.int32(numbered(12)[:, :2]))
    (rows,) = np.nonzero(mask & EEG_VALID)
    assert rows[-1] == counted[-1] > 200 + n_lost
    assert (mask[rows] & AUDIO_VALID).all()
    np.testing.assert_array_equal(envelopes[rows, 0], rows)
    np.testing.assert_allclose(counts[rows], quantize_eeg(eeg[rows], 16)[0], atol=1)


@pytest.mark.parametrize("half", [slice(0, 8), slice(8, 16)], ids=["even-left", "odd-left"])
def test_a_lone_packet_is_the_loss_of_one_sample(half):
    eeg = numbered(2)
    eeg[127, half] = np.nan
    counted, true = counted_and_true(read(eeg, Radio()))
    np.testing.assert_array_equal(counted, true)
    assert np.setdiff1d(np.arange(counted[-1]), counted).tolist() == [127]


@pytest.mark.parametrize("drain", [1.4, 10, 1000])
@pytest.mark.parametrize("delay", [0.7, 1.024, 2.048])
def test_a_backlog_is_not_taken_for_a_loss(delay, drain):
    def link(now):
        return min(now, 1 + drain * max(now - 1 - delay, 0))

    counted, true = counted_and_true(read(numbered(9), Radio(), link))
    np.testing.assert_array_equal(counted, np.arange(len(counted)))
    np.testing.assert_array_equal(counted, true)
    assert len(counted) > 8.9 * FS


def test_a_loss_followed_by_a_backlog_is_sized_once_that_has_drained():
    def link(now):
        return min(now, 2.024 + 3 * max(now - 3.048, 0))

    eeg = numbered(6)
    eeg[125:253] = np.nan
    counted, true = counted_and_true(read(eeg, Radio(), link))
    np.testing.assert_array_equal(counted, true)
    assert counted[-1] > 5.9 * FS


@pytest.mark.parametrize("seed", range(8))
def test_outages_are_sized_exactly_among_random_losses(seed):
    rng = np.random.default_rng(seed)
    eeg = numbered(24)
    for start in (300, 1200, 2100):
        eeg[start : start + rng.integers(1, 600)] = np.nan
    radio = Radio(ppm=rng.uniform(-5000, 5000), lump=rng.uniform(0, 0.5), loss=0.05, seed=seed)
    counted, true = counted_and_true(read(eeg, radio))
    np.testing.assert_array_equal(counted, true)
    assert counted[-1] > 2700


def test_lumps_change_no_decision_and_long_ones_get_one_warning(caplog):
    trial = easy_trial(20)
    eeg = np.pad(trial.eeg, [(0, 0), (0, 10)])
    envelopes = EnvelopeQuantizer(2).process(trial.envelopes, np.zeros(len(eeg), np.uint8))
    decisions, n_warnings = [], []
    for lump in (0.008, 0.016, 0.5):
        caplog.clear()
        counts, heard, mask = align_with_file(read(eeg, Radio(lump=lump)), envelopes)
        assert (mask == EEG_VALID | AUDIO_VALID).all()
        engine = Engine(easy_model(), FS)
        decisions.append(engine.process_counts(counts[:, :6], heard, mask)[:19])
        n_warnings.append(caplog.text.count("latency timer"))
    assert decisions[0] == decisions[1] == decisions[2]
    assert decisions[0][18].scores
    assert n_warnings == [0, 0, 1]


@pytest.fixture(scope="module")
def tool():
    return runpy.run_path(str(Path(__file__).parents[2] / "tools" / "timing.py"))


@pytest.mark.parametrize("ppm", [-5000, 1300, 5000])
def test_a_rough_link_stays_aligned_and_bounded(tool, ppm):
    result = tool["alignment"](ppm, {"lump": 0.5, "loss": 0.01}, seconds=120)
    assert result["worst_error_ms"] < 1000 / 32  # a sample at the decoders' rate
    assert result["median_error_ms"] < 8
    assert result["longest_wait_ms"] < 600
    assert result["valid_share"] == pytest.approx(0.98, abs=0.01)
    assert result["fitted_ppm"] == pytest.approx(ppm, abs=200)


@pytest.mark.parametrize("ppm", [-5000, 5000])
def test_a_rough_link_keeps_the_evidence(tool, ppm):
    trial = easy_trial(64)
    counts, mask = quantize_eeg(trial.eeg, 6)
    envelopes = EnvelopeQuantizer(2).process(trial.envelopes, mask)
    eeg = np.pad(tool["sampled_at"](trial.eeg, ppm), [(0, 0), (0, 10)])
    radio = Radio(ppm=ppm, lump=0.5, loss=0.01)
    aligned, *rest, _ = tool["run_bench"](Aligner(FS, 16, 2), eeg, radio, envelopes, FS, 64, 0)
    clean, rough = (
        Engine(easy_model(), FS, hop=10).track([stream]).scores[:, 0]
        for stream in [(counts, envelopes, mask), (aligned[:, :6], *rest)]
    )
    assert clean.min() > 0.2
    assert (rough > 0.85 * clean).all()
