"""What a simulated listener of music is played: solos to learn from, and other passages to test."""

import logging
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.files.audio import open_audio
from edgeaad.files.recording import MAX_BYTES, Recording
from edgeaad.native.music import check_name
from edgeaad.simulation import band
from edgeaad.simulation.music import MusicListener, side_by_side

log = logging.getLogger(__name__)

SHORTEST_SECONDS = 2


class Repertoire(Protocol):
    """A passage may be shorter than was asked for, and is then played over and over."""

    names: tuple[str, ...]
    audio_fs: int

    def solo(self, name: str, seconds: float, number: int) -> NDArray[Any]: ...

    def part(self, name: str, seconds: float, number: int) -> NDArray[Any]:
        """In an ensemble. No solo holds any of it."""


class Band:
    """Synthetic instruments, with a new piece for every passage."""

    names, audio_fs = tuple(band.VOICES), band.AUDIO_FS

    def solo(self, name: str, seconds: float, number: int) -> NDArray[Any]:
        return band.play(name, seconds, 2 * number)

    def part(self, name: str, seconds: float, number: int) -> NDArray[Any]:
        return band.play(name, seconds, 2 * number + 1)


class Stems:
    """Audio files, named after their instruments. The first half of each gives its solos."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.names = tuple(path.stem.casefold() for path in paths)
        if len(set(self.names)) < max(len(paths), 2):
            raise InputError("give two or more stems, each with a file name of its own")
        for name in self.names:
            check_name(name)
        stems, rates = zip(*map(_read, paths), strict=True)
        if len(set(rates)) > 1:
            raise InputError(f"the stems differ in rate ({sorted(set(rates))} Hz); resample them")
        self.audio_fs, length = int(rates[0]), min(map(len, stems))
        if length < max(map(len, stems)):
            log.warning("the stems differ in length, so all end at %.1f s", length / self.audio_fs)
        self._halves = {
            name: np.split(stem[: length // 2 * 2], 2)
            for name, stem in zip(self.names, stems, strict=True)
        }
        for path, (solo, _) in zip(paths, self._halves.values(), strict=True):
            if not side_by_side({"solo": solo}).any():
                raise InputError(f"{path} is silent in the first half, which gives its solos")

    def solo(self, name: str, seconds: float, number: int) -> NDArray[Any]:
        return np.roll(self._halves[name][0], -round(number * seconds * self.audio_fs), axis=0)

    def part(self, name: str, seconds: float, number: int) -> NDArray[Any]:
        return np.roll(self._halves[name][1], -round(number * seconds * self.audio_fs), axis=0)


def _read(path: Path) -> tuple[NDArray[np.float32], int]:
    with open_audio(path) as file:
        fits = SHORTEST_SECONDS * file.samplerate <= file.frames <= MAX_BYTES // 8
        if not fits or file.channels > 2:
            raise InputError(
                f"{path} must be mono or stereo, from {SHORTEST_SECONDS} s to 12 hours"
            )
        return np.nan_to_num(file.read(dtype="float32", always_2d=True)), file.samplerate


def solos(
    listener: MusicListener, music: Repertoire, names: Sequence[str], n_each: int, seconds: float
) -> Iterator[Recording]:
    for name in names:
        for number in range(n_each):
            try:
                yield listener.hear(
                    {name: music.solo(name, seconds, number)}, music.audio_fs, seconds
                )
            except InputError as error:
                raise InputError(f"the solo of {name}: {error}") from error


def ensembles(
    listener: MusicListener,
    music: Repertoire,
    n_trials: int,
    seconds: float,
    switch_every: float | None = None,
) -> Iterator[tuple[Recording, NDArray[Any]]]:
    """Duets and trios in turn, each with its mixture, (n_samples, 1 or 2), which cannot clip."""
    sizes = (2, 3) if len(music.names) > 2 else (2,)
    line_ups = [cycle(combinations(music.names, size)) for size in sizes]
    for number, of_one_size in enumerate(islice(cycle(line_ups), n_trials)):
        stems = {name: music.part(name, seconds, number) for name in next(of_one_size)}
        mixture = np.asarray(sum(stem.reshape(len(stem), -1) for stem in stems.values()))
        trial = listener.hear(
            stems,
            music.audio_fs,
            seconds,
            attended=number // len(sizes) % len(stems),
            switch_every=switch_every,
            tags=[f"rendering={'stereo' if mixture.shape[1] == 2 else 'mono'}"],
        )
        looped = np.resize(mixture, (round(seconds * music.audio_fs), mixture.shape[1]))
        yield trial, looped / max(np.abs(mixture).max(), 1)
