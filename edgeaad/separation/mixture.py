"""A mixture, its factors, and the masks that take an instrument out of it."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError, import_extra
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int16
from edgeaad.native.music import N_ATOMS, unpack
from edgeaad.native.nmf import FLOOR, Float32
from edgeaad.separation.cues import Cues
from edgeaad.separation.nmf import Nmf
from edgeaad.separation.shares import Evidence
from edgeaad.separation.spectrum import FRAME_RATE, Spectrum

log = logging.getLogger(__name__)

N_COMPONENTS = 2 * N_ATOMS  # the attended block, and as many for all else
PLAIN_ITERATIONS, ROUNDS, ROUND_ITERATIONS = 24, 3, 12
N_ITERATIONS = PLAIN_ITERATIONS + ROUNDS * ROUND_ITERATIONS
# Both weights are relative to a component's mean size, so loudness and length do not matter.
CONTRAST, SPARSITY = 0.13, 0.1
MAX_CONTRAST = 100
PRIOR = np.repeat([0.85, 0.15], N_ATOMS)  # factors drift, so neither block is pure
MAX_SAMPLES = 10**9  # of all channels together, which a WAV file of floats just holds
MAX_PEAK = 1e12
# EEG that is unrelated to the music stays under this many times 1 / √seconds, nearly always.
CHANCE_CORRELATION = 0.6

Progress = Callable[[str, int, int], None]


class Mixture:
    """`audio` is (n_samples,) or (n_samples, n_channels), in mono or stereo and at any level."""

    def __init__(self, audio: ArrayLike, audio_fs: float) -> None:
        self.audio = np.asarray(audio)[:, None] if np.ndim(audio) == 1 else np.asarray(audio)
        check_size(self.audio.shape)
        if self.audio.dtype.kind not in "fi":
            raise InputError(f"the mixture must be signed real numbers, not {self.audio.dtype}")
        peak = np.abs(np.array([self.audio.min(initial=0), self.audio.max(initial=0)], float)).max()
        if not peak < MAX_PEAK:
            raise InputError("the mixture holds NaN or absurdly large samples; export it again")
        if peak < 1 / MAX_PEAK:
            raise InputError("the mixture is silent, so there is nothing to separate")
        self.spectrum = Spectrum(audio_fs)
        self.duration = len(self.audio) / audio_fs
        self.magnitudes = self.spectrum.magnitudes(self.audio)

    def start(self, atoms: Int16 | None) -> Nmf:
        """Factors that are random, but for the attended block's spectra if `atoms` are given."""
        v, rng = self.magnitudes, np.random.default_rng(0)
        w = rng.random((N_COMPONENTS, v.shape[1])) * v.mean(axis=0, dtype=float)
        if atoms is not None:
            # A multiplicative update cannot leave 0, and the solos may lack some of the notes.
            spectra = np.maximum(atoms, 0) + np.abs(atoms).mean(axis=1, keepdims=True) / 100 + FLOOR
            w[:N_ATOMS] = np.tile(spectra, v.shape[1] // atoms.shape[1])
        w *= v.shape[1] / N_COMPONENTS / w.sum(axis=1, keepdims=True)
        w[N_ATOMS:] *= 2
        h = rng.random((len(v), N_COMPONENTS), np.float32) + 0.5
        return Nmf(v, h, w, h_sparsity=SPARSITY * v.size / N_COMPONENTS / math.sqrt(len(v)))

    def separate(
        self,
        recording: Recording,
        model: Model,
        source: str,
        *,
        contrast: float = CONTRAST,
        update_decoder: bool = False,
        progress: Progress | None = None,
    ) -> "Separation":
        """The instrument `source`, to which the listener attended. The EEG starts with the audio.

        `update_decoder` refits the contrast's decoder to the attended block between rounds.
        """
        if not 0 <= contrast <= MAX_CONTRAST:
            raise InputError(f"the contrast must be from 0 to {MAX_CONTRAST}, not {contrast:g}")
        instrument = unpack(model, *model.find_instruments([source], None))
        if not instrument.atoms.any():
            raise InputError("the model holds no spectra; make it with `edgeaad train` or `fit`")
        cues = Cues(model, recording, self.spectrum.times(len(self.audio)))
        self._compare_lengths(recording)
        decoded = steering = cues.decode(instrument.filters)
        nmf, weight = self.start(instrument.atoms), contrast * self.magnitudes.size / N_COMPONENTS
        unit_cues = None
        with one_blas_thread():
            for done in range(N_ITERATIONS):
                if progress:
                    progress("factorising", done, N_ITERATIONS)
                if done in range(PLAIN_ITERATIONS, N_ITERATIONS, ROUND_ITERATIONS):
                    if update_decoder and done > PLAIN_ITERATIONS:
                        steering = cues.decode(cues.fit(nmf.h[:, :N_ATOMS].astype(float)))
                    unit_cues = _unit_columns(np.maximum(steering, FLOOR)).astype(np.float32)
                nmf.step(unit_cues, N_ATOMS, weight / steering.shape[1])

        envelope, band = _unit_columns(decoded).sum(axis=1), model.branch.front_end.bands[0]
        evidence = Evidence(self.magnitudes, envelope, cues.heard, band)
        shares, heard = evidence.shares(nmf, PRIOR), int(cues.heard.sum()) / FRAME_RATE
        return Separation(self, nmf.h, nmf.w, shares, evidence.correlation, heard)

    def _compare_lengths(self, recording: Recording) -> None:
        if abs(recording.duration - self.duration) > max(1, self.duration / 100):
            log.warning(
                "the mixture lasts %.1f s and the EEG %.1f s; they are taken to start together",
                *(self.duration, recording.duration),
            )


@dataclass(frozen=True, eq=False)
class Separation:
    """`shares` is how much of each component is the instrument's. `correlation` is that of the
    decoded envelope with the mixture's, over the `heard` seconds that had usable EEG."""

    mixture: Mixture
    h: Float32
    w: Float32
    shares: Floats
    correlation: float = 0.0
    heard: float = 0.0

    @property
    def eeg_follows(self) -> bool:
        """Whether `correlation` is beyond chance."""
        return self.correlation * math.sqrt(self.heard) > CHANCE_CORRELATION

    def mask(self, frames: slice) -> Float32:
        """Wiener's, from 0 to 1, for these rows of the mixture's `magnitudes`."""
        h = self.h[frames]
        return np.asarray((h * self.shares.astype(np.float32)) @ self.w / (h @ self.w))

    def blocks(self, raise_db: float = math.inf) -> Iterator[Float32]:
        """The instrument or, with a finite `raise_db`, a remix with all else that much lower."""
        if not raise_db >= 0:
            raise InputError(f"the instrument can be raised by 0 dB or more, not {raise_db:g}")
        rest = 10 ** (-raise_db / 20)
        return self.mixture.spectrum.masked(
            self.mixture.audio, lambda frames: np.float32(rest) + (1 - rest) * self.mask(frames)
        )

    def audio(self, raise_db: float = math.inf) -> Float32:
        """`blocks` in one piece, (n_samples, n_channels)."""
        return np.concatenate(list(self.blocks(raise_db)))


def check_size(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[1] not in (1, 2):
        raise InputError(f"the mixture must be mono or stereo, time first, not of shape {shape}")
    if math.prod(shape) > MAX_SAMPLES:
        raise InputError(f"the mixture has over {MAX_SAMPLES:,} samples; split it")


def one_blas_thread() -> AbstractContextManager[object]:
    """The products left to BLAS are small, and its threads spin on the cores that NMF needs."""
    threadpoolctl = import_extra("threadpoolctl", "music")
    limited: AbstractContextManager[object] = threadpoolctl.threadpool_limits(1, "blas")
    return limited


def _unit_columns(columns: Floats) -> Floats:
    return np.asarray(columns / np.linalg.norm(columns, axis=0).clip(FLOOR))
