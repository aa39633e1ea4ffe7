"""Audio for a calibration: it does not run out, and its two talkers can trade sides."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.sources.audio import AudioFile, RecordedAudio
from edgeaad.sources.sound_device import Playback


class LoopedFile(AudioFile):
    """Starts again after its `duration`, in seconds."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.duration: float = self._file.frames / self.fs

    def _read_blocks(self) -> Iterable[NDArray[np.float32]]:
        while True:
            yield from super()._read_blocks()
            if not self._file.tell():
                raise InputError(f"{self._file.name} holds no sound; export it again")
            self._file.seek(0)


class SwappingPlayback(Playback):
    """While `swapped`, the outputs trade places. What it reports as heard stays by talker."""

    def __init__(self, recording: RecordedAudio, name: str) -> None:
        super().__init__(recording, name)
        self.recording = recording
        self.swapped = self._was_swapped = False

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        super()._exchange(frames, n_frames, clock, status)
        before, self._was_swapped = self._was_swapped, self.swapped
        if before or self._was_swapped:
            share = np.linspace(before, self._was_swapped, n_frames)[:, None]  # a jump would click
            frames += share * (frames[:, ::-1] - frames)
