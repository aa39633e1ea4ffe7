"""Print the tables of docs/performance.md. Needs the `peers` extra, and `stanet` for its rows.

Each table varies one thing at a time about a base case: 16 channels at 125 Hz with two talkers.
Work is on one thread, through Python unless the row says otherwise. The contenders take turns, the
best time of each counts, and the fastest peer is shown. Signals are correlated noise.
The rows are in tools/performance_tables.
"""

import argparse
import re
import subprocess
import tempfile
from contextlib import chdir

import mne
from threadpoolctl import threadpool_limits

import peers
from c_builds import ROOT, build, output_of
from performance_tables.commands import COMMANDS, GROWTH
from performance_tables.stages import STAGES
from performance_tables.streams import INTERFACES, SERVE, STREAMS
from performance_tables.training import TRAINING


def print_tables(pattern, quick, n_turns):
    print(peers.contestants())
    for table in (STREAMS, SERVE, INTERFACES, STAGES, TRAINING, COMMANDS, GROWTH):
        rows = [
            row for row in table.rows() if re.search(pattern, f"{table.title}: {row.work}", re.I)
        ]
        for index, row in enumerate(row for row in rows if row.quick or not quick):
            if index == 0:
                print(f"\n| {table.title} | {table.heading} |\n|---|{table.rule}|")
            print(f"| {row.work} | {' | '.join(row.measure(n_turns))} |", flush=True)


def print_peak():
    folder = build("native", "edgeaad")
    includes = [f"-I{ROOT / 'csrc' / name}" for name in ("include", "src", "kernels")]
    sources = ROOT / "tools" / "peak.c", folder / "edgeaad" / "libedgeaad.a"
    output_of("cc", "-O2", "-mavx2", "-mfma", *includes, *sources, "-o", folder / "peak")
    subprocess.run([folder / "peak"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help='a regular expression for "Table: row"')
    add("--quick", action="store_true", help="one short turn of a few rows")
    add("--turns", type=int, default=3, help="the most that each contender gets")
    add("--peak", action="store_true", help="instead, the hot kernels' share of the AVX2 peak")
    args = parser.parse_args()
    if args.peak:
        return print_peak()
    mne.set_log_level("ERROR")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        return print_tables(args.pattern, args.quick, 1 if args.quick else args.turns)


if __name__ == "__main__":
    main()
