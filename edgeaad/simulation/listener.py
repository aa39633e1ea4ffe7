"""A seeded, simulated listener who attends to one of several talkers."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.files.recording import Recording
from edgeaad.simulation.head import CEEGRID, SCALP, Montage
from edgeaad.simulation.physiology import EegGenerator, Physiology
from edgeaad.simulation.scene import BLOCK_S, Babble, LoopedAudio, Scene
from edgeaad.simulation.speech import PITCHES_HZ


@dataclass(frozen=True)
class Preset:
    montage: Montage
    response_uv: float  # strength of the response to speech
    lateralisation: float  # log-amplitude by which the rhythms lean to the attended side


# Calibrated once by tools/calibrate_simulator.py, against published figures for the plain
# supervised decoder, and frozen: tuning them to suit a decoder would make its figures meaningless.
PRESETS = {
    "scalp": Preset(SCALP, response_uv=0.484, lateralisation=0.11),
    "ceegrid": Preset(CEEGRID, response_uv=0.116, lateralisation=0.2),
}
STRENGTH_SPREAD = 0.15  # between listeners, in log-amplitude, besides what their anatomy gives


class Listener:
    """The same `seed` is the same person. Only 16 channels at 125 Hz are calibrated.

    With `lateralised`, talker k sits in direction k, from left to right, and the alpha and beta
    rhythms lean towards the attended side. Without `tracking`, the EEG is unrelated to the speech.
    """

    def __init__(
        self,
        seed: int = 0,
        preset: str = "scalp",
        *,
        n_talkers: int = 2,
        lateralised: bool = False,
        tracking: bool = True,
        fs: float = 125,
        n_channels: int = 16,
        mains_hz: float = 50.0,
    ) -> None:
        if preset not in PRESETS:
            raise InputError(f"there is no preset {preset!r}; choose {' or '.join(PRESETS)}")
        _check_whole(seed, "the seed", 0, 2**64)
        _check_whole(n_talkers, "the number of talkers", 2, len(PITCHES_HZ))
        _check_whole(fs, "the sampling rate", 64, 2048)
        _check_whole(n_channels, "the number of channels", 1, 128)
        chosen = PRESETS[preset]
        montage = chosen.montage.resized(n_channels)
        self.seed, self.preset, self.n_talkers = int(seed), preset, int(n_talkers)
        self.fs, self.channels, self.lateralised = int(fs), montage.names, lateralised

        rng = np.random.default_rng(self.seed)
        self._response_uv = tracking * chosen.response_uv * rng.lognormal(0, STRENGTH_SPREAD)
        self._lean = lateralised * chosen.lateralisation * rng.lognormal(0, STRENGTH_SPREAD)
        self._physiology = Physiology(rng, montage, self.fs, mains_hz)
        self._numbers = itertools.count()

    def trial(
        self,
        seconds: float,
        *,
        attended: int = 0,
        switch_every: float | None = None,
        audio: ArrayLike | None = None,
        audio_fs: float | None = None,
        with_audio: bool = False,
        number: int | None = None,
    ) -> Recording:
        """The first `seconds` of a new `stream`, as one recording."""
        if not 1 <= seconds * self.fs < math.inf:
            raise InputError(f"a trial must last a positive number of seconds, not {seconds}")
        stream = self.stream(
            attended=attended,
            switch_every=switch_every,
            audio=audio,
            audio_fs=audio_fs,
            with_audio=with_audio,
            number=number,
        )
        return _join(list(itertools.islice(stream, math.ceil(seconds / BLOCK_S))), seconds)

    def stream(
        self,
        *,
        attended: int = 0,
        switch_every: float | None = None,
        audio: ArrayLike | None = None,
        audio_fs: float | None = None,
        with_audio: bool = False,
        number: int | None = None,
    ) -> Iterator[Recording]:
        """A trial without end, in blocks of `BLOCK_S` seconds that join without a seam.

        Attention starts on talker `attended` and moves on to the next every `switch_every`
        seconds. Each call gives a new trial, numbered from 0; `number` asks for a particular one.
        The talkers are synthetic unless `audio`, (m, n_talkers), is given, which is then played
        over and over. The blocks hold envelopes and, `with_audio`, the sound too.
        """
        _check_whole(attended, "the attended talker", 0, self.n_talkers - 1)
        if switch_every is not None and not switch_every > 0:
            raise InputError(f"attention must switch after a positive time, not {switch_every} s")
        number = next(self._numbers) if number is None else number
        speech_seed, eeg_seed = np.random.SeedSequence(self.seed, spawn_key=(number,)).spawn(2)
        scene: Scene
        if audio is None:
            scene = Babble(speech_seed, self.n_talkers, self.fs, with_audio)
        else:
            scene = self._scene_of(audio, audio_fs, with_audio)
        return self._listen(scene, eeg_seed, int(attended), switch_every or math.inf)

    def _scene_of(self, audio: ArrayLike, audio_fs: float | None, with_audio: bool) -> Scene:
        return LoopedAudio(audio, audio_fs, self.n_talkers, self.fs, with_audio)

    def _listen(
        self, scene: Scene, seed: np.random.SeedSequence, first: int, switch_every: float
    ) -> Iterator[Recording]:
        n = BLOCK_S * self.fs
        rng = np.random.default_rng(seed)
        generator = EegGenerator(rng, self._physiology, n, self._response_uv)
        rows, leans = np.arange(n), np.linspace(-self._lean, self._lean, self.n_talkers)
        for index, (envelopes, audio) in enumerate(scene.blocks()):
            t = (index * n + rows) / self.fs
            attended = attended_talker(t, first, switch_every, self.n_talkers)
            drives = (envelopes - scene.mean) / scene.std
            target = drives[rows, attended]
            yield Recording(
                eeg=generator.next_block(target, drives.sum(1) - target, leans[attended]),
                fs=self.fs,
                channels=self.channels,
                envelopes=envelopes,
                audio=audio,
                audio_fs=None if audio is None else scene.audio_fs,
                attended=attended,
                direction=attended if self.lateralised else None,
            )


def attended_talker(t: ArrayLike, first: int, switch_every: float, n_talkers: int) -> np.ndarray:
    """Whom a listener attends to `t` seconds into a trial."""
    return np.asarray((first + np.floor_divide(t, switch_every)) % n_talkers, np.int8)


def _check_whole(value: float, name: str, lowest: int, highest: int) -> None:
    if not (lowest <= value <= highest and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {lowest} to {highest}, not {value}")


def _join(blocks: list[Recording], seconds: float) -> Recording:
    first = blocks[0]
    rates = dict.fromkeys(["eeg", "envelopes", "attended", "direction"], first.fs)
    if first.audio_fs is not None:
        rates["audio"] = first.audio_fs
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(block, name) for block in blocks])[: round(seconds * rate)]
        for name, rate in rates.items()
        if getattr(first, name) is not None
    }
    return replace(first, **joined)
