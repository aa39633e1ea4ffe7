"""The recording of a live run: append-only, so that whatever reached the disk can be read.

docs/keeping.md gives its bytes.
"""

import json
import logging
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath
from edgeaad.files.model import Model
from edgeaad.files.readers.hints import Hints
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Int32, Mask
from edgeaad.native.quantize import AUDIO_VALID, COUNTS_PER_UV, EEG_VALID, LOST_VALUE
from edgeaad.native.steering import MAX_TALKERS

log = logging.getLogger(__name__)

MAGIC = b"\x89EAADREC"
VERSION = 1
HEAD, MODEL, ROWS, DECISIONS = b"HEAD", b"MODL", b"ROWS", b"DECS"
MAX_PAYLOAD_BYTES = 64 * 2**20
TAG_AND_LENGTH, U32 = struct.Struct("<4sI"), struct.Struct("<I")

Rows = NDArray[np.void]


@dataclass(frozen=True)
class Header:
    """`model` is the one the engine started from, and `settings` are its keyword arguments."""

    fs: float
    n_talkers: int  # 0 where there is no audio
    model: Model
    settings: dict[str, Any]

    @property
    def row(self) -> np.dtype[np.void]:
        samples = [("eeg", "<i4", (len(self.model.channels),))]
        samples += [("envelopes", "<i4", (self.n_talkers * self.model.n_features,))]
        return np.dtype([*samples, ("mask", "u1"), ("attended", "i1"), ("direction", "i1")])

    def to_bytes(self) -> bytes:
        fields = {"fs": self.fs, "n_talkers": self.n_talkers, "settings": self.settings}
        head = frame(HEAD, json.dumps(fields).encode())
        return MAGIC + U32.pack(VERSION) + head + frame(MODEL, self.model.to_bytes())


def frame(tag: bytes, payload: bytes) -> bytes:
    body = TAG_AND_LENGTH.pack(tag, len(payload)) + payload
    return body + U32.pack(zlib.crc32(body))


def is_journal(path: StrPath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


class Journal:
    """Reads as far as the first frame that is cut short or damaged."""

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        with self._path.open("rb") as file:
            self.header = _read_header(file)
            self._start = file.tell()

    def counts(self, columns: list[int]) -> Iterator[tuple[Int32, Int32 | None, Mask]]:
        """What the engine was given, on these channels, a frame at a time."""
        for rows in self._rows():
            envelopes = rows["envelopes"].copy() if self.header.n_talkers else None
            yield rows["eeg"].take(columns, axis=1), envelopes, rows["mask"].copy()

    def decisions(self) -> list[dict[str, Any]]:
        return [one for payload in self._payloads(DECISIONS) for one in json.loads(payload)]

    def recording(self) -> Recording:
        rows = np.frombuffer(b"".join(map(bytes, self._rows())), self.header.row)
        if not len(rows):
            raise InputError("the run ended before its first sample")
        by_talker = len(rows), self.header.n_talkers, self.header.model.n_features
        eeg = rows["eeg"] / COUNTS_PER_UV
        envelopes = rows["envelopes"].reshape(by_talker).sum(axis=2, dtype=float)
        eeg[rows["eeg"] == LOST_VALUE] = eeg[rows["mask"] & EEG_VALID == 0] = np.nan
        envelopes[rows["mask"] & AUDIO_VALID == 0] = np.nan
        attended, direction = (
            rows[name] if (rows[name] != UNKNOWN).any() else None
            for name in ("attended", "direction")
        )
        return Recording(
            eeg,
            self.header.fs,
            self.header.model.channels,
            envelopes if self.header.n_talkers else None,
            sources=self.header.settings.get("instruments"),
            attended=attended,
            direction=direction,
        )

    def _rows(self) -> Iterator[Rows]:
        row = self.header.row
        for payload in self._payloads(ROWS):
            if len(payload) % row.itemsize:
                raise InputError("its samples do not fit its channels: it is not edgeaad's work")
            yield np.frombuffer(payload, row)

    def _payloads(self, wanted: bytes) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            whole = file.seek(self._start)
            for tag, payload in _frames(file):
                whole = file.tell()
                if tag == wanted:
                    yield payload
        if (unread := self._path.stat().st_size - whole) > 0:
            log.warning(
                "%s is cut short or damaged at byte %d; its last %d bytes are left out",
                *(self._path, whole, unread),
            )


def read(path: Path, hints: Hints) -> Recording:
    return Journal(path).recording()


def _frames(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    while len(start := file.read(TAG_AND_LENGTH.size)) == TAG_AND_LENGTH.size:
        tag, length = TAG_AND_LENGTH.unpack(start)
        if length > MAX_PAYLOAD_BYTES:
            return
        payload = file.read(length)
        if file.read(U32.size) != U32.pack(zlib.crc32(payload, zlib.crc32(start))):
            return
        yield tag, payload


def _read_header(file: BinaryIO) -> Header:
    file.seek(len(MAGIC))
    if int.from_bytes(file.read(U32.size), "little") > VERSION:
        raise InputError("its format needs a newer edgeaad")
    found = dict(islice(_frames(file), 2))
    try:
        head, model = json.loads(found[HEAD]), Model.from_bytes(found[MODEL])
        header = Header(float(head["fs"]), int(head["n_talkers"]), model, dict(head["settings"]))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError("its start is cut short or damaged, so none of it can be read") from error
    if not 0 <= header.n_talkers <= MAX_TALKERS:
        raise InputError(f"it has {header.n_talkers} talkers, and the most is {MAX_TALKERS}")
    return header
