"""Count the aarch64 instructions that a second of the reference stream takes, under QEMU.

The stream is `stream ISA SECONDS load` of tests/c: 16 channels at 125 Hz and two talkers at 16 kHz,
with the default three branches adapting. A count is not a timing. Fails if a target is missed.
"""

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from c_builds import QEMU, build

MAX_PER_SECOND = 5e6
WARM_SECONDS = 39  # by then every branch is learning, and has solved once
MIN_SCALAR_RATIO = 4


def tally(log: Iterable[bytes]) -> Counter[str]:
    """Instructions by function. QEMU lists a block's instructions once, just before it first runs
    the block, and logs each run on a line that is the same every time."""
    runs: dict[bytes, int] = {}
    sizes: dict[bytes, int] = {}
    n_listed = 0
    for line in log:
        if line in runs:
            runs[line] += 1
        elif line.startswith(b"0x"):
            n_listed += 1
        elif line.startswith(b"Trace"):
            runs[line], sizes[line], n_listed = 1, n_listed, 0
    counts: Counter[str] = Counter()
    for line, n_runs in runs.items():
        counts[line.partition(b"]")[2].strip().decode()] += n_runs * sizes[line]
    return counts


def count(stream: Path, isa: str, seconds: int, options: list[str]) -> Counter[str]:
    command = [*QEMU, *options, "-d", "in_asm,exec,nochain", stream, isa, str(seconds), "load"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as qemu:
        counts = tally(qemu.stderr)
    if qemu.returncode or not counts.total():
        sys.exit(f"QEMU could not trace {stream} (status {qemu.returncode})")
    return counts


def per_second(name: str, isa: str, start: int, seconds: int, options: list[str]) -> Counter[str]:
    """Over so many seconds from `start`."""
    stream = build(name) / "stream"
    counts = count(stream, isa, start + seconds, options) - count(stream, isa, start, options)
    return Counter({function: n / seconds for function, n in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=int, default=15, help="of signal; each branch solves once in 15")
    add(
        "--scalar-seconds",
        type=int,
        default=4,
        help="scalar code is slow to trace; the default spares it all learning, and so flatters it",
    )
    add("--top", type=int, default=0, metavar="N", help="also list the N costliest functions")
    add("--singlestep", action="store_true", help="trace each instruction: slow, as a cross-check")
    args = parser.parse_args()
    options = ["-singlestep"] * args.singlestep
    with ProcessPoolExecutor(2) as pool:
        jobs = {
            "NEON": pool.submit(per_second, "aarch64", "neon", WARM_SECONDS, args.seconds, options),
            "scalar": pool.submit(
                per_second, "aarch64-scalar", "portable", 0, args.scalar_seconds, options
            ),
        }
    for name, job in jobs.items():
        print(f"{name}: {job.result().total():,.0f} instructions per second of signal")
        for function, n in job.result().most_common(args.top):
            print(f"{n:12,.0f}  {function}")
    neon, scalar = (job.result().total() for job in jobs.values())
    print(f"NEON takes {scalar / neon:.2f} times fewer")
    if "factor_rows" not in jobs["NEON"].result():
        sys.exit("the count leaves out the solver: raise --seconds")
    if neon >= MAX_PER_SECOND or scalar < MIN_SCALAR_RATIO * neon:
        sys.exit(f"the targets are under {MAX_PER_SECOND:,.0f} and {MIN_SCALAR_RATIO} times fewer")


if __name__ == "__main__":
    main()
