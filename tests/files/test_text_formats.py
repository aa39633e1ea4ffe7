"""OpenBCI GUI text, BrainFlow CSV and SD-card hex, as written and as saved again."""

import re
import tracemalloc
from importlib.resources import files

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import long_files
from edgeaad import InputError, load_recording
from edgeaad.files import load, text
from edgeaad.files.readers.brainflow_csv import CYTONS
from edgeaad.sources import brainflow_board
from support.eeg_files import (
    GUI_VERSIONS,
    UV_PER_COUNT,
    board_rows,
    brainflow_text,
    eeg,
    gui_text,
    sd_text,
)

EEG = eeg(300)
COUNTS = np.random.default_rng(0).integers(-(2**23), 2**23, (300, 16))
TABLES = {f"gui{version}": gui_text(board_rows(EEG), version) for version in GUI_VERSIONS}
TABLES["brainflow"] = brainflow_text(board_rows(EEG))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 4000)  # so that small files have many blocks

    def read(content, **hints):
        (tmp_path / "f.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_recording(tmp_path / "f.txt", **hints)

    return read


def resaved(table, separator=",", mark=".", quote="", width=0):
    rows = (re.split(", |\t", line) for line in table.splitlines())
    rows = (row + [""] * (width - len(row)) for row in rows)
    lines = (separator.join(quote + cell.replace(".", mark) + quote for cell in r) for r in rows)
    return "\n".join(lines) + "\n"


def with_line(table, line, change):
    lines = table.split("\n")
    lines[line - 1] = change(lines[line - 1])
    return "\n".join(lines)


RESAVINGS = {
    "as written": lambda table: table,
    "windows": lambda table: "\ufeff" + table.replace("\n", "\r\n") + "\x1a",
    "old mac": lambda table: table.replace("\n", "\r"),
    "german": lambda table: resaved(table, ";", ",", width=30),
    "tabs and commas": lambda table: resaved(table, "\t", ","),
    "quoted": lambda table: resaved(table, quote='"'),
    "quoted commas": lambda table: resaved(table, mark=",", quote='"'),
    "commas two ways": lambda table: resaved(table, ", ", ","),
    "empty rows": lambda table: with_line(resaved(table), 50, lambda line: f"\n,,,\n \n{line}"),
    "capitals": str.upper,
    "latin-1 title": lambda table: f"Hörer 3, 2024-01-24\n\n{table}".encode("latin-1"),
    "no last newline": str.rstrip,
    "power cut": lambda table: table + "\0" * 100_000,
}


@pytest.mark.parametrize("resaving", RESAVINGS)
def test_every_table_gives_the_same_samples_however_it_was_saved(read, resaving, caplog):
    for name, table in TABLES.items():
        recording = read(RESAVINGS[resaving](table), board="cyton")
        assert_array_equal(recording.eeg, EEG, name)
        assert (recording.fs, recording.channels[::7]) == (250, ("Fp1", "O2"))
    assert not caplog.messages


@pytest.mark.parametrize("name", ["gui2", "gui4", "gui6", "brainflow"])
def test_a_file_cut_anywhere_in_its_last_line_keeps_the_lines_before(read, name):
    whole = "".join(TABLES[name].splitlines(keepends=True)[:12])
    n_before = len(read(whole, board="cyton").eeg)
    last = TABLES[name].splitlines()[12]
    for cut in range(1, len(last), 5):
        samples = read(whole + last[:cut], board="cyton").eeg
        assert_array_equal(samples, EEG[: max(len(samples), n_before)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda line: line + ", 1.0", "line 200 has 26 columns, and line 6 has 25"),
        (lambda line: line.split(", ", 1)[1], "line 200 has 24 columns"),
        (lambda line: re.sub(", [^,]+", ", #VALUE!", line, count=1), "line 200: '#VALUE!' is not"),
        (lambda line: re.sub(", [^,]+", ',"61,379"', line, count=1), "line 200: '61,379' is not"),
        (lambda line: re.sub(", [^,]+", ",", line, count=1), "line 200: '' is not"),
        (lambda line: "%OpenBCI Raw EEG Data", "line 200 has 1 columns"),
        (lambda line: "9" * 10**5, "line 200 has over 65536 characters"),
    ],
)
def test_a_damaged_line_is_refused_by_number(read, change, message):
    with pytest.raises(InputError, match=rf"f\.txt: {message}"):
        read(with_line(TABLES["gui6"], 200, change))


