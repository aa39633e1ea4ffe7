"""A synthetic band: a seeded piece for flute, piano, bass and drums, each on a stem of its own."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

AUDIO_FS = 16000
PENTATONIC = np.array([0, 3, 5, 7, 10])
STEP_SECONDS = 0.125  # a semiquaver at 120 beats a minute
LONGEST_STEPS = 4
RMS = 0.06

Wave = NDArray[np.float32]


class Voice(NamedTuple):
    sound: Callable[[int, NDArray[np.float64]], NDArray[np.float64]]  # of a note, over time
    lowest: int  # as a MIDI note
    rests: float  # the share of its time


def _tone(note: int, t: NDArray[np.float64], levels: list[float]) -> NDArray[np.float64]:
    phase = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * t
    return np.asarray(levels @ np.sin(np.outer(np.arange(1, len(levels) + 1), phase)))


def _flute(note: int, t: NDArray[np.float64]) -> NDArray[np.float64]:
    return _tone(note, t + 1e-4 * np.sin(2 * np.pi * 5 * t), [1, 0.3, 0.1]) * -np.expm1(-t / 0.04)


def _piano(note: int, t: NDArray[np.float64]) -> NDArray[np.float64]:
    return _tone(note, t, [1, 0.7, 0.5, 0.4, 0.25, 0.2, 0.1, 0.05]) * np.exp(-t / 0.2)


def _bass(note: int, t: NDArray[np.float64]) -> NDArray[np.float64]:
    return _tone(note, t, [1, 0.8, 0.5, 0.3, 0.2, 0.1]) * np.exp(-t / 0.3)


def _drum(note: int, t: NDArray[np.float64]) -> NDArray[np.float64]:
    """A kick, a snare or a hi-hat."""
    noise = np.random.default_rng(note).standard_normal(len(t))
    kick = np.sin(2 * np.pi * (55 * t - 4 * np.exp(-t / 0.03))) * np.exp(-t / 0.08)
    snare, hat = 0.5 * noise * np.exp(-t / 0.05), 0.3 * np.gradient(noise) * np.exp(-t / 0.02)
    return np.asarray((kick, snare, hat)[note % 3])


VOICES = {
    "flute": Voice(_flute, 69, 0.2),
    "piano": Voice(_piano, 57, 0.15),
    "bass": Voice(_bass, 33, 0.1),
    "drums": Voice(_drum, 0, 0.1),
}


def play(instrument: str, seconds: float, seed: int) -> Wave:
    """The instrument's stem of the piece with this `seed`, at `AUDIO_FS`."""
    rng = np.random.default_rng([seed, list(VOICES).index(instrument)])
    n_notes = int(seconds / STEP_SECONDS) + 1
    lengths = rng.integers(1, LONGEST_STEPS + 1, n_notes)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), n_notes) + 1]
    octaves, degrees = np.divmod(rng.integers(8, size=len(lengths)), len(PENTATONIC))
    notes = VOICES[instrument].lowest + 12 * octaves + PENTATONIC[degrees]
    levels = rng.uniform(0.5, 1, len(lengths)) * (
        rng.random(len(lengths)) > VOICES[instrument].rests
    )
    played = zip(notes.tolist(), lengths.tolist(), levels.tolist(), strict=True)
    stem = np.concatenate([level * _note(instrument, note, n) for note, n, level in played])
    return np.asarray(stem[: round(seconds * AUDIO_FS)] * (RMS / (stem.std() or 1)))


@cache
def _note(instrument: str, note: int, n_steps: int) -> Wave:
    t = np.arange(round(n_steps * STEP_SECONDS * AUDIO_FS)) / AUDIO_FS
    fade = np.minimum(np.minimum(t / 0.003, t[::-1] / 0.02), 1)
    return np.asarray(VOICES[instrument].sound(note, t) * fade, np.float32)
