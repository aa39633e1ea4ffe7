"""EDF, BDF, XDF and MNE objects."""

import struct

import edfio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from edgeaad import InputError, load_recording
from support.eeg_files import eeg

EEG = eeg(1000, 2)


def write_edf(path, signals):
    kind, signal = (
        (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    )
    made = [
        signal(data, fs, label=name, physical_dimension=unit) for name, unit, fs, data in signals
    ]
    kind(made, annotations=[edfio.EdfAnnotation(1, None, "T1")]).write(path)
    return path


def xdf_stream(number, name, kind, fs, samples, times, channels=()):
    def chunk(tag, content):
        return struct.pack("<BIHI", 4, len(content) + 6, tag, number) + content

    described = "".join(
        "<channel><label>{}</label><type>{}</type><unit>{}</unit></channel>".format(*channel)
        for channel in channels
    )
    header = (
        f"<info><name>{name}</name><type>{kind}</type><nominal_srate>{fs}</nominal_srate>"
        f"<channel_count>{samples.shape[1]}</channel_count><channel_format>double64"
        f"</channel_format><desc><channels>{described}</channels></desc></info>"
    )
    rows = [b"\x08" + row.tobytes() for row in np.column_stack((times, samples))]
    parts = (rows[i : i + 100] for i in range(0, len(rows), 100))
    chunks = (chunk(3, struct.pack("<BI", 4, len(part)) + b"".join(part)) for part in parts)
    return chunk(2, header.encode()) + b"".join(chunks)


@pytest.mark.parametrize(("name", "error"), [("f.edf", 3), ("f.bdf", 0.3)])
def test_edf_gives_its_eeg_in_microvolts_and_no_labels(tmp_path, name, error):
    signals = [
        ("EEG T7", "mV", 100, EEG[:, 0] / 1000),
        ("ECG", "mV", 200, np.arange(2000.0)),
        ("Cz..", "uV", 100, EEG[:, 1]),
        ("Status", "uV", 100, EEG[:, 1]),
        ("Skin", "degC", 1, np.arange(10.0)),
    ]
    recording = load_recording(write_edf(tmp_path / name, signals))
    assert (recording.fs, recording.channels, recording.attended) == (100, ("T7", "Cz"), None)
    assert_allclose(recording.eeg, EEG, atol=error)


def test_edf_of_several_rates_or_no_unit(tmp_path, caplog):
    path = write_edf(tmp_path / "f.edf", [("A", "", 100, EEG[:, 0]), ("B", "", 50, EEG[::2, 1])])
    with pytest.raises(InputError, match=r"A at 100 Hz, B at 50 Hz.*--channels"):
        load_recording(path)
    assert_allclose(load_recording(path, ["b"], unit="nV").eeg, EEG[::2, 1:] / 1000, atol=0.003)
    assert not caplog.messages
    assert load_recording(path, ["a"]).fs == 100
    assert "states no unit" in caplog.text


def test_edf_that_is_cut_paused_or_damaged(tmp_path, caplog):
    path = write_edf(tmp_path / "f.edf", [("A", "uV", 100, EEG[:, 0])])
    data = path.read_bytes()
    path.write_bytes(data[:-30])
    assert len(load_recording(path).eeg) == 900
    assert "truncated" in caplog.text
    path.write_bytes(data.replace(b"EDF+C", b"EDF+D").replace(b"+8\x14\x14", b"+9\x14\x14"))
    with pytest.raises(InputError, match="pauses"):
        load_recording(path)
    path.write_bytes(data[:300])
    with pytest.raises(InputError, match="damaged"):
        load_recording(path)


def test_xdf_gives_its_eeg_in_microvolts_with_its_gaps(tmp_path):
    kept = np.ones(1000, bool)
    kept[[200, *range(500, 640)]] = False
    samples = np.column_stack((EEG[:, 0] / 1e6, np.ones(1000), EEG[:, 1]))[kept]
    channels = ("L1", "EEG", "volts"), ("X", "ACC", "g"), ("R1", "eeg", "µV")
    stream = xdf_stream(1, "Ears", "EEG", 100, samples, 5 + np.arange(1000)[kept] / 100, channels)
    (tmp_path / "f.xdf").write_bytes(b"XDF:" + stream)
    recording = load_recording(tmp_path / "f.xdf")
    assert (recording.fs, recording.channels) == (100, ("L1", "R1"))
    assert_allclose(recording.eeg, np.where(kept[:, None], EEG, np.nan))


def test_xdf_streams_are_chosen_and_bunched_times_make_no_gaps(tmp_path, caplog):
    path, bunched = tmp_path / "f.xdf", 5 + np.arange(1000) // 20 * 0.201
    data = b"XDF:" + xdf_stream(1, "A", "EEG", 100, EEG, bunched)
    data += xdf_stream(2, "B", "EEG", 0, -EEG, bunched)
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"2 streams of type EEG.*1 \(A\); 2 \(B\)"):
        load_recording(path)
    with pytest.raises(InputError, match="states no rate: add --fs"):
        load_recording(path, stream="2")
    assert_array_equal(load_recording(path, stream="a", unit="mV").eeg, 1000 * EEG)
    path.write_bytes(data[:-100])
    assert_array_equal(load_recording(path, stream="b", fs=100).eeg, -EEG[:900])
    assert "cut short" in caplog.text
    assert "Traceback" not in caplog.text


