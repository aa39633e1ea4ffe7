"""Audio files with a talker in each channel."""

import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError, import_extra
from edgeaad.files.atomic import StrPath
from edgeaad.files.recording import MAX_BYTES
from edgeaad.native.quantize import quantize_audio

MaybeAudio = tuple[np.ndarray, int] | tuple[None, None]  # samples and their rate


@contextmanager
def open_audio(path: StrPath) -> Iterator[Any]:
    """A `soundfile.SoundFile`, whose failures become messages."""
    soundfile = import_extra("soundfile", "audio")
    if not Path(path).is_file():
        raise InputError(f"there is no audio file {path}")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except (soundfile.SoundFileError, TypeError) as error:  # the latter for a headerless .raw
        raise InputError(f"cannot read {path} as audio; use WAV, FLAC or OGG ({error})") from error


def check_talkers(n_channels: int, source: object) -> None:
    if n_channels < 2:
        raise InputError(
            f"{source} has one channel, and edgeaad does not separate talkers: "
            "give each talker a channel of its own"
        )


def read_audio(path: StrPath) -> tuple[NDArray[np.float32], int]:
    """The samples, (n_samples, n_talkers), and their rate."""
    with open_audio(path) as file:
        check_talkers(file.channels, path)
        if file.frames * file.channels * 4 > MAX_BYTES:
            raise InputError(f"{path} is cut short or unpacks to over {MAX_BYTES >> 30} GiB")
        return file.read(dtype="float32"), file.samplerate


def write_wav(path: Path, blocks: Iterable[np.ndarray], n_channels: int, audio_fs: int) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((n_channels, 2, audio_fs, 0, "NONE", ""))
        for block in blocks:
            file.writeframesraw(quantize_audio(block, n_channels).tobytes())
