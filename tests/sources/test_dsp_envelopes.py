import json

import numpy as np
import pytest

from edgeaad import StimulusReconstruction
from edgeaad.checks.link import check_dsp
from edgeaad.commands import main
from edgeaad.errors import InputError
from edgeaad.native.link import DspHello, EnvelopeFrame
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import EnvelopeTap, VirtualDsp
from edgeaad.sources.audio import EegClock, RecordedAudio
from edgeaad.sources.dsp_envelopes import DspEnvelopes
from support.streaming import AUDIO_FS, plain_listener

SAMPLES = np.random.default_rng(0).integers(0, 2**25, (400, 2), np.int32)


class Link:
    n_talkers, hello = 2, None

    def __init__(self):
        self.frames = []

    def take_envelopes(self):
        frames, self.frames = self.frames, []
        return frames


def received(spans, fs, origin=0):
    """The blocks for frames that each hold one span of SAMPLES, and arrive as it is complete."""
    source = DspEnvelopes(link := Link(), fs)
    blocks = []
    for start, stop in spans:
        link.frames = [EnvelopeFrame(origin + start, SAMPLES[start:stop], 125.0, stop / 125)]
        blocks.append(source.read(EegClock(0, 0)))
    return [block for block in blocks if block]


@pytest.mark.parametrize("fs", [64, 125, 200, 250, 2048])
@pytest.mark.parametrize("origin", [0, 125 * 34_000_000])
def test_any_framing_gives_the_whole_signal_interpolated_and_dated(fs, origin):
    stops = np.cumsum(np.random.default_rng(fs).integers(1, 9, 50)).tolist()
    blocks = received(zip([0, *stops], stops, strict=False), fs, origin)
    skipped = origin // 125 * fs
    counters = np.concatenate([block.counters for block in blocks]) - skipped
    np.testing.assert_array_equal(counters, np.arange((stops[-1] - 1) * fs // 125 + 1))
    expected = [np.interp(counters / fs, np.arange(400) / 125, talker) for talker in SAMPLES.T]
    samples = np.concatenate([block.samples for block in blocks])
    np.testing.assert_allclose(samples.T, expected, atol=0.51)
    for block in blocks:
        assert block.time == pytest.approx((block.counters[-1] - skipped + 1) / fs)


def test_a_lost_frame_leaves_a_gap_and_a_reset_starts_the_count_again():
    blocks = received([(0, 2), (4, 6), (0, 2)], 250)
    assert [block.counters.tolist() for block in blocks] == [[0, 1, 2], [8, 9, 10], [0, 1, 2]]


@pytest.mark.parametrize("envelope_fs", [0, 0.001])
def test_a_dsp_without_envelopes_is_refused_or_if_it_comes_late_named_once(envelope_fs, caplog):
    source = DspEnvelopes(link := Link(), 125)
    link.hello = DspHello(1, 2, 12, 6, envelope_fs)
    link.frames = [EnvelopeFrame(0, SAMPLES[:8], envelope_fs, 0)]
    assert [source.read(EegClock(0, 0)) for _ in range(2)] == [None, None]
    assert caplog.text.count("sends no envelopes") == 1
    with pytest.raises(InputError, match="sends no envelopes"):
        DspEnvelopes(link, 125)


def test_doctor_finds_a_dsp_without_envelopes():
    with VirtualDsp() as dsp:
        assert "sends no envelopes" in check_dsp(dsp.port, 2, needs_envelopes=True).message


def test_run_hears_the_talkers_through_the_dsp(tmp_path, capsys):
    StimulusReconstruction().fit([plain_listener(30, 1)]).save(tmp_path / "listener.eaad")
    trial = plain_listener(30)
    board = CytonEmulator([trial.eeg], daisy=True)
    tap = EnvelopeTap(RecordedAudio([trial.audio], AUDIO_FS, 2), lambda: board.started_at)
    with board, VirtualDsp(envelopes=tap) as dsp:
        devices = f"--board cyton-daisy --driver serial --port {board.port} --dsp {dsp.port}"
        options = [*devices.split(), "--model", str(tmp_path / "listener.eaad")]
        assert main(["run", *options, "--audio", "dsp", "--duration", "5", "--json"]) == 0
    scores = [json.loads(line)["scores"] for line in capsys.readouterr().out.splitlines()]
    attended, ignored = np.mean([pair for pair in scores if pair], axis=0)
    assert attended > max(0.5, ignored)
