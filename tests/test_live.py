import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy import signal

from edgeaad.decoders import StimulusReconstruction
from edgeaad.dsp import SerialDsp
from edgeaad.engine import Engine
from edgeaad.files.boards import PIN_NAMES
from edgeaad.files.channels import find_channels
from edgeaad.files.load import load_recording
from edgeaad.files.recording import Recording
from edgeaad.live import LiveLoop
from edgeaad.native.aligner import Block
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.dsp import VirtualDsp
from edgeaad.sources import brainflow_board
from edgeaad.sources.audio import AudioBlock, AudioFile, RecordedAudio
from edgeaad.sources.board import open_board
from support.streaming import AUDIO_FS, plain_listener
from support.waiting import wait_until

FS = 125


class Gains(list):
    set_gains = list.append


class LumpyBoard:
    """Delivers `eeg` in blocks of random length, all at the same moment."""

    fs, channels = FS, PIN_NAMES

    def __init__(self, eeg, seed=0):
        cuts = np.sort(np.random.default_rng(seed).integers(1, len(eeg), 20))
        self._blocks = ((eeg[rows], rows) for rows in np.split(np.arange(len(eeg)), cuts))

    def start(self):
        pass

    def read(self):
        block = next(self._blocks, None)
        return block and Block(*block, time.monotonic())


@pytest.fixture(scope="module")
def model():
    return StimulusReconstruction().fit([plain_listener(60, seed) for seed in (1, 2)]).model_


def live(model, trial, sink=None, eeg=None, audio=None, seed=0):
    board = LumpyBoard(trial.eeg if eeg is None else eeg, seed)
    sound = RecordedAudio([trial.audio if audio is None else audio], AUDIO_FS, 2)
    return LiveLoop(board, sound, Engine(model, FS, n_talkers=2), sink)


@pytest.mark.parametrize("seed", range(3))
def test_live_decisions_equal_those_on_the_recording_losses_included(model, seed):
    trial = plain_listener(30)
    eeg = trial.eeg.copy()
    eeg[[40, 41, 900, *range(2000, 2300)]] = np.nan
    expected = Engine(model, FS).process(eeg, audio=trial.audio, audio_fs=AUDIO_FS)
    sink = Gains()
    assert list(live(model, trial, sink, eeg, seed=seed).run(25)) == expected[:25]
    assert sink == [decision.gains_db for decision in expected[:25]] + [[0, 0]]
    assert sink[-2][1] < -3


def test_the_run_ends_with_the_audio_unless_it_has_a_duration(model):
    trial = plain_listener(30)
    short = trial.audio[: 20 * AUDIO_FS]
    assert [d.t for d in live(model, trial, audio=short).run()] == list(range(1, 21))
    last = list(live(model, trial, audio=short).run(28))[-1]
    assert (last.t, last.status, last.gains_db) == (28, "no-audio", [0, 0])


def test_an_error_leaves_the_sink_neutral(model):
    def failing(audio):
        yield audio[: 25 * AUDIO_FS]
        raise OSError("the disk is gone")

    trial, sink = plain_listener(30), Gains()
    sound = RecordedAudio(failing(trial.audio), AUDIO_FS, 2)
    loop = LiveLoop(LumpyBoard(trial.eeg), sound, Engine(model, FS, n_talkers=2), sink)
    with pytest.raises(OSError, match="disk"):
        list(loop.run())
    assert sink[-2][1] < 0
    assert sink[-1] == [0, 0]


class Cable:
    """A board and its audio on a clock of their own, either of which falls silent for a while."""

    def __init__(self, trial, side, outage, monkeypatch):
        self.now, self._trial, self._side, self._outage = 0.0, trial, side, outage
        self._read = {"board": 0, "audio": 0}
        monkeypatch.setattr("edgeaad.live.time", self)
        nothing = {"start": lambda: None, "ended": False, "follows_eeg": False}
        self.board = SimpleNamespace(fs=FS, channels=PIN_NAMES, read=self._eeg, **nothing)
        self.audio = SimpleNamespace(fs=AUDIO_FS, n_talkers=2, read=self._audio, **nothing)
        self.sent = []

    def monotonic(self):
        return self.now

    perf_counter = monotonic

    def sleep(self, seconds):
        self.now += seconds

    def set_gains(self, gains_db):
        self.sent.append((self.now, gains_db[1]))

    def _due(self, side, fs):
        rows = np.arange(self._read[side], int(self.now * fs))
        self._read[side] += len(rows)
        silent = side == self._side and self._outage[0] <= self.now < self._outage[1]
        return None if silent or not len(rows) else rows

    def _eeg(self):
        rows = self._due("board", FS)
        return None if rows is None else Block(self._trial.eeg[rows], rows, self.now)

    def _audio(self, eeg):
        rows = self._due("audio", AUDIO_FS)
        return None if rows is None else AudioBlock(self._trial.audio[rows], self.now)


