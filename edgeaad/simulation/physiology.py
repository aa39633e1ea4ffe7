"""What makes up simulated EEG, in µV: sources with a time course and a pattern over the channels.

`Physiology` is what stays the same about a listener. `EegGenerator` plays one trial of it.
"""

import numpy as np

from edgeaad.simulation.head import MIRROR, Montage, on_sphere

# The response to speech has three waves: P1, N1 and P2. Attention acts mostly on the later ones,
# so the ignored talker's response is not just a weaker copy of the attended one's.
_WAVE_LATENCIES_S = np.array([0.045, 0.100, 0.180])
_WAVE_WIDTHS_S = np.array([0.016, 0.024, 0.036])
_ATTENDED_WAVES = np.array([0.6, -1.0, 0.8])
_IGNORED_WAVES = np.array([0.6, -0.5, 0.19])
_KERNEL_S = 0.5

_BLINKS_PER_S = 0.22
_BLINK_UV = 160.0  # on the forehead
_N_CORTICAL_DIPOLES = 300
_N_ALPHA_DIPOLES = 4
_TRIAL_DRIFT = 0.08  # log-amplitude spread of each source from trial to trial
_CHANNEL_DRIFT = 0.02  # and of each channel's gain
_ENGAGEMENT_DRIFT = 0.18  # and of the response to speech


class Physiology:
    """One listener's anatomy, latencies and rhythms."""

    def __init__(
        self, rng: np.random.Generator, montage: Montage, fs: int, mains_hz: float
    ) -> None:
        self.fs, self.mains_hz = fs, mains_hz
        self.alpha_hz = rng.normal(10, 0.8)
        t = np.arange(round(_KERNEL_S * fs))[:, None] / fs
        latencies = _WAVE_LATENCIES_S * rng.lognormal(0, 0.1) + rng.normal(0, 0.004, 3)
        waves = np.exp(-0.5 * ((t - latencies) / _WAVE_WIDTHS_S) ** 2) * rng.lognormal(0, 0.15, 3)
        waves /= fs * _WAVE_WIDTHS_S.sum()
        blink = (t / 0.1) ** 3 * np.exp(3 - 3 * t / 0.1)
        self.kernels = np.hstack([waves * _ATTENDED_WAVES, waves * _IGNORED_WAVES, blink]).T

        auditory = [
            _pair(rng, montage, [0.6, -0.1, 0.05], [0.1, 0.45, 0.9]).sum(0) / 2 for _ in range(3)
        ]
        self.kernel_patterns = np.vstack([*auditory, *auditory, _eyes(rng, montage)])
        self.lateral = 1.5 * _pair(rng, montage, [0.6, -0.35, 0.2], [0.7, -0.5, 0.4])
        self.alpha = 3.0 * rng.lognormal(0, 0.3) * _occipital(rng, montage)
        self.cortex = _cortex(rng, montage)
        n_channels = len(montage.names)
        self.electrodes = np.diag(rng.lognormal(0, 0.2, n_channels))
        self.offsets = rng.uniform(-25e3, 60e3, n_channels)
        mains_phase = np.exp(1j * rng.normal(0, 0.5, n_channels))
        self.mains = 40 * rng.lognormal(0, 0.7, n_channels) * mains_phase


def _pair(
    rng: np.random.Generator, montage: Montage, place: list[float], moment: list[float]
) -> np.ndarray:
    """The patterns of a dipole near `place` and of its twin on the left, (2, C), left first."""
    sides = np.array([MIRROR, np.ones(3)])
    places = sides * place + rng.uniform(-0.06, 0.06, (2, 3))
    return montage.patterns(places, sides * moment + rng.normal(0, 0.2, (2, 3)))


def _eyes(rng: np.random.Generator, montage: Montage) -> np.ndarray:
    places = 0.85 * on_sphere([-22, 22], -28)
    moments = np.array([0, 0.5, 0.85]) + rng.normal(0, 0.05, (2, 3))
    forehead = Montage(("Fp2",), on_sphere([18], 0), on_sphere(180, 0))
    scale = _BLINK_UV * rng.lognormal(0, 0.25) / forehead.patterns(places, moments).sum()
    return np.asarray(scale * montage.patterns(places, moments).sum(0))


def _occipital(rng: np.random.Generator, montage: Montage) -> np.ndarray:
    n = _N_ALPHA_DIPOLES
    outward = on_sphere(rng.normal(180, 30, n), rng.uniform(0, 50, n))
    return montage.patterns(0.5 * outward, 0.5 * outward + rng.normal(0, 0.25, (n, 3)))


def _cortex(rng: np.random.Generator, montage: Montage) -> np.ndarray:
    """At most C patterns with the covariance of many independent dipoles."""
    n = _N_CORTICAL_DIPOLES
    outward = on_sphere(rng.uniform(0, 360, n), np.degrees(np.arcsin(rng.uniform(-0.4, 1, n))))
    places = outward * rng.uniform(0.3, 0.7, (n, 1))
    patterns = montage.patterns(places, rng.normal(0, 1, (n, 3)) / np.sqrt(n))
    _, strengths, components = np.linalg.svd(patterns, full_matrices=False)
    return np.asarray(strengths[:, None] * components)


