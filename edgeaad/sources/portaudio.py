"""PortAudio's devices and streams, through replugging. PortAudio is imported on use."""

import atexit
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from edgeaad.errors import InputError, import_extra

BLOCK_SECONDS = 0.02
LATENCY_SECONDS = 0.08

Kind = Literal["input", "output"]

_CARD_NUMBER = re.compile(r"(?<=\(hw:)\d+")  # as in "USB Audio: - (hw:1,0)"
_in_use = threading.Lock()  # PortAudio is not safe across threads
_open_streams: set["Stream"] = set()


def load_sounddevice() -> Any:
    try:
        return import_extra("sounddevice", "audio")
    except OSError as error:
        raise InputError(
            f"sound devices need PortAudio ({error}): run `sudo apt install libportaudio2`"
        ) from error


def _skip_shutdown_if_stuck() -> None:
    """PortAudio must not be shut down under a thread that still waits in it."""
    if not _in_use.acquire(blocking=False):
        atexit.unregister(load_sounddevice()._exit_handler)


class SoundCard:
    """The device with this index, or these words in its name."""

    def __init__(self, name: str, kind: Kind) -> None:
        self.kind, self._sounddevice = kind, load_sounddevice()
        atexit.unregister(_skip_shutdown_if_stuck)
        atexit.register(_skip_shutdown_if_stuck)  # after sounddevice's own, so that it runs first
        try:
            self.info = self._sounddevice.query_devices(
                int(name) if name.isdecimal() else name, kind
            )
        except (ValueError, OverflowError, self._sounddevice.PortAudioError) as error:
            listing = ", ".join(f"{d['index']} ({d['name']})" for d in self._usable())
            raise InputError(
                f"{name} does not name one sound {kind}: "
                + (f"choose from {listing}" if listing else "none is connected")
            ) from error
        self.name = f"the sound {kind} {self.info['name']}"
        self._others = {device["name"] for device in self._usable()} - {self.info["name"]}

    def find_again(self) -> None:
        """Look for the same device under any number. A twin that was there before will not do."""
        with _in_use:
            if not _open_streams:  # a restart would close them
                self._restart_portaudio()
            found = [device for device in self._usable() if self._is_the_same(device)]
        if not found:
            raise InputError(f"{self.name} is not connected")
        self.info = found[0]

    def _usable(self) -> list[Any]:
        return [d for d in self._sounddevice.query_devices() if d[f"max_{self.kind}_channels"]]

    def _is_the_same(self, device: Any) -> bool:
        ours, theirs = (
            (d["hostapi"], _CARD_NUMBER.sub("", d["name"])) for d in (self.info, device)
        )
        return ours == theirs and device["name"] not in self._others

    def _restart_portaudio(self) -> None:
        """It lists the devices only as it starts."""
        try:
            if self._sounddevice._initialized:
                self._sounddevice._terminate()
            with _keeping_the_log():
                self._sounddevice._initialize()
        except self._sounddevice.PortAudioError as error:
            raise InputError(f"PortAudio cannot start ({error})") from error


@contextmanager
def _keeping_the_log() -> Iterator[None]:
    """sounddevice shuts standard error while PortAudio starts, to other threads' messages too."""
    handlers = [
        handler
        for handler in logging.root.handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.__stderr__
    ]
    with os.fdopen(os.dup(2), "w") as kept:
        for handler in handlers:
            handler.setStream(kept)
        try:
            yield
        finally:
            for handler in handlers:
                handler.setStream(sys.__stderr__)


class Stream:
    """Blocks of float32 frames, to or from `callback` on PortAudio's thread."""

    def __init__(
        self, card: SoundCard, fs: float, n_channels: int, callback: Callable[..., None]
    ) -> None:
        self._sounddevice = sounddevice = load_sounddevice()
        self._failure = f"{card.name} cannot run with {n_channels} channels at {fs:g} Hz"
        make = sounddevice.InputStream if card.kind == "input" else sounddevice.OutputStream
        with self._calling():
            self._stream = make(
                samplerate=fs,
                blocksize=round(fs * BLOCK_SECONDS),
                device=card.info["index"],
                channels=n_channels,
                dtype="float32",
                latency=LATENCY_SECONDS,
                callback=callback,
            )
            _open_streams.add(self)
        self.latency: float = self._stream.latency

    def start(self) -> None:
        with self._calling():
            self._stream.start()

    def check(self) -> None:
        """Raises OSError if the stream has ended by itself."""
        with suppress(self._sounddevice.PortAudioError):
            if self._stream.active:
                return
        raise OSError("its stream has ended")

    def close(self) -> None:
        with _in_use:
            self._stream.close()
            _open_streams.discard(self)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with _in_use:
                yield
        except self._sounddevice.PortAudioError as error:
            raise InputError(
                f"{self._failure} ({error}): close what else is using it, or choose another"
            ) from error
