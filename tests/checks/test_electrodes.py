import numpy as np
import pytest

from edgeaad.checks.eeg import check_electrodes
from edgeaad.files.boards import load_brainflow
from edgeaad.files.electrodes import electrode_names
from edgeaad.simulation.listener import Listener
from edgeaad.sources import brainflow_board

FULL_SCALE = 187500


def judge(eeg, fs):
    return check_electrodes(eeg, fs, [f"E{i}" for i in range(eeg.shape[1])], FULL_SCALE)


@pytest.mark.parametrize(("fs", "mains_hz"), [(125, 50), (125, 60), (250, 60), (1000, 50)])
def test_the_measures_are_those_of_known_tones_through_drift_and_clock_error(fs, mains_hz):
    t = np.arange(8 * fs)[:, None] / fs
    alpha, hum = np.sin(2 * np.pi * 6 * t), np.sin(2 * np.pi * mains_hz * 1.01 * t)
    (finding,) = judge(-30000 + 200 * (t - 4) + 20 * alpha + 1500 * hum, fs)
    values = finding.values
    assert (values["mains_hz"], values["fault"]) == (mains_hz, "strong hum")
    measured = values["offset"], values["rms"], values["mains"]
    assert measured == pytest.approx((-30000, 20 / 2**0.5, 1500), rel=0.01)


def test_a_gap_in_the_radio_blames_no_electrode_but_a_loose_lead_does():
    eeg = np.random.default_rng(0).normal(20000, 10, (2000, 4))
    eeg[1200:1400] = np.nan
    eeg[400:550, 1] = eeg[400, 1]
    eeg[:, 2] = np.nan
    faults = [finding.values["fault"] for finding in judge(eeg, 250)]
    assert faults == [None, "intermittent", "flat", None]


@pytest.mark.parametrize(("level", "fault"), [(0, "railed"), (2000, "loud")])
def test_a_fault_on_every_channel_points_to_the_reference(level, fault):
    eeg = np.random.default_rng(0).normal(0 if level else FULL_SCALE, level, (2000, 8))
    for finding in judge(eeg, 250):
        assert finding.values["fault"] == fault
        assert "reference" in finding.remedy


def test_a_simulated_listener_passes():
    listener = Listener(seed=0)
    eeg = listener.trial(8).eeg
    assert "failed" not in {finding.level for finding in judge(eeg, listener.fs)}


@pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")
def test_the_maps_agree_with_brainflow_and_with_each_other():
    shim = load_brainflow().BoardShim
    assert list(electrode_names("10-20-8", 8)) == shim.get_eeg_names(0)
    assert list(electrode_names("10-20-16", 16)) == shim.get_eeg_names(2)
    ears = electrode_names("ceegrid-left", 8) + electrode_names("ceegrid-right", 8)
    assert ears == electrode_names("ceegrid", 16)