@pytest.mark.parametrize("side", ["board", "audio"])
@pytest.mark.parametrize(("hop", "fault"), [(0.25, 6.1), (1, 12.3), (3, 33.5)])
def test_gains_are_neutral_from_within_a_second_of_a_loss_until_it_is_over(
    model, monkeypatch, side, hop, fault
):
    cable = Cable(plain_listener(int(fault) + 11), side, (fault, fault + 2), monkeypatch)
    engine = Engine(model, FS, n_talkers=2, hop=hop, slew_db_per_s=1)
    list(LiveLoop(cable.board, cable.audio, engine, cable).run(fault + 3 + 2 * hop))
    times, gains = np.transpose(cable.sent[:-1])
    in_force = np.searchsorted(times, [fault, fault + 1, fault + 2]) - 1
    assert gains[in_force[0]] < -3
    assert not gains[in_force[1] : in_force[2] + 1].any()
    assert gains[-1] < 0


def as_from_a_daisy(path):
    """The trial's Daisy channels at the Daisy's rate, with the attended talker first."""
    trial = load_recording(path)
    eeg = trial.eeg[:, find_channels(trial.channels, PIN_NAMES)]
    eeg, envelopes = (
        signal.resample_poly(np.float64(x), FS, int(trial.fs), padtype="mean")
        for x in (eeg, trial.envelopes)
    )
    envelopes = np.roll(envelopes, -trial.attended[0], axis=1)
    return Recording(eeg, FS, PIN_NAMES, envelopes=envelopes, attended=np.zeros(len(eeg), int))


def noise_with(envelopes):
    """Audio whose power-law envelopes are these."""
    levels = np.repeat(envelopes.clip(0) ** (1 / 0.6), AUDIO_FS // FS, axis=0)
    carriers = np.random.default_rng(0).uniform(-0.9, 0.9, levels.shape)
    return np.roll(levels / levels.max(axis=0) * carriers, -AUDIO_FS // FS // 2, axis=0)


@pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")
@pytest.mark.parametrize("attended", [0, 1])
def test_real_eeg_through_brainflow_turns_the_other_talker_down(real_data, tmp_path, attended):
    trials = [
        as_from_a_daisy(p) for p in sorted((real_data / "single-talker/listener01").iterdir())
    ]
    model = StimulusReconstruction().fit(trials[:3]).model_
    offsets_uv = np.linspace(-40_000, 60_000, 16)
    eeg = np.concatenate([trial.eeg for trial in trials[3:]]) + offsets_uv
    audio = noise_with(np.concatenate([trial.envelopes for trial in trials[3:]]))
    soundfile.write(tmp_path / "talkers.wav", np.roll(audio, attended, axis=1), AUDIO_FS)

    arrived = []
    with (
        PatientCyton([eeg], daisy=True, speed=100) as emulator,
        VirtualDsp(speed=100) as dsp,
        closing(open_board("cyton-daisy", emulator.port, "brainflow")) as board,
        closing(AudioFile(tmp_path / "talkers.wav")) as sound,
        SerialDsp(dsp.port, 2) as link,
    ):
        assert link.wait_connected(20)
        loop = LiveLoop(board, sound, Engine(model, board.fs, n_talkers=2), link)
        for decision in loop.run(len(eeg) / FS):
            wait_until(lambda sent=decision.gains_db: np.allclose(dsp.target_db, sent))
            arrived.append(dsp.target_db)
        wait_until(lambda: dsp.gains_db == (0, 0))

    advantage_db = np.diff(arrived)[:, 0] * (1 if attended else -1)
    assert len(advantage_db) == 200
    assert advantage_db.mean() > 3
    assert np.mean(advantage_db < 0) < 0.05


def test_a_watcher_is_shown_every_sample_and_decision_with_the_engines_time(model):
    loop, steps = live(model, plain_listener(5)), []
    loop.watchers.append(steps.append)
    start = time.perf_counter()
    decisions = list(loop.run(4))
    assert 0 < sum(step.seconds for step in steps) < time.perf_counter() - start
    assert sum(len(step.block.eeg) for step in steps) == 4 * FS
    assert [decision for step in steps for decision in step.decisions] == decisions != []
