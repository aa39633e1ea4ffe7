"""Text as the OpenBCI GUI, BrainFlow and a Cyton's SD card write it."""

from datetime import UTC, datetime

import numpy as np

START = 1_700_000_000.0
UV_PER_COUNT = 4.5e6 / (2**23 - 1) / 24
GUI_VERSIONS = 2, 3, 4, 5, 6


def eeg(n_samples, n_channels=8, seed=0):
    return np.random.default_rng(seed).uniform(-9e4, 9e4, (n_samples, n_channels)).round(2)


def board_rows(samples, fs=250, step=1, first=0, burst=1):
    """BrainFlow's rows for a Cyton or a Daisy, which reach the computer `burst` at a time."""
    n, n_channels = samples.shape
    count = first + np.arange(n)
    rows = np.zeros((n, n_channels + 16))
    rows[:, 0], rows[:, 1 : 1 + n_channels] = count * step % 256, samples
    rows[:, -2] = START + (count // burst + 1) * burst / fs
    return rows


def brainflow_text(rows):
    line = "\t".join(["%.6f"] * rows.shape[1]) + "\n"
    return "".join(line % tuple(row) for row in rows.tolist())


def gui_text(rows, version=6, fs=250):
    n_channels = rows.shape[1] - 16
    lines = [f"%OpenBCI Raw {'EXG' if version == 6 else 'EEG'} Data"]
    lines += [f"%Number of channels = {n_channels}"] * (version > 2)
    if version < 5:
        lines += [f"%Sample Rate = {fs}.0 Hz", "%First Column = SampleIndex"]
    else:
        names = ["Sample Index", *(f"EXG Channel {i}" for i in range(n_channels))]
        names += ["Other"] * 13 + ["Timestamp", "Marker Channel" if version == 6 else "Other"]
        lines += [f"%Sample Rate = {fs} Hz", "%Board = OpenBCI_GUI$BoardCytonSerial"]
        lines.append(", ".join([*names, "Timestamp (Formatted)"]))
    for row in rows.tolist():
        date = f"{datetime.fromtimestamp(row[-2], UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3]
        if version < 5:
            cells = [f"{row[0]:.0f}", *(f"{value:.2f}" for value in row[1 : n_channels + 4])]
            cells += [date[11:], f"{row[-2] * 1000:.0f}"][: version - 2]
        else:
            cells = [*map(repr, row[:-2]), f"{row[-2] / 1e9!r}E9", "0.0", date]
        lines.append(", ".join(cells))
    return "\n".join(lines) + "\n"


def sd_text(counts, first=0):
    lines = []
    for i, row in enumerate(counts.tolist(), first):
        aux = ["FFB0", "0E60", "03B0"] * (i % 10 == 0)
        lines.append(",".join([f"{i % 256:02X}", *(f"{c % 2**24:06X}" for c in row), *aux]) + "\n")
    return "".join(lines)
