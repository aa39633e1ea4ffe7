"""The one way in for EEG in any format, with the audio and the labels that go with it."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath
from edgeaad.files.audio import read_audio
from edgeaad.files.dataset import AUDIO_SUFFIXES, LABELS_SUFFIXES, find_beside
from edgeaad.files.electrodes import electrode_names
from edgeaad.files.labels import read_labels
from edgeaad.files.readers import FORMATS, find_format
from edgeaad.files.readers.hints import Hints
from edgeaad.files.readers.mne_raw import Raw, from_raw
from edgeaad.files.recording import MAX_BYTES, Recording
from edgeaad.files.text import SAVE_AS_UTF8, printable

log = logging.getLogger(__name__)


def load_recording(
    source: StrPath | Raw,
    channels: Sequence[str] | None = None,
    *,
    audio: StrPath | None = None,
    labels: StrPath | Literal[False] | None = None,
    electrodes: str | Sequence[str] | None = None,
    fs: float | None = None,
    measure_fs: bool = False,
    board: str | None = None,
    gain: int | None = None,
    unit: str | None = None,
    stream: str | None = None,
) -> Recording:
    """Read a file of EEG, or an MNE `Raw`, in µV and with NaN for each lost sample.

    channels    keep only these, in this order
    audio       a file with a talker in each channel, which starts with the EEG
    labels      a CSV of times, or False for no labels at all
    electrodes  a name for every channel, or the name of a map such as "ceegrid"
    fs          the rate, where the file holds none; or a correction of up to 3 %
    measure_fs  take the rate from the file's time column
    board       BrainFlow's name or id of the board that wrote a BrainFlow CSV
    gain        the amplifier's, for an SD card's file (default 24)
    unit        of the channels of an EDF or XDF file that state none (default "uV")
    stream      the name or id of a stream in an XDF file

    Audio or labels that `trial.txt` lacks come from `trial.wav` and `trial.labels.csv` beside it.
    """
    if not isinstance(source, str | os.PathLike | Raw):
        raise InputError(f"give a path or an MNE Raw, not a {type(source).__name__}")
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and not path.is_file():
        raise InputError(f"there is no recording {path}; name a file of EEG")
    audio_beside = find_beside(path, AUDIO_SUFFIXES) if path and not audio else None
    hints = Hints(fs, measure_fs, board, gain, unit, stream, channels, bool(audio or audio_beside))
    try:
        recording = from_raw(source) if isinstance(source, Raw) else _read(Path(source), hints)
        recording = _relabelled(recording, electrodes, channels, hints)
        if labels is False:
            recording = replace(recording, attended=None, direction=None)
        elif path and not labels and recording.attended is None and recording.direction is None:
            labels = find_beside(path, LABELS_SUFFIXES)
        if labels:
            sampled = read_labels(Path(labels), len(recording.eeg), recording.fs)
            recording = replace(recording, **sampled)  # type: ignore[arg-type]
        audio = audio or (None if recording.n_talkers else audio_beside)
        return _with_audio(recording, audio) if audio else recording
    except InputError as error:
        raise InputError(printable(f"{path or 'the Raw'}: {error}")) from error
    except MemoryError as error:
        raise InputError(f"{path or 'the Raw'} does not fit in this machine's memory") from error


def _read(path: Path, hints: Hints) -> Recording:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 30} GiB; split it")
    if format_ := find_format(path):
        return format_.read(path, hints)
    names = ", ".join(format_.name for format_ in FORMATS)
    raise InputError(f"it is not a recording in a known format ({names}); {SAVE_AS_UTF8}")


def _relabelled(
    recording: Recording,
    electrodes: str | Sequence[str] | None,
    channels: Sequence[str] | None,
    hints: Hints,
) -> Recording:
    if hints.fs and not hints.measure_fs:
        recording = replace(recording, fs=hints.rate(recording.fs))
    if electrodes:
        listed = electrodes if isinstance(electrodes, str) else ",".join(electrodes)
        recording = replace(recording, channels=electrode_names(listed, len(recording.channels)))
    return recording if channels is None else recording.pick(channels)


def _with_audio(recording: Recording, path: StrPath) -> Recording:
    audio, audio_fs = read_audio(path)
    if (heard := len(audio) / audio_fs) < 0.9 * recording.duration:
        log.warning("%s ends after %.1f s of the EEG's %.1f s", path, heard, recording.duration)
    return replace(recording, envelopes=None, audio=audio, audio_fs=audio_fs, sources=None)
