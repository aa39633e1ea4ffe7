"""Audio files with a talker in each channel."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError, import_extra
from edgeaad.files.atomic import StrPath


def read_audio(path: StrPath) -> tuple[NDArray[np.float32], int]:
    """The samples, (n_samples, n_talkers), and their rate."""
    soundfile = import_extra("soundfile", "audio")
    if not Path(path).is_file():
        raise InputError(f"there is no audio file {path}")
    try:
        audio, audio_fs = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise InputError(f"cannot read {path} as audio; use WAV, FLAC or OGG ({error})") from error
    if audio.shape[1] < 2:
        raise InputError(
            f"{path} has one channel, and edgeaad does not separate talkers: "
            "give a file with each talker in a channel of its own"
        )
    return audio, audio_fs
