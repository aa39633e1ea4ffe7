"""The sound that a listener would get from a DSP: the talkers, mixed at gains that move."""

import logging
import wave
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.native.binding import Int16
from edgeaad.native.quantize import quantize_audio

log = logging.getLogger(__name__)

MAX_WAV_SAMPLES = 2**31 - 64  # its sizes are 32-bit counts of bytes


class MixWriter:
    """Streams the mean of the talkers, which cannot clip, to a mono 16-bit WAV file.

    `audio` yields blocks (m, n_talkers), and may be endless. `gains` are those at the start.
    """

    def __init__(
        self, file: BinaryIO, audio: Iterable[ArrayLike], audio_fs: int, gains: Sequence[float]
    ) -> None:
        self._blocks = (quantize_audio(block, len(gains)) for block in audio)
        self._unmixed: Int16 | None = next(self._blocks, None)  # refuses a wrong shape at once
        self._fs = audio_fs
        self._gains = np.asarray(gains)
        self._position = 0
        self._wav = wave.Wave_write(file)
        self._wav.setparams((1, 2, audio_fs, 0, "NONE", ""))

    def mix_until(self, seconds: float, gains: Sequence[float]) -> None:
        """Write the mix up to a time, by which the linear gains have glided to `gains`."""
        start, end = self._position, min(round(seconds * self._fs), MAX_WAV_SAMPLES)
        before, self._gains = self._gains, np.asarray(gains)
        if end <= start:
            return
        slope = (self._gains - before) / (end - start)
        while self._position < end and self._unmixed is not None:
            talkers, rest = np.split(self._unmixed, [end - self._position])
            steps = self._position - start + 1 + np.arange(len(talkers))
            mix = (talkers * (before + np.outer(steps, slope))).mean(axis=1)
            self._wav.writeframesraw(np.rint(mix).astype(np.int16).tobytes())
            self._position += len(talkers)
            self._unmixed = rest if len(rest) else next(self._blocks, None)
        if self._position == MAX_WAV_SAMPLES:
            log.warning("the mix has filled its WAV file (4 GiB), and ends here")

    def close(self) -> None:
        self._wav.close()
