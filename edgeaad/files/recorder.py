"""Writes an `.eaadrec` journal while the engine runs."""

import json
import logging
import os
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, check_writable
from edgeaad.files.disk import Worker, owner_only, sync_name
from edgeaad.files.readers.journal import DECISIONS, ROWS, Header, frame
from edgeaad.files.recording import UNKNOWN
from edgeaad.native.binding import Int32, Mask

log = logging.getLogger(__name__)

FRAME_SECONDS = 0.25
MAX_WAITING_BYTES = 8 * 2**20  # a quarter of an hour of a Cyton


class Recorder:
    """Creates `path`, which must not exist. No call but `close` waits for the disk.

    If the disk fails or stalls for too long, the recording ends there, with one warning: a stream
    with a hole in it could not be replayed. A file that got no sample is removed.
    """

    def __init__(self, path: StrPath, header: Header) -> None:
        check_writable(path)
        self._path, self._row = Path(path), header.row
        self._waiting = deque([header.to_bytes()])
        try:
            self._file = open(path, "xb", buffering=0, opener=owner_only)  # noqa: SIM115
        except FileExistsError:
            raise InputError(f"{path} exists, and is never overwritten: name a new file") from None
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        self._gathered = bytearray()
        self._frame_bytes = FRAME_SECONDS * header.fs * self._row.itemsize
        self._header_bytes = self._bytes_given = len(self._waiting[0])
        self._bytes_written = 0
        self._name_synced = False
        self.failed = False
        # Two threads, because a slow fsync must not keep samples where a kill would lose them.
        self._syncer, self._writer = Worker(self._sync), Worker(self._write)
        self._writer.wake()

    def add(
        self,
        eeg: Int32,
        envelopes: Int32 | None,
        mask: Mask,
        decisions: Sequence[dict[str, Any]] = (),
        labels: tuple[int, int] = (UNKNOWN, UNKNOWN),
    ) -> None:
        """The engine's input, the decisions that it led to, and its (attended, direction)."""
        if self.failed:
            return
        rows = np.zeros(len(mask), self._row)
        rows["eeg"], rows["mask"] = eeg, mask
        rows["attended"], rows["direction"] = labels
        if envelopes is not None:
            rows["envelopes"] = envelopes
        self._gathered += rows.tobytes()
        if decisions or len(self._gathered) >= self._frame_bytes:
            self._hand_over(decisions)

    def close(self) -> None:
        if self._gathered and not self.failed:
            self._hand_over(())
        if not (self._writer.finish() and self._syncer.finish()):
            self._fail("the disk does not answer")
            return
        self._file.close()
        if self._bytes_written <= self._header_bytes:
            self._path.unlink(missing_ok=True)

    def _hand_over(self, decisions: Sequence[dict[str, Any]]) -> None:
        if self._bytes_given - self._bytes_written > MAX_WAITING_BYTES:
            self._fail("the disk does not keep up")
            return
        gathered, self._gathered = self._gathered, bytearray()
        frames = frame(ROWS, bytes(gathered))
        if decisions:
            frames += frame(DECISIONS, json.dumps(decisions, separators=(",", ":")).encode())
        self._bytes_given += len(frames)
        self._waiting.append(frames)
        self._writer.wake()

    def _write(self) -> None:
        try:
            while self._waiting:  # what a failed write left stays first, so no hole can follow it
                n = self._file.write(self._waiting[0])
                self._bytes_written += n
                self._waiting[0] = self._waiting[0][n:]
                if not self._waiting[0]:
                    self._waiting.popleft()
        except OSError as error:
            self._fail(error.strerror)
        self._syncer.wake()

    def _sync(self) -> None:
        try:
            os.fsync(self._file.fileno())
            if not self._name_synced:
                sync_name(self._path)
                self._name_synced = True
        except OSError as error:
            self._fail(error.strerror)

    def _fail(self, why: str | None) -> None:
        if not self.failed:
            self.failed = True
            log.warning("the recording %s ends here: %s", self._path, why)