@pytest.mark.parametrize("name", ["f.edf", "f.bdf", "f.xdf"])
def test_random_damage_is_read_or_refused_and_never_crashes(tmp_path, name):
    path, rng, n_refused = tmp_path / name, np.random.default_rng(0), 0
    if name == "f.xdf":
        stream = xdf_stream(1, "A", "EEG", 10, EEG[:30], np.arange(30) / 10, [("", "", "V")] * 2)
        path.write_bytes(b"XDF:" + stream)
    else:
        write_edf(path, [("A", "uV", 10, EEG[:30, 0])])
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(40):
        data = whole.copy()
        data[rng.integers(0, len(data), 3)] = rng.choice(list(b"\0\x1b\x7f -09e\xff"), 3)
        path.write_bytes(data.tobytes())
        try:
            load_recording(path)
        except InputError as error:
            n_refused += str(error).isprintable()
    assert 2 < n_refused < 40


@pytest.mark.parametrize("name", ["S001R06.edf", "test_bdf_stim_channel.bdf"])
def test_real_edf_and_bdf_agree_with_mne_and_with_its_raw(real_data, name):
    mne = pytest.importorskip("mne")
    raw = mne.io.read_raw(real_data / "files" / name, verbose="error")
    ours, theirs = load_recording(real_data / "files" / name), load_recording(raw)
    assert_allclose(ours.eeg, raw.get_data("eeg", units="uV").T, atol=1e-6)
    assert_allclose(ours.eeg, theirs.eeg, atol=1e-6)
    assert ours.fs == theirs.fs


def test_real_xdf(real_data):
    files = real_data / "files"
    plain = load_recording(files / "switch_example.xdf")
    assert (plain.eeg.shape, plain.fs, plain.channels[0]) == ((34320, 16), 256, "F3")
    assert plain.eeg[0, 0] == pytest.approx(-6279.3784)
    lost = np.isnan(load_recording(files / "clock_resets.xdf").eeg[:, 0])
    assert ((~lost).sum(), lost.sum() / 100) == (27815, pytest.approx(273.55, abs=0.1))
    with pytest.raises(InputError, match="holds no samples"):
        load_recording(files / "empty_streams.xdf", stream="3")


def test_a_raw_gives_its_eeg_channels_with_bad_spans_as_gaps():
    mne = pytest.importorskip("mne")
    info = mne.create_info(["T7", "EOG", "T8"], 100, ["eeg", "eog", "eeg"])
    raw = mne.io.RawArray(EEG.T[[0, 0, 1]] / 1e6, info, verbose="error")
    raw.set_annotations(mne.Annotations([2], [1], ["BAD_ACQ_SKIP"]))
    recording, expected = load_recording(raw, ["t8", "t7"]), EEG[:, ::-1].copy()
    expected[200:300] = np.nan
    assert_allclose(recording.eeg, expected)
    with pytest.raises(InputError, match="no channel of type eeg"):
        load_recording(raw.pick(["EOG"]))
    with pytest.raises(InputError, match="a path or an MNE Raw, not a ndarray"):
        load_recording(EEG)
