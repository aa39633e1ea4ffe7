"""Audio from a sound device's inputs, or played to its outputs. PortAudio is imported on use."""

import time
from collections import deque
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError, import_extra
from edgeaad.sources.audio import AudioBlock, EegClock, RecordedAudio, one_channel

BLOCK_SECONDS = 0.02
LATENCY_SECONDS = 0.08
QUEUE_BLOCKS = 250  # how long a pause of the live loop may last before audio is lost
HIGHEST_FS = 48000  # more would only cost time

Kind = Literal["input", "output"]


def _portaudio() -> Any:
    try:
        return import_extra("sounddevice", "audio")
    except OSError as error:
        raise InputError(
            f"sound devices need PortAudio ({error}): run `sudo apt install libportaudio2`"
        ) from error


def _find_device(name: str, kind: Kind) -> Any:
    """By index, or by words of its name."""
    sounddevice = _portaudio()
    try:
        return sounddevice.query_devices(int(name) if name.isdecimal() else name, kind)
    except (ValueError, OverflowError, sounddevice.PortAudioError) as error:
        usable = [d for d in sounddevice.query_devices() if d[f"max_{kind}_channels"]]
        listing = ", ".join(f"{device['index']} ({device['name']})" for device in usable)
        raise InputError(
            f"{name} does not name one sound {kind}: "
            + (f"choose from {listing}" if usable else "none is connected")
        ) from error


class _Stream:
    """A PortAudio stream whose callback queues what the listener hears, with its time."""

    def __init__(self, device: Any, kind: Kind, fs: float, n_talkers: int) -> None:
        self.fs, self.n_talkers = fs, n_talkers
        self.ended = False
        self._block_frames = round(fs * BLOCK_SECONDS)
        self._heard: deque[AudioBlock] = deque(maxlen=QUEUE_BLOCKS)
        self._sounddevice, self._name = _portaudio(), f"the sound {kind} {device['name']}"
        if device[f"max_{kind}_channels"] == 1:
            raise one_channel(self._name)
        stream = (
            self._sounddevice.InputStream if kind == "input" else self._sounddevice.OutputStream
        )
        try:
            self._stream = stream(
                samplerate=fs,
                blocksize=self._block_frames,
                device=device["index"],
                channels=n_talkers,
                dtype="float32",
                latency=LATENCY_SECONDS,
                callback=self._exchange,
            )
        except self._sounddevice.PortAudioError as error:
            raise self._refusal(error) from error

    def _refusal(self, error: Exception) -> InputError:
        return InputError(
            f"{self._name} cannot run with {self.n_talkers} channels at {self.fs:g} Hz ({error}): "
            "close what else is using it, or choose another"
        )

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        """PortAudio's callback, on a thread of its own."""
        raise NotImplementedError

    def _note(self, frames: NDArray[Any], starts_in: float) -> None:
        self._heard.append(AudioBlock(frames, time.monotonic() + starts_in + len(frames) / self.fs))

    def start(self) -> None:
        try:
            self._stream.start()
        except self._sounddevice.PortAudioError as error:
            raise self._refusal(error) from error

    def read(self, eeg: EegClock) -> AudioBlock | None:
        now, blocks = time.monotonic(), []
        while self._heard and self._heard[0].time <= now:
            blocks.append(self._heard.popleft())
        if not blocks:
            return None
        return AudioBlock(np.concatenate([block.frames for block in blocks]), blocks[-1].time)

    def close(self) -> None:
        self._stream.close()


class SoundInput(_Stream):
    """The first `n_talkers` inputs of a device."""

    def __init__(self, name: str, n_talkers: int = 2) -> None:
        device = _find_device(name, "input")
        super().__init__(device, "input", min(device["default_samplerate"], HIGHEST_FS), n_talkers)

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        # Some host APIs give no times, and then only the nominal latency is known.
        captured = clock.inputBufferAdcTime
        age = clock.currentTime - captured if captured else self._stream.latency
        self._note(frames.copy(), -max(age, n_frames / self.fs))


class Playback(_Stream):
    """Plays `recording`, a talker to each output, and reports each frame once it has sounded."""

    def __init__(self, recording: RecordedAudio, name: str) -> None:
        super().__init__(_find_device(name, "output"), "output", recording.fs, recording.n_talkers)
        self._recording = recording
        self._unplayed: deque[NDArray[Any]] = deque()

    def _read_ahead(self) -> None:
        """Keeps the file's reads, which may be slow, out of the callback."""
        while len(self._unplayed) < QUEUE_BLOCKS:
            frames = self._recording.take(self._block_frames)
            if frames is None:
                return
            self._unplayed.append(frames)

    def _exchange(self, frames: NDArray[Any], n_frames: int, clock: Any, status: Any) -> None:
        frames.fill(0)
        if not self._unplayed and self._recording.ended:
            return
        if self._unplayed:
            frames[: len(self._unplayed[0])] = self._unplayed[0]
        sounds = clock.outputBufferDacTime
        self._note(frames.copy(), sounds - clock.currentTime if sounds else self._stream.latency)
        if self._unplayed:
            self._unplayed.popleft()

    def start(self) -> None:
        self._read_ahead()
        super().start()

    def read(self, eeg: EegClock) -> AudioBlock | None:
        self._read_ahead()
        block = super().read(eeg)
        self.ended = self._recording.ended and not self._unplayed and not self._heard
        return block
