"""Read a long synthetic recording in each text format, beside `numpy.loadtxt` on the same columns.

    python tools/long_files.py [--hours 8] [--formats gui,brainflow,sd] [--folder DIR]

Each read has a process of its own. The exit status is 1 if a limit below is passed.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from edgeaad import load_recording

FS, N_CHANNELS = 250, 8
UV_PER_COUNT = 4.5e6 / (2**23 - 1) / 24
MAX_TIME_RATIO = 1.0  # to loadtxt, which checks no widths and finds no gaps
MAX_MEMORY_RATIO, MEMORY_ALLOWANCE = 3, 32e6  # to the result
COLUMNS = [*range(1 + N_CHANNELS), 22]
GUI_HEADER = """%OpenBCI Raw EXG Data
%Number of channels = 8
%Sample Rate = 250 Hz
%Board = OpenBCI_GUI$BoardCytonSerial
"""
HINTS = {"gui": {}, "brainflow": {"board": "cyton"}, "sd": {"fs": FS}}
LOADTXT = {
    "gui": {"delimiter": ",", "comments": "%", "usecols": COLUMNS},
    "brainflow": {"delimiter": "\t", "usecols": COLUMNS},
    "sd": {"delimiter": ",", "converters": lambda cell: int(cell, 16)},
}


def write(path: Path, kind: str, n_samples: int) -> None:
    """One wrap of the counter again and again, with the time moving on."""
    counts = np.random.default_rng(0).integers(-(2**22), 2**22, (256, N_CHANNELS)).tolist()
    wrap = []
    for number, row in enumerate(counts):
        values = [float(number), *(count * UV_PER_COUNT for count in row), *[0.0] * 13]
        if kind == "gui":
            wrap.append(", ".join(map(repr, values)) + ", {:.6f}, 0.0, 2024-01-24 16:28:35.318\n")
        elif kind == "brainflow":
            wrap.append("\t".join(f"{value:f}" for value in values) + "\t{:.6f}\t0.000000\n")
        else:
            wrap.append(f"{number:02X}" + "".join(f",{count % 2**24:06X}" for count in row) + "\n")
    with path.open("w") as file:
        file.write(GUI_HEADER if kind == "gui" else "")
        file.writelines(wrap[i % 256].format(1.7e9 + i / FS) for i in range(n_samples))


def _peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def readers(path: Path, kind: str) -> tuple[Callable[[], np.ndarray], ...]:
    """Ours, and `numpy.loadtxt`."""
    return lambda: load_recording(path, **HINTS[kind]).eeg, lambda: np.loadtxt(
        path, **LOADTXT[kind]
    )


def _read(path: Path, kind: str, reader: int) -> tuple[float, int, int]:
    before, start = _peak_bytes(), time.process_time()
    array = readers(path, kind)[reader]()
    return time.process_time() - start, _peak_bytes() - before, len(array)


def measure(kind: str, hours: float, folder: Path) -> dict[str, float]:
    """CPU seconds and growth of the peak resident memory, ours and loadtxt's."""
    path, n_samples = folder / f"{kind}.txt", round(hours * 3600 * FS)
    write(path, kind, n_samples)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        ours, theirs = (pool.submit(_read, path, kind, reader).result() for reader in (0, 1))
    size = path.stat().st_size
    path.unlink()
    if not ours[2] == theirs[2] == n_samples:
        raise SystemExit(f"{kind}: wrote {n_samples} rows, and read {ours[2]} and {theirs[2]}")
    result = n_samples * N_CHANNELS * 8
    return {"file": size, "s": ours[0], "loadtxt_s": theirs[0], "peak": ours[1], "result": result}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--formats", default=",".join(HINTS))
    parser.add_argument("--folder", help="where there is room for 250 MB an hour")
    args = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        for kind in args.formats.split(","):
            m = measure(kind, args.hours, Path(folder))
            print(
                f"{kind}: {m['file'] / 1e6:.0f} MB in {m['s']:.1f} s (loadtxt {m['loadtxt_s']:.1f} "
                f"s), {m['peak'] / 1e6:.0f} MB at the peak for {m['result'] / 1e6:.0f} MB of EEG",
                flush=True,
            )
            passed &= m["s"] <= MAX_TIME_RATIO * m["loadtxt_s"]
            passed &= m["peak"] <= MAX_MEMORY_RATIO * m["result"] + MEMORY_ALLOWANCE
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