class _Noise:
    """Endless Gaussian sources of a given spectrum whose level wanders, (n_sources, n) a block.

    Independent frames are cross-faded at constant power, so blocks join without a seam.
    """

    def __init__(
        self, rng: np.random.Generator, density: np.ndarray, fs: int, n_sources: int, wander: float
    ) -> None:
        """`density` is in µV/√Hz, at n + 1 frequencies from 0 to fs / 2."""
        self._rng, self._wander = rng, wander
        self._n = len(density) - 1
        levels = rng.lognormal(0, _TRIAL_DRIFT, (n_sources, 1))
        self._scale = (levels * density * np.sqrt(self._n * fs / 2)).astype(np.float32)
        self._window = np.sin(np.pi * (np.arange(2 * self._n) + 0.5) / (2 * self._n))
        self._tail = self._frame()[:, self._n :]

    def next_block(self) -> np.ndarray:
        frame = self._frame()
        block, self._tail = self._tail + frame[:, : self._n], frame[:, self._n :]
        return np.asarray(block)

    def _frame(self) -> np.ndarray:
        n_sources, n_bins = self._scale.shape
        white = self._rng.standard_normal((n_sources, 2 * n_bins), np.float32).view(np.complex64)
        levels = self._rng.lognormal(0, self._wander, (n_sources, 1)).astype(np.float32)
        return np.asarray(np.fft.irfft(white * (levels * self._scale)) * self._window)


class EegGenerator:
    """One endless trial, in blocks of `n` samples."""

    def __init__(
        self, rng: np.random.Generator, body: Physiology, n: int, response_uv: float
    ) -> None:
        self._rng, self._body, self._n = rng, body, n
        self._response_uv = response_uv * rng.lognormal(0, _ENGAGEMENT_DRIFT)
        self._gains = rng.lognormal(0, _CHANNEL_DRIFT, len(body.offsets))
        self._offsets = body.offsets + rng.normal(0, 1e3, len(body.offsets))
        self._mains_step = 2 * np.pi * (body.mains_hz + rng.normal(0, 0.02)) / body.fs
        self._mains_phase = rng.uniform(0, 2 * np.pi)
        self._history = np.zeros((len(body.kernels), body.kernels.shape[1] - 1))

        f = np.fft.rfftfreq(2 * n, 1 / body.fs)
        pink = (f**2 + 0.4**2) ** -0.3
        alpha = np.exp(-0.25 * ((f - body.alpha_hz) / 0.7) ** 2)
        beta = 0.3 * np.exp(-0.25 * ((f - 20) / 4) ** 2)
        muscle = 0.25 * f**2 / (f**2 + 25**2)
        sweat = 0.6 / (f + 0.02)
        contact = np.sqrt(pink**2 + muscle**2 + sweat**2 + 0.1**2)
        self._lateral = _Noise(rng, 0.6 * alpha + beta, body.fs, 2, wander=0.05)
        self._background = [
            (_Noise(rng, density, body.fs, len(patterns), wander), patterns)
            for density, patterns, wander in [
                (4.0 * pink, body.cortex, 0.12),
                (alpha, body.alpha, 0.3),
                (contact, body.electrodes, 0.15),
            ]
        ]

    def next_block(self, attended: np.ndarray, ignored: np.ndarray, lean: np.ndarray) -> np.ndarray:
        """EEG, (n, C), from standardised envelopes and the rhythms' lean to the right."""
        rhythms = self._lateral.next_block() * np.exp([-lean, lean])
        eeg = self._evoked(attended, ignored) + rhythms.T @ self._body.lateral
        for noise, patterns in self._background:
            eeg += noise.next_block().T @ patterns
        return np.asarray(eeg * self._gains + self._mains() + self._offsets, np.float32)

    def _evoked(self, attended: np.ndarray, ignored: np.ndarray) -> np.ndarray:
        """The responses to speech, and blinks."""
        blinks = np.zeros(self._n)
        count = self._rng.poisson(_BLINKS_PER_S * self._n / self._body.fs)
        blinks[self._rng.integers(self._n, size=count)] = self._rng.lognormal(0, 0.25, count)
        speech = self._response_uv * np.repeat([attended, ignored], len(_WAVE_LATENCIES_S), axis=0)
        drives = np.hstack([self._history, np.vstack([speech, blinks])])
        self._history = drives[:, self._n :]
        pairs = zip(drives, self._body.kernels, strict=True)
        courses = np.array([np.convolve(drive, kernel, "valid") for drive, kernel in pairs])
        return np.asarray(courses.T @ self._body.kernel_patterns)

    def _mains(self) -> np.ndarray | float:
        if self._body.mains_hz >= self._body.fs / 2:
            return 0.0  # the amplifier's anti-aliasing filter has removed it
        phase = self._mains_phase + self._mains_step * np.arange(1, self._n + 1)
        self._mains_phase = phase[-1] % (2 * np.pi)
        return np.outer(np.exp(1j * phase), self._body.mains).real
