"""What the live loop asks of the talkers' audio, and audio that follows the EEG's clock."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.files.audio import check_talkers, open_audio

FILE_BLOCK_FRAMES = 4096


class AudioBlock(NamedTuple):
    frames: NDArray[Any]  # (n, n_talkers), following on from the last block
    time: float  # when the last frame was heard, by `time.monotonic`


class EegClock(NamedTuple):
    """How far the EEG has come, lost samples included, and when it got there."""

    seconds: float
    time: float


class Audio(Protocol):
    fs: float
    n_talkers: int
    ended: bool  # everything has been read
    follows_eeg: bool  # it has no clock of its own, and is read in step with the EEG

    def start(self) -> None: ...

    def read(self, eeg: EegClock) -> AudioBlock | None:
        """What has been heard since the last call. Never waits."""

    def close(self) -> None: ...


class RecordedAudio:
    """Audio that starts with the EEG's first sample and keeps to the EEG's clock, at any speed.

    `blocks` yields arrays (n, n_talkers), is read only as far as needed, and may be endless.
    """

    follows_eeg = True

    def __init__(self, blocks: Iterable[NDArray[Any]], fs: float, n_talkers: int) -> None:
        self.fs, self.n_talkers = fs, n_talkers
        self.ended = False
        self._blocks = iter(blocks)
        self._unread: NDArray[Any] = np.empty((0, n_talkers))
        self._frames_read = 0

    def start(self) -> None:
        """There is nothing to start: the EEG leads."""

    def read(self, eeg: EegClock) -> AudioBlock | None:
        # Just past the EEG's end, so that rounding never holds an envelope sample back.
        frames = self.take(int(eeg.seconds * self.fs) + 1 - self._frames_read if eeg.seconds else 0)
        if frames is None:
            return None
        return AudioBlock(frames, eeg.time + self._frames_read / self.fs - eeg.seconds)

    def take(self, n_frames: int) -> NDArray[Any] | None:
        """The next frames: fewer at the end, and None if there are none."""
        parts = []
        while n_frames > 0 and not self.ended:
            if len(self._unread):
                parts.append(self._unread[:n_frames])
                self._unread = self._unread[n_frames:]
                self._frames_read += len(parts[-1])
                n_frames -= len(parts[-1])
            elif (block := next(self._blocks, None)) is not None:
                self._unread = block
            else:
                self.ended = True
        return np.concatenate(parts) if parts else None

    def close(self) -> None:
        """There is nothing to release."""


class AudioFile(RecordedAudio):
    """A file with a talker in each channel, read as it is needed."""

    def __init__(self, path: str | Path) -> None:
        with ExitStack() as opened:
            self._file = opened.enter_context(open_audio(path))
            check_talkers(self._file.channels, path)
            self._opened = opened.pop_all()
        super().__init__(self._read_blocks(), self._file.samplerate, self._file.channels)

    def _read_blocks(self) -> Iterable[NDArray[np.float32]]:
        try:
            while len(block := self._file.read(FILE_BLOCK_FRAMES, dtype="float32")):
                yield block
        except RuntimeError as error:  # the base of libsndfile's errors
            raise InputError(f"{self._file.name} is damaged; export it again ({error})") from error

    def close(self) -> None:
        self._opened.close()