def test_a_damaged_first_row_is_not_taken_for_a_title(read):
    for name, line in ("gui6", 6), ("brainflow", 1):
        with pytest.raises(InputError, match=f"line {line}"):
            read(with_line(TABLES[name], line, lambda row: "x" + row), board="cyton")


def test_random_damage_is_read_or_refused_and_never_crashes(read):
    rng, n_refused = np.random.default_rng(0), 0
    for table in [*TABLES.values(), sd_text(COUNTS)] * 30:
        data = np.frombuffer(table.encode(), np.uint8)[:1500].copy()
        data[rng.integers(0, len(data), 3)] = rng.choice(list(b'\0\n\t ",.;:%-09Ee\xff'), 3)
        try:
            read(data.tobytes(), board="cyton", fs=250)
        except InputError as error:
            n_refused += str(error).isprintable()
    assert 20 < n_refused < 200


@pytest.mark.parametrize("version", GUI_VERSIONS)
@pytest.mark.parametrize(("n_channels", "fs", "step"), [(4, 200, 1), (16, 125, 2)])
def test_the_gui_with_a_ganglion_or_a_daisy(read, version, n_channels, fs, step):
    samples = eeg(300, n_channels)
    rows = board_rows(samples, fs, step)
    if n_channels == 4:
        rows[:, 0] = 101 + np.arange(300) // 2 % 100
    recording = read(gui_text(rows, version, fs))
    assert_array_equal(recording.eeg, samples)
    assert recording.fs == fs


def test_what_stands_in_for_column_names_is_no_sample(read):
    assert_array_equal(read(with_line(TABLES["gui5"], 5, lambda _: "0.0," * 23 + "0.0")).eeg, EEG)
    numbered = "\t".join(map(str, range(24))) + "\n" + TABLES["brainflow"]
    assert_array_equal(read(numbered, board="cyton").eeg, EEG)
    assert_array_equal(read(gui_text(board_rows(0 * EEG), 2)).eeg, 0 * EEG)


def test_columns_are_found_by_name_where_they_have_names(read):
    lines = TABLES["gui6"].splitlines()[4:]
    indexed = "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(lines))
    with pytest.raises(InputError, match="--fs"):
        read(indexed)
    assert_array_equal(read(indexed, fs=250).eeg, EEG)
    mirrored = "".join(",".join(line.split(", ")[::-1]) + "\n" for line in lines)
    assert_array_equal(read(mirrored, fs=250).eeg, EEG)


