"""Blocks of EEG with envelopes or audio, as the integer stream that the C engine takes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Int32, Isa, Mask
from edgeaad.native.features import feature_stage
from edgeaad.native.quantize import AUDIO_VALID, EnvelopeQuantizer, quantize_eeg, real_rows

MAX_LEAD_SECONDS = 5
BLOCK_SECONDS = 30
HEARD = np.array(AUDIO_VALID, np.uint8)  # numpy takes an array sooner than a number

Counts = tuple[Int32, Int32 | None, Mask]  # EEG, envelopes, mask


class AudioPairing:
    """Pairs EEG with the envelopes of audio whose blocks need not end where the EEG's do."""

    def __init__(
        self, fs: float, audio_fs: float, n_talkers: int, isa: Isa, n_features: int
    ) -> None:
        self.fs, self.audio_fs, self._n_talkers = fs, audio_fs, n_talkers
        self._envelope = feature_stage(n_features, audio_fs, n_talkers, fs, isa)
        self._audio_lead = 0.0
        self.waiting: tuple[Int32, Int32, Mask] | None = None

    def process(self, eeg: Int32, mask: Mask, audio: ArrayLike) -> Counts:
        audio = real_rows(audio, self._n_talkers, "audio", "talker")
        lead = self._audio_lead + len(audio) / self.audio_fs - len(eeg) / self.fs
        if abs(lead) > MAX_LEAD_SECONDS:
            raise InputError(
                f"the audio is {abs(lead):.1f} s {'longer' if lead > 0 else 'shorter'} than the "
                "EEG; give blocks that span the same time, and check fs and audio_fs"
            )
        self._audio_lead = lead
        envelopes = self._envelope.process(audio)
        if self.waiting:
            eeg = np.concatenate((self.waiting[0], eeg))
            envelopes = np.concatenate((self.waiting[1], envelopes))
            mask = np.concatenate((self.waiting[2], mask))
            self.waiting = None
        if len(eeg) != len(envelopes):
            n = min(len(eeg), len(envelopes))
            self.waiting = eeg[n:], envelopes[n:], mask[n:]
            eeg, envelopes, mask = eeg[:n], envelopes[:n], mask[:n]
        return eeg, envelopes, mask | HEARD


class Inputs:
    """Converts one stream, the same way however it is split into blocks."""

    def __init__(
        self, fs: float, n_channels: int, n_talkers: int, isa: Isa = Isa.BEST, n_features: int = 1
    ) -> None:
        self._fs, self._n_channels, self._n_talkers, self._isa = fs, n_channels, n_talkers, isa
        self._n_features = n_features
        self.quantizer = EnvelopeQuantizer(n_talkers)
        self._pairing: AudioPairing | None = None

    @property
    def takes_envelopes(self) -> bool:
        """Then a block without audio needs only the `quantizer`."""
        return self._pairing is None and self._n_features == 1

    def convert(
        self,
        eeg: ArrayLike,
        envelopes: ArrayLike | None = None,
        audio: ArrayLike | None = None,
        audio_fs: float | None = None,
    ) -> Counts:
        counts, mask = quantize_eeg(eeg, self._n_channels)
        if audio is not None:
            if envelopes is not None:
                raise InputError("give envelopes or audio, not both")
            pairing = self._pairing_at(audio_fs)
            paired = pairing.process(counts, mask, audio)
            self._pairing = pairing  # only now, so that a refused block leaves no trace
            return paired
        if envelopes is not None:
            if self._n_features > 1:
                raise InputError("this model needs each instrument's audio, not its envelope")
            if self._pairing:
                raise InputError("this stream began with audio, so it cannot go on with envelopes")
            return counts, self.quantizer.process(envelopes, mask), mask
        if self._pairing and self._pairing.waiting:  # its audio will never come now
            waiting_eeg, _, waiting_mask = self._pairing.waiting
            counts, mask = (
                np.concatenate((waiting_eeg, counts)),
                np.concatenate((waiting_mask, mask)),
            )
        self._pairing = None
        return counts, None, mask

    def _pairing_at(self, audio_fs: float | None) -> AudioPairing:
        if self._pairing is None:
            if audio_fs is None:
                raise InputError("audio needs its rate: give audio_fs")
            return AudioPairing(self._fs, audio_fs, self._n_talkers, self._isa, self._n_features)
        if audio_fs not in (None, self._pairing.audio_fs):
            raise InputError(f"audio_fs cannot change from {self._pairing.audio_fs:g} Hz")
        return self._pairing


def stream_of(
    recording: Recording, with_audio: bool, block: float = BLOCK_SECONDS, n_features: int = 1
) -> Iterator[Counts]:
    """A recording in blocks of `block` seconds. EEG that outlasts the audio comes without any."""
    r = recording
    inputs = Inputs(r.fs, len(r.channels), r.n_talkers, n_features=n_features)
    step = max(round(block * r.fs), 1)
    n_heard = len(r.eeg) if with_audio and r.n_talkers else 0
    if n_heard and (r.envelopes is None or n_features > 1) and r.audio is not None and r.audio_fs:
        audio, ratio = r.audio, r.audio_fs / r.fs
        n_heard = min(n_heard, int(len(audio) / ratio))
        for start in range(0, n_heard, step):
            stop = min(start + step, n_heard)
            frames = audio[int(np.ceil(start * ratio)) : int(np.ceil(stop * ratio))]
            yield inputs.convert(r.eeg[start:stop], audio=frames, audio_fs=r.audio_fs)
    elif n_heard and r.envelopes is not None:
        for start in range(0, n_heard, step):
            yield inputs.convert(r.eeg[start : start + step], r.envelopes[start : start + step])
    for start in range(n_heard, len(r.eeg), step):
        yield inputs.convert(r.eeg[start : start + step])
