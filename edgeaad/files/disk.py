"""Writing while decoding: a slow or full disk must never hold up a decision."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

FINISH_SECONDS = 10.0


def owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`: EEG, and what is learned from it, is health data."""
    return os.open(path, flags, 0o600)


def sync_name(path: Path) -> None:
    """Make a file's new name survive a power cut."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Worker:
    """A thread that runs `job` after each `wake`. Wakes that come while it is busy count as one."""

    def __init__(self, job: Callable[[], None]) -> None:
        self._job = job
        self._woken = threading.Event()
        self._finishing = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def finish(self) -> bool:
        """Run the job one last time. False if the disk has stalled and that is still not done."""
        self._finishing = True
        self._woken.set()
        self._thread.join(FINISH_SECONDS)
        return not self._thread.is_alive()

    def _work(self) -> None:
        last = False
        while not last:
            self._woken.wait()
            self._woken.clear()
            last = self._finishing
            self._job()