@pytest.mark.parametrize(
    ("content", "hints", "message"),
    [
        (TABLES["brainflow"], {}, "add --board"),
        (TABLES["brainflow"], {"fs": 250}, "add --board"),
        (TABLES["brainflow"], {"board": "cyton-daisy"}, "24 columns.*32 for cyton-daisy"),
        (brainflow_text(board_rows(eeg(9, 16))), {"board": "2"}, "rises by 1.*check --board"),
        (sd_text(COUNTS), {}, "add --fs"),
        (sd_text(COUNTS), {"fs": 250, "gain": 5}, "--gain must be"),
        (TABLES["gui6"], {"fs": 125}, "its own rate, 250 Hz"),
        (TABLES["gui6"], {"fs": float("nan")}, "--fs must be"),
        (TABLES["gui6"], {"electrodes": "ceegrid"}, "8 channels"),
        (TABLES["gui6"].encode("utf-16"), {}, "UTF-8"),
        (resaved(TABLES["gui4"], mark=","), {}, "line 5 has 26 columns.*with a point"),
        (resaved(TABLES["gui6"], mark=","), {}, "line 6 has 50 columns.*with a point"),
        (re.sub(r"\B(?=\d{3}\.)", "\xa0", TABLES["brainflow"]), {"board": "0"}, "plain number"),
        (gui_text(board_rows(EEG)[::-1]), {}, "order"),
        (gui_text(board_rows(EEG)[:0]), {}, "no samples"),
        ("", {}, "not a recording"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_nothing_is_guessed(read, content, hints, message):
    with pytest.raises(InputError, match=message):
        read(content, **hints)


@pytest.mark.skipif(not brainflow_board.loads(), reason="BrainFlow cannot load")
@pytest.mark.parametrize("board_id", [0, 2, 1, -1, 56])
def test_what_brainflow_writes_is_read_as_brainflow_describes_it(tmp_path, board_id):
    from brainflow import BoardShim, data_filter

    data_filter.files = lambda _: files("brainflow")  # as load_brainflow does for board_shim
    about = BoardShim.get_board_descr(board_id)
    rows = eeg(about["num_rows"], 50)
    rows[about["package_num_channel"]] = np.arange(50) * (2 if board_id == 2 else 1)
    data_filter.DataFilter.write_file(rows, str(tmp_path / "b.csv"), "w")
    recording = load_recording(tmp_path / "b.csv", board=str(board_id))
    assert_array_equal(recording.eeg, rows[about["eeg_channels"]].T)
    assert recording.fs == about["sampling_rate"]
    if layout := CYTONS.get(str(board_id)):
        assert layout.time == about["timestamp_channel"]
        assert ",".join(layout.channels) == about["eeg_names"]


@pytest.mark.parametrize("n_channels", [8, 16])
def test_an_sd_card_with_a_loss_a_pause_a_footer_and_padding(read, n_channels):
    counts = COUNTS[:, :n_channels].copy()
    counts[:2, 0] = -(2**23), 2**23 - 1
    card = (
        f"%START AT\n00001000\n{sd_text(counts[:100])}{sd_text(counts[103:200], 103)}"
        f"%STOP AT\n00002000\n%START AT\n00002064\n{sd_text(counts[225:])}"
        "%STOP AT\n00003000\n%Total time mS:\n00000FA0\n%block, uS\n00000001, 000007D0\n"
    )
    expected = counts * UV_PER_COUNT
    expected[100:103] = expected[200:225] = np.nan
    assert_allclose(read(card + "\0" * 10**6, fs=250).eeg, expected, rtol=1e-12)
    windows = "\ufeffNight 1\n" + card.lower().replace(",", ";").replace("\n", "\r\n")
    assert_allclose(read(windows, fs=250, gain=12).eeg, 2 * expected, rtol=1e-12)


def test_an_sd_card_that_is_cut_or_has_been_through_a_spreadsheet(read, caplog):
    card = sd_text(COUNTS[:50])
    for cut in range(2, 110, 7):
        assert len(read(card[:-cut], fs=250).eeg) == 49
    assert "the last line, 50, is cut short" in caplog.text
    for line in (1, 30):
        with pytest.raises(InputError, match=f"line {line}, .*spreadsheets"):
            read(with_line(card, line, lambda row: row[:3] + "1.00E+05" + row[9:]), fs=250)


def test_the_three_blinks_files_are_one_recording(real_data):
    paths = sorted((real_data / "files").glob("*blinks*"))
    expected = np.loadtxt(paths[0], delimiter=",", comments="%", usecols=range(1, 9))
    assert (len(paths), expected.shape) == (3, (22490, 8))
    for path in paths:
        assert_array_equal(load_recording(path).eeg, expected)
    assert load_recording(paths[1], measure_fs=True).fs == pytest.approx(250.33, abs=0.01)


@pytest.mark.parametrize(
    ("name", "hints", "shape", "n_lost", "second_row_starts"),
    [
        ("BrainFlow-RAW*", {"board": "cyton"}, (5799, 8), 0, [-3701.962972]),
        ("OpenBCI-GUI-2024*", {}, (2841, 8), 0, [149529.41531293574]),
        ("daisy*", {}, (1266, 16), 1, [-4500000.375]),
        ("OBCI*", {"fs": 250}, (3282, 8), 0, [0, 0, (0xFB59CA - 2**24) * UV_PER_COUNT]),
    ],
)
def test_real_text_files(real_data, name, hints, shape, n_lost, second_row_starts):
    (path,) = (real_data / "files").glob(name)
    samples = load_recording(path, **hints).eeg
    assert (samples.shape, np.isnan(samples[:, 0]).sum()) == (shape, n_lost)
    assert_allclose(samples[1, : len(second_row_starts)], second_row_starts)


def test_a_file_over_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(load, "MAX_BYTES", 1000)
    monkeypatch.delattr(load, "find_format")
    with pytest.raises(InputError, match="split it"):
        read(TABLES["gui6"])


def test_memory_follows_the_result_and_not_the_text(tmp_path):
    long_files.write(tmp_path / "f.txt", "gui", 60_000)
    tracemalloc.start()
    samples = load_recording(tmp_path / "f.txt").eeg
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(samples) == 60_000
    assert peak < 3 * samples.nbytes < (tmp_path / "f.txt").stat().st_size
