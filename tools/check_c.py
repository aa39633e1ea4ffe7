"""Check the C core: the same bits on every instruction set, clean under ASan and UBSan, and fit for
firmware (no heap, libm or writable globals, and no floating point with EAAD_FLOAT off)."""

import difflib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from c_builds import QEMU, ROOT, build, output_of

EXIT_UNAVAILABLE = 77
SECONDS = "0"  # the checks lengthen this to reach a solve
ALLOWED_IMPORTS = re.compile(
    r"eaad_\w+|mem(cmp|cpy|move|set)|strlen"
    r"|_GLOBAL_OFFSET_TABLE_|__cpu_\w+|__stack_chk_\w+|__mem\w+_chk"  # the compiler's own
)
READ_ONLY_SECTIONS = (".text", ".rodata", ".data.rel.ro")


def streams() -> Iterator[tuple[str, list[str | Path]]]:
    """Every way to run tests/c/stream.c here, the reference first."""
    for name in ("sanitized", "native"):
        stream = build(name) / "stream"
        for isa in ("portable", "avx2", "avx512"):
            status = subprocess.call([stream, isa, "0", "load"], stdout=subprocess.DEVNULL)
            if status == EXIT_UNAVAILABLE:
                print(f"{isa}, {name}: not on this CPU")
            else:
                yield f"{isa}, {name}", [stream, isa]
    stream = build("simde") / "stream"
    for isa in ("avx2", "avx512"):
        yield f"{isa}, emulated by SIMDe", [stream, isa]
    stream = build("aarch64") / "stream"
    for isa in ("portable", "neon"):
        yield f"{isa}, aarch64 under QEMU", [*QEMU, stream, isa]


def check_same_bits() -> None:
    reference: list[str] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {name: pool.submit(output_of, *words, SECONDS, "check") for name, words in streams()}
    for name, run in runs.items():
        digests = run.result().splitlines()
        reference = reference or digests
        if not digests or digests != reference:
            difference = difflib.unified_diff(reference, digests, "portable", name, lineterm="")
            sys.exit("\n".join([f"{name} gives other bits", *difference]))
        print(f"{name}: {len(digests)} digests agree")


def check_symbols(name: str, nm: str) -> None:
    library = build(name, "edgeaad") / "edgeaad" / "libedgeaad.a"
    table = output_of(nm, "--format=sysv", library)
    rows = [line.replace(" ", "").split("|") for line in table.splitlines() if "|" in line]
    if not rows:
        sys.exit(f"{nm} lists no symbols in {library}")
    for symbol, *_, section in rows:
        if section == "*UND*":
            if not ALLOWED_IMPORTS.fullmatch(symbol):
                sys.exit(f"{name}: the core must not call {symbol}")
        elif not section.startswith(READ_ONLY_SECTIONS):
            sys.exit(f"{name}: {symbol} is in {section}, but the core must have no writable data")
    print(f"{name}: no heap, libm or writable globals among {len(rows)} symbols")


def run_fuzzers() -> None:
    for source in sorted((ROOT / "tests" / "c").glob("fuzz_*.c")):
        print(output_of(build("sanitized") / source.stem), end="")
        print(f"{source.stem}: clean under the sanitizers")


if __name__ == "__main__":
    check_same_bits()
    check_symbols("native", "nm")
    check_symbols("aarch64", "aarch64-linux-gnu-nm")
    check_symbols("aarch64-no-fpu", "aarch64-linux-gnu-nm")
    run_fuzzers()
