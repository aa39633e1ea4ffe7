"""The KU Leuven two-talker data set as it is distributed: S1.mat to S16.mat, and `stimuli`."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError, import_extra
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Int32
from edgeaad.native.envelope import Envelope

# BioSemi's order, in which Cz is the 48th.
CHANNELS = (
    "Fp1 AF7 AF3 F1 F3 F5 F7 FT7 FC5 FC3 FC1 C1 C3 C5 T7 TP7 CP5 CP3 CP1 P1 P3 P5 P7 P9 PO7 PO3 O1 "
    "Iz Oz POz Pz CPz Fpz Fp2 AF8 AF4 AFz Fz F2 F4 F6 F8 FT8 FC6 FC4 FC2 FCz Cz C2 C4 C6 T8 TP8 "
    "CP6 CP4 CP2 P2 P4 P6 P8 P10 PO8 PO4 O2"
)
EARS = "L", "R"
LISTENER = re.compile(r"S(\d+)\.mat", re.IGNORECASE)
STIMULUS = re.compile(r"(?P<repeat>rep_)?(?P<part>part\d+)_track[12]_\w+\.wav")


def find_listener_files(path: Path) -> dict[str, Path]:
    """The listeners in the set's folder, or the one that `path` is, by names that sort."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    matches = ((LISTENER.fullmatch(file.name), file) for file in files if file.is_file())
    return dict(sorted((f"S{int(match[1]):02}", file) for match, file in matches if match))


def read_trials(path: Path) -> Iterator[Recording]:
    """One listener's trials. Talker 0 is track 1, and direction 0 is the left ear."""
    io = import_extra("scipy.io", "files")
    try:
        trials = io.loadmat(path, variable_names=["trials"], simplify_cells=True)["trials"]
        for trial in [trials] if isinstance(trials, dict) else trials:
            yield _recording(trial, path.parent / "stimuli")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (
        io.matlab.MatReadError,
        LookupError,
        ValueError,
        TypeError,
        OSError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is not laid out as the KU Leuven set is ({error!r})"
        ) from error


def _recording(trial: dict[str, Any], stimuli: Path) -> Recording:
    eeg, fs = (
        np.asarray(trial["RawData"]["EegData"], np.float32),
        float(trial["FileHeader"]["SampleRate"]),
    )
    played = STIMULUS.fullmatch(trial["stimuli"][0])
    if not played:
        raise InputError(f"the stimulus {trial['stimuli'][0]!r} is not named as the set's are")
    envelopes = np.full((len(eeg), 2), np.nan, np.float32)
    for talker in range(2):  # the dry version, whichever was played
        name = f"{played['repeat'] or ''}{played['part']}_track{talker + 1}_dry.wav"
        envelope = _envelope(stimuli / name, fs)[: len(eeg)]
        envelopes[: len(envelope), talker] = envelope
    return Recording(
        eeg,
        fs,
        tuple(CHANNELS.split()),
        envelopes,
        sources=("track1", "track2"),
        attended=np.full(len(eeg), (1, 2).index(trial["attended_track"])),
        direction=np.full(len(eeg), EARS.index(trial["attended_ear"])),
        stimulus=played["part"],  # a repetition is the start of the same part
    )


@cache
def _envelope(path: Path, fs: float) -> Int32:
    soundfile = import_extra("soundfile", "files")
    if not path.is_file():
        raise InputError(f"there is no {path}; unpack the set's stimuli beside its .mat files")
    audio, audio_fs = soundfile.read(path, dtype="float32", always_2d=True)
    return Envelope(audio_fs, 1, fs).process(audio.mean(axis=1, keepdims=True))[:, 0]
