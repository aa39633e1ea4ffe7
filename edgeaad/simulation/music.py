"""A simulated listener who attends to one instrument of any set of stems."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeaad.errors import InputError
from edgeaad.files.recording import Recording
from edgeaad.native.quantize import quantize_audio
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.scene import LoopedAudio, Scene

# Of the response to speech. Calibrated once by `tools/music.py calibrate`, so that the plain
# supervised decoder reconstructs a solo's envelope with a correlation of 0.1, and frozen.
MUSIC_STRENGTH = 0.79
FOLLOWED_HZ = 1, 9


class MusicListener(Listener):
    """Follows each instrument's broadband envelope, as a `Listener` does each talker's.

    It adapts to each one's level and liveliness, so that a quiet flute draws as strong a response
    as loud drums. `strength` scales that response. One column of `audio` is a solo.
    """

    def __init__(
        self, seed: int = 0, preset: str = "scalp", *, strength: float = 1.0, **settings: Any
    ) -> None:
        super().__init__(seed, preset, **settings)
        if not 0 <= strength < math.inf:
            raise InputError(f"the response's strength must be 0 or more, not {strength}")
        self._response_uv *= MUSIC_STRENGTH * strength

    def hear(
        self,
        stems: Mapping[str, ArrayLike],
        audio_fs: float,
        seconds: float,
        *,
        attended: int = 0,
        switch_every: float | None = None,
        tags: Sequence[str] = (),
    ) -> Recording:
        """A trial of one to four named stems, each mono or stereo, played over and over."""
        sized = copy(self)  # it shares the count of trials, so each has its own noise
        sized.n_talkers = len(stems)
        trial = sized.trial(
            seconds,
            attended=attended,
            switch_every=switch_every,
            audio=side_by_side(stems),
            audio_fs=audio_fs,
            with_audio=True,
        )
        return replace(trial, envelopes=None, sources=tuple(stems), tags=tuple(tags) or None)

    def _scene_of(self, audio: ArrayLike, audio_fs: float | None, with_audio: bool) -> Scene:
        scene = LoopedAudio(audio, audio_fs, self.n_talkers, self.fs, with_audio)
        spectra = np.fft.rfft(scene.envelopes, axis=0) / len(scene.envelopes)
        hz = np.fft.rfftfreq(len(scene.envelopes), 1 / self.fs)
        followed = spectra[(FOLLOWED_HZ[0] <= hz) & (hz <= FOLLOWED_HZ[1])]
        scene.mean = spectra[0].real
        # The floor keeps a drone's or a silent stem's rounding noise from passing for a rhythm.
        scene.std = np.maximum(np.sqrt(2) * np.linalg.norm(followed, axis=0), scene.mean / 100 + 1)
        return scene


def side_by_side(stems: Mapping[str, ArrayLike]) -> NDArray[np.int16]:
    """A mono column for each stem, as long as the shortest."""
    columns = []
    for stem in map(np.asarray, stems.values()):
        channels = stem.reshape(len(stem), -1)
        columns.append(quantize_audio(channels, channels.shape[1]).mean(axis=1, dtype=np.float32))
    length = min(map(len, columns))
    return np.asarray(np.column_stack([column[:length] for column in columns]).round(), np.int16)
