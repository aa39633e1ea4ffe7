"""Audio from a sound device's inputs, or played to its outputs."""

import time
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.files.audio import check_talkers
from edgeaad.sources.audio import AudioBlock, EegClock, RecordedAudio
from edgeaad.sources.connection import Connection
from edgeaad.sources.portaudio import BLOCK_SECONDS, SoundCard, Stream

QUEUE_BLOCKS = 250  # how long a pause of the live loop may last before audio is lost
OVERDUE_SECONDS = 0.1
HIGHEST_FS = 48000  # more would only cost time


class _SoundDevice:
    """Queues what the listener hears, with its time, and reconnects after a fault."""

    follows_eeg = False

    def __init__(self, card: SoundCard, fs: float, n_talkers: int) -> None:
        check_talkers(card.info[f"max_{card.kind}_channels"], card.name)
        self.fs, self.n_talkers = fs, n_talkers
        self.ended = False
        self._card = card
        self._heard: deque[AudioBlock] = deque(maxlen=QUEUE_BLOCKS)
        self._connection = Connection(card.name, self._open(), self._reopen)

    def _open(self) -> Stream:
        stream = Stream(self._card, self.fs, self.n_talkers, self._exchange)
        self._latency = stream.latency
        return stream

    def _reopen(self) -> Stream:
        self._heard.clear()
        self._card.find_again()
        return self._open()

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        """PortAudio's callback, on a thread of its own."""
        raise NotImplementedError

    def _note(self, frames: NDArray[Any], starts_in: float) -> None:
        self._heard.append(AudioBlock(frames, time.monotonic() + starts_in + len(frames) / self.fs))

    def start(self) -> None:
        self._connection.start()

    def read(self, eeg: EegClock) -> AudioBlock | None:
        return self._connection.read(self._take_heard)

    def _take_heard(self, stream: Stream) -> AudioBlock | None:
        stream.check()
        now, blocks = time.monotonic(), []
        while self._heard and self._heard[0].time <= now:
            blocks.append(self._heard.popleft())
        if not blocks:
            return None
        return AudioBlock(np.concatenate([block.frames for block in blocks]), blocks[-1].time)

    def close(self) -> None:
        self._connection.close()


class SoundInput(_SoundDevice):
    """The first `n_talkers` inputs of a device."""

    def __init__(self, name: str, n_talkers: int = 2) -> None:
        card = SoundCard(name, "input")
        super().__init__(card, min(card.info["default_samplerate"], HIGHEST_FS), n_talkers)

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        # Some host APIs give no times, and then only the nominal latency is known.
        captured = clock.inputBufferAdcTime
        age = clock.currentTime - captured if captured else self._latency
        self._note(frames.copy(), -max(age, n_frames / self.fs))


class Playback(_SoundDevice):
    """Plays `recording`, a talker to each output, and reports each frame once it has sounded.

    While the device is away, the recording is paused.
    """

    def __init__(self, recording: RecordedAudio, name: str) -> None:
        super().__init__(SoundCard(name, "output"), recording.fs, recording.n_talkers)
        self._recording = recording
        self._unplayed: deque[NDArray[Any]] = deque()
        self._asked_at = 0.0

    def _read_ahead(self) -> None:
        """Keeps the file's reads, which may be slow, out of the callback."""
        while len(self._unplayed) < QUEUE_BLOCKS:
            frames = self._recording.take(round(self.fs * BLOCK_SECONDS))
            if frames is None:
                return
            self._unplayed.append(frames)

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        self._asked_at = time.monotonic()
        frames.fill(0)
        if not self._unplayed and self._recording.ended:
            return
        if self._unplayed:
            frames[: len(self._unplayed[0])] = self._unplayed[0]
        sounds = clock.outputBufferDacTime
        self._note(frames.copy(), sounds - clock.currentTime if sounds else self._latency)
        if self._unplayed:
            self._unplayed.popleft()

    def start(self) -> None:
        self._read_ahead()
        super().start()

    def _take_heard(self, stream: Stream) -> AudioBlock | None:
        """What a stalled device has taken may never sound, and would hide the stall for as long."""
        if time.monotonic() - self._asked_at > OVERDUE_SECONDS:
            stream.check()
            return None
        return super()._take_heard(stream)

    def read(self, eeg: EegClock) -> AudioBlock | None:
        if self.ended:
            return None  # a silence that is no fault
        self._read_ahead()
        block = super().read(eeg)
        self.ended = self._recording.ended and not self._unplayed and not self._heard
        return block
