"""A progress bar on standard error, for a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from shutil import get_terminal_size

WIDTH = 24
CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    """Call it with a name, the steps done and the steps in all. It leaves nothing behind."""
    started = time.monotonic()

    def show(name: str, n_done: int, n_steps: int) -> None:
        nonlocal started
        line = f"[{'#' * (WIDTH * n_done // n_steps):-<{WIDTH}}] {n_done}/{n_steps} {name}"
        if n_done:
            line += f", {(time.monotonic() - started) * (n_steps / n_done - 1):.0f} s left"
        else:
            started = time.monotonic()
        print(
            CLEAR_LINE + line[: get_terminal_size().columns - 1],
            end="",
            file=sys.stderr,
            flush=True,
        )

    if not sys.stderr.isatty():
        yield None
        return
    try:
        yield show
    finally:
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
