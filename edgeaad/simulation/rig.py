"""A simulated listener, wired to an emulated board and a virtual DSP."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Self

import numpy as np

from edgeaad.files.atomic import StrPath
from edgeaad.simulation.cyton import PatientCyton
from edgeaad.simulation.dsp import EnvelopeTap, VirtualDsp
from edgeaad.simulation.listener import Listener, attended_talker
from edgeaad.simulation.scene import BLOCK_S
from edgeaad.simulation.speech import AUDIO_FS
from edgeaad.sources.audio import RecordedAudio

BOARDS = {"cyton-daisy": (16, 125), "cyton": (8, 250)}  # channels and rate
LIVE_TRIAL = 2**32  # a number that no data set reaches, so the live trial is never trained on


class Rig:
    """Serves `board.port` and `dsp.port` for the length of a `with` block.

    The talkers speak for `duration` seconds from the moment a host starts the board. The EEG goes
    on after that, so that it is the audio that ends a host's run. With `dsp_audio`, which is for a
    `speed` of 1, the DSP sends the talkers' envelopes.
    """

    def __init__(
        self,
        listener: Listener,
        duration: float,
        *,
        switch_every: float = math.inf,
        speed: float = 1.0,
        audio: np.ndarray | None = None,
        audio_fs: int | None = None,
        mix: StrPath | None = None,
        dsp_audio: bool = False,
    ) -> None:
        self.n_talkers, self.audio_fs = listener.n_talkers, audio_fs or AUDIO_FS
        self._duration, self._switch_every = duration, switch_every
        self._speed, self._mix = speed, mix
        self._trial = partial(
            listener.stream,
            switch_every=switch_every,
            audio=audio,
            audio_fs=audio_fs,
            number=LIVE_TRIAL,
        )
        daisy = (len(listener.channels), listener.fs) == BOARDS["cyton-daisy"]
        eeg = (block.eeg for block in self._trial())
        self.board = PatientCyton(eeg, daisy=daisy, speed=speed)
        heard = RecordedAudio(self.audio(), self.audio_fs, self.n_talkers)
        tap = EnvelopeTap(heard, lambda: self.board.started_at) if dsp_audio else None
        self.dsp = VirtualDsp(self.n_talkers, speed=speed, envelopes=tap)

    def attended(self, t: float) -> int:
        return int(attended_talker(t, 0, self._switch_every, self.n_talkers))

    def audio(self) -> Iterator[np.ndarray]:
        """What the listener hears, from the start, in blocks (m, n_talkers)."""
        starts = range(0, math.ceil(self._duration), BLOCK_S)
        for start, block in zip(starts, self._trial(with_audio=True), strict=False):
            assert block.audio is not None
            yield block.audio[: round((self._duration - start) * self.audio_fs)]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.board)
            if self._mix:
                self.dsp.write_mix(self._mix, self.audio(), self.audio_fs, self._apparent_start)
            stack.enter_context(self.dsp)
            self._unplug = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._unplug.close()

    def _apparent_start(self) -> float:
        """Keeps the mix with the EEG even when the board has had to wait."""
        return time.monotonic() - self.board.seconds_sent / self._speed
