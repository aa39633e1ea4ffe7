"""Each talker's audio to the gammatone power-law envelope, on the EEG's clock."""

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.native.binding import Int32, Isa, create, ffi, lib, to_fixed
from edgeaad.native.quantize import quantize_audio

ENVELOPE_ONE: int = lib.EAAD_ENVELOPE_ONE
ENVELOPE_BANDS: int = lib.EAAD_ENVELOPE_BANDS
MIN_AUDIO_FS: int = lib.EAAD_MIN_AUDIO_FS_HZ


class Envelope:
    """Streaming envelopes at `fs` Hz of `n_talkers` channels of audio at `audio_fs` Hz.

    Sample i is centred on time i / fs, and is out once the audio reaches (i + 1) / fs.
    `by_band` gives each talker ENVELOPE_BANDS columns, whose sum is the envelope.
    """

    def __init__(
        self,
        audio_fs: float,
        n_talkers: int,
        fs: float,
        isa: Isa = Isa.BEST,
        *,
        by_band: bool = False,
    ) -> None:
        self.n_talkers = n_talkers
        self._n_columns = n_talkers * (ENVELOPE_BANDS if by_band else 1)
        self._envelope, self._memory = create(
            "envelope",
            f"{n_talkers} channels of audio at {audio_fs:g} Hz with EEG at {fs:g} Hz",
            audio_fs_hz=to_fixed(audio_fs, 1, "the audio rate"),
            fs_mhz=to_fixed(fs, 1000, "the EEG rate"),
            n_talkers=n_talkers,
            isa=isa,
            by_band=by_band,
        )

    def process(self, audio: ArrayLike) -> Int32:
        """Map audio (n_frames, n_talkers) to envelopes (n_samples, n_talkers).

        Audio's full scale is 1.0, or an integer type's range; one band at that adds ENVELOPE_ONE.
        """
        audio_q15 = quantize_audio(audio, self.n_talkers)
        n_samples = lib.eaad_envelope_count(self._envelope, len(audio_q15))
        envelopes = np.empty((n_samples, self._n_columns), np.int32)
        lib.eaad_envelope_process(
            self._envelope,
            ffi.from_buffer("int16_t[]", audio_q15),
            len(audio_q15),
            ffi.from_buffer("int32_t[]", envelopes),
        )
        return envelopes
