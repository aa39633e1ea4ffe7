"""Speech-like babble: syllables, phrases and pauses, as an envelope and as sound.

A talker plans a few slow tracks (voicing, hiss, pitch, vowel) as knots in time. The envelope is
read straight from them, which is cheap, and the sound is built to have that envelope.
"""

import numpy as np

AUDIO_FS = 16000
PITCHES_HZ = (112.0, 208.0, 146.0, 244.0)  # one per talker, far enough apart to tell by ear
ENVELOPE_MEAN = 0.48
ENVELOPE_STD = 0.37

_TIME, _VOICING, _HISS, _PITCH, _VOWEL = range(5)
_SYLLABLES_PER_PLAN = 200
_COMPRESSION = 0.6  # the power law of the envelope stage
_FORMANTS_HZ = np.array(  # as in "heed, head, had, hod, hawed, who'd"
    [
        [280, 2250, 2950],
        [530, 1850, 2500],
        [670, 1700, 2400],
        [720, 1100, 2450],
        [560, 850, 2400],
        [310, 880, 2250],
    ]
)
_FORMANT_WIDTHS_HZ = np.array([110, 130, 190])
_N_VOWELS, _N_PHASES = 96, 2048
_VOICE_RMS = 0.06
_HISS_RMS = 0.05


class Talker:
    """An endless voice. Times are seconds from its start, and must not go back between calls."""

    def __init__(self, seed: np.random.SeedSequence, pitch_hz: float) -> None:
        self._plan_rng, self._hiss_rng = map(np.random.default_rng, seed.spawn(2))
        self._pitch_hz = pitch_hz
        self._knots = np.array([[0.0, 0.0, 0.0, 1.0, 0.5]])
        self._periods: np.ndarray | None = None
        self._phase = 0.0

    def envelope(self, t: np.ndarray) -> np.ndarray:
        """The compressed envelope at the ascending times `t`."""
        self._plan(t)
        return np.asarray(self._track(t, _VOICING) + self._track(t, _HISS))

    def sound(self, t: np.ndarray) -> np.ndarray:
        """The next samples of the waveform, at times `t` spaced 1 / AUDIO_FS apart."""
        self._plan(t)
        if self._periods is None:
            self._periods = _vowel_periods(self._pitch_hz)
        phase = self._phase + np.cumsum(self._track(t, _PITCH)) * (self._pitch_hz / AUDIO_FS)
        self._phase = phase[-1] % 1
        vowel = (self._track(t, _VOWEL) * (_N_VOWELS - 1)).astype(np.intp)
        voice = self._periods[vowel, (phase * _N_PHASES).astype(np.intp) % _N_PHASES]
        noise = self._hiss_rng.random(len(t) + 2, np.float32)
        hiss = (noise[2:] - noise[:-2]) * np.float32(_HISS_RMS * np.sqrt(6))  # peaks at 4 kHz
        return np.asarray(voice * self._amplitude(t, _VOICING) + hiss * self._amplitude(t, _HISS))

    def _amplitude(self, t: np.ndarray, track: int) -> np.ndarray:
        level = self._track(t, track).astype(np.float32).clip(1e-6)
        return np.asarray(level ** np.float32(1 / _COMPRESSION))

    def _track(self, t: np.ndarray, track: int) -> np.ndarray:
        return np.asarray(np.interp(t, self._knots[:, _TIME], self._knots[:, track]))

    def _plan(self, t: np.ndarray) -> None:
        """Forget the knots before `t`, and plan on to its end."""
        while self._knots[-1, _TIME] < t[-1]:
            knots = _plan_syllables(self._plan_rng)
            knots[:, _TIME] += self._knots[-1, _TIME]
            self._knots = np.vstack([self._knots, knots])
        self._knots = self._knots[np.searchsorted(self._knots[:, _TIME], t[0], "right") - 1 :]


def _plan_syllables(rng: np.random.Generator) -> np.ndarray:
    """Knots for some phrases, (n_knots, 5), timed from 0 and silent at both ends."""
    n = _SYLLABLES_PER_PLAN
    index, zero = np.arange(n), np.zeros(n)
    ends_phrase = (rng.random(n) < 0.09) | (index == n - 1)
    starts_phrase = np.roll(ends_phrase, 1)
    place_in_phrase = index - np.maximum.accumulate(index * starts_phrase)
    stress = rng.lognormal(0, 0.22, n).clip(max=1.6)
    unvoiced = rng.random(n) < 0.45

    consonant = rng.uniform(0.025, 0.12, n)
    vowel = 0.135 * stress * rng.lognormal(0, 0.4, n) * np.where(ends_phrase, 1.5, 1)
    pause = np.where(starts_phrase, rng.uniform(0.15, 0.5, n), 0.005)
    peak = stress * (0.85 + 0.2 * np.exp(-place_in_phrase / 5))
    murmur = np.where(unvoiced | starts_phrase, 0, rng.uniform(0.1, 0.55, n))
    hiss = np.where(unvoiced, rng.uniform(0.1, 0.5, n), 0)
    pitch = 0.88 + 0.22 * np.exp(-place_in_phrase / 6)
    accent = pitch * stress**0.4
    colour = rng.random(n)
    glide = (colour + rng.normal(0, 0.12, n)).clip(0, 1)

    syllables = np.array(
        [  # time since the last knot, voicing, hiss, pitch, vowel
            [pause, murmur, zero, pitch, colour],
            [0.6 * consonant, murmur, hiss, pitch, colour],
            [0.4 * consonant, murmur, zero, pitch, colour],
            [0.2 * vowel, peak, zero, accent, colour],
            [0.45 * vowel, 0.85 * peak, zero, accent, glide],
            [0.35 * vowel, np.roll(murmur, -1), zero, 0.95 * pitch, glide],
        ]
    )
    knots = syllables.transpose(2, 0, 1).reshape(-1, 5)
    knots[:, _TIME] = knots[:, _TIME].cumsum()
    return knots


def _vowel_periods(pitch_hz: float) -> np.ndarray:
    """One pitch period of each vowel along a glide, all about equally loud to the envelope."""
    harmonics_hz = pitch_hz * np.arange(1, 4500 // pitch_hz)
    along = np.linspace(0, len(_FORMANTS_HZ) - 1, _N_VOWELS)
    tract = (pitch_hz / PITCHES_HZ[0]) ** 0.2  # higher voices have shorter vocal tracts
    spectra = np.ones((_N_VOWELS, 1)) / (1 + 1j * harmonics_hz / 250)
    for centres, width in zip(tract * _FORMANTS_HZ.T, _FORMANT_WIDTHS_HZ, strict=True):
        centre = np.interp(along, np.arange(len(centres)), centres)[:, None]
        spectra *= centre**2 / (centre**2 - harmonics_hz**2 + 1j * width * harmonics_hz)
    periods = np.fft.irfft(np.pad(spectra, [(0, 0), (1, 0)]), _N_PHASES)

    octaves = np.log2(harmonics_hz[:, None] / np.geomspace(180, 3700, 15))
    band_power = np.abs(spectra) ** 2 @ np.exp(-((octaves / 0.25) ** 2))
    periods /= (band_power ** (_COMPRESSION / 2)).sum(1, keepdims=True) ** (1 / _COMPRESSION)
    return np.asarray(periods * (_VOICE_RMS / periods.std()), np.float32)
