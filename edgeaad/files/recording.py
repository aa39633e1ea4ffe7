"""One trial of EEG with what was heard and attended, and its `.npz` file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, replacing
from edgeaad.files.channels import check_distinct, find_channels

FORMAT_VERSION = 1
MAX_BYTES = 16 * 2**30  # of any file that is read, and of what it unpacks to
UNKNOWN, MAX_LABEL = -1, 127


@dataclass(frozen=True, eq=False)
class Recording:
    """Arrays are time first, and NaN marks a lost sample.

    `eeg` is (n, n_channels) in µV. What was heard is either `envelopes`, (n, n_talkers) in any
    unit, or `audio`, (m, n_talkers) starting with the EEG. The labels `attended` (a talker) and
    `direction` (a class) are (n,), and -1 where unknown. Trials that share any audio have the
    same `stimulus`, and are held out together. `sources` names the talkers or instruments, and
    `tags`, such as "genre=pop", put a trial in subsets of a music evaluation.
    """

    eeg: NDArray[Any]
    fs: float
    channels: tuple[str, ...]
    envelopes: NDArray[Any] | None = None
    audio: NDArray[Any] | None = None
    audio_fs: float | None = None
    sources: tuple[str, ...] | None = None
    attended: NDArray[Any] | None = None
    direction: NDArray[Any] | None = None
    stimulus: str | None = None
    tags: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        readers = {
            "eeg": _table, "envelopes": _table, "audio": _table,
            "fs": _rate, "audio_fs": _rate,
            "channels": _names, "sources": _names, "tags": _names,
            "attended": _labels, "direction": _labels, "stimulus": _text,
        }  # fmt: skip
        for name, read in readers.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, read(value, name))
        self._check_agreement()

    def _check_agreement(self) -> None:
        if self.eeg.shape[1] != len(self.channels):
            raise InputError(
                f"eeg must have shape (n_samples, {len(self.channels)}), time first and a column "
                f"per name in channels, not {self.eeg.shape}"
            )
        check_distinct(self.channels)
        for name in ("envelopes", "attended", "direction"):
            if (array := getattr(self, name)) is not None and len(array) != len(self.eeg):
                raise InputError(
                    f"{name} must have a row for each of the {len(self.eeg)} EEG samples, "
                    f"time first, not shape {array.shape}"
                )
        if self.audio is not None and self.audio_fs is None:
            raise InputError("audio needs its rate: add audio_fs")
        if self.n_talkers and self.attended is not None and self.attended.max() >= self.n_talkers:
            raise InputError(
                f"attended holds {self.attended.max()}, but the {self.n_talkers} talkers are "
                "numbered from 0, with -1 for unknown"
            )

    @property
    def n_talkers(self) -> int:
        """0 where there is neither audio nor envelopes."""
        heard = self.envelopes if self.envelopes is not None else self.audio
        return 0 if heard is None else int(heard.shape[1])

    @property
    def duration(self) -> float:
        return len(self.eeg) / self.fs

    def pick(self, channels: Sequence[str]) -> Self:
        """The same recording with only these channels, in this order."""
        if tuple(channels) == self.channels:
            return self
        columns = find_channels(self.channels, channels)
        names = tuple(self.channels[column] for column in columns)
        return replace(self, eeg=self.eeg.take(columns, axis=1), channels=names)

    def cut(self, start: int, stop: int) -> Self:
        """These samples of the EEG, with what was heard and attended meanwhile."""
        timed = "eeg", "envelopes", "attended", "direction"
        cut = {key: rows[start:stop] for key in timed if (rows := getattr(self, key)) is not None}
        if self.audio is not None and self.audio_fs:
            first, last = (round(edge * self.audio_fs / self.fs) for edge in (start, stop))
            cut["audio"] = self.audio[min(first, len(self.audio) - 1) : last]
        return replace(self, **cut)

    def save(self, path: StrPath) -> None:
        present = {name: value for name, value in vars(self).items() if value is not None}
        with replacing(path) as file:
            np.savez(file, format_version=FORMAT_VERSION, **present)


def _table(values: ArrayLike, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "fiu":
        column = "channel" if name == "eeg" else "talker"
        raise InputError(
            f"{name} must be real numbers of shape (n_samples, n_{column}s), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array


def _rate(value: ArrayLike, name: str) -> float:
    array = np.asarray(value)
    if array.size != 1 or array.dtype.kind not in "fiu" or not 0 < array.item() < np.inf:
        raise InputError(f"{name} must be one positive number, the rate in Hz")
    return float(array.item())


def _names(values: ArrayLike, name: str) -> tuple[str, ...]:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "US":
        raise InputError(f"{name} must be a list of text, not {array.dtype} of shape {array.shape}")
    return tuple(np.char.decode(array).tolist() if array.dtype.kind == "S" else array.tolist())


def _text(value: ArrayLike, name: str) -> str:
    if np.size(value) != 1:
        raise InputError(f"{name} must be one text")
    return _names(np.ravel(value), name)[0]


def _labels(values: ArrayLike, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    fits = array.dtype.kind in "biuf" and ((array >= UNKNOWN) & (array <= MAX_LABEL)).all()
    if array.ndim != 1 or not fits or (array != array.astype(np.int8)).any():
        raise InputError(
            f"{name} must have shape (n_samples,) and hold whole numbers from 0, or -1 for unknown"
        )
    return array.astype(np.int8)
