"""Users' floating-point arrays to the integers that the C library takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeaad.errors import InputError
from edgeaad.native.binding import Int16, Int32, Mask, ffi, lib

EEG_VALID: int = lib.EAAD_EEG_VALID
AUDIO_VALID: int = lib.EAAD_AUDIO_VALID
BOARD_LOST: int = lib.EAAD_BOARD_LOST
LOST_VALUE: int = lib.EAAD_LOST_VALUE
COUNTS_PER_UV: int = lib.EAAD_COUNTS_PER_MICROVOLT


def real_rows(values: ArrayLike, n_columns: int, name: str, column: str) -> NDArray[Any]:
    """`values` as a real (n_samples, n_columns) array, or an error that names that shape."""
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != n_columns:
        raise InputError(
            f"{name} must have shape (n_samples, {n_columns}), time first and a column per "
            f"{column}, not {array.shape}"
        )
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def quantize_eeg(eeg: ArrayLike, n_channels: int) -> tuple[Int32, Mask]:
    """Map µV (n_samples, n_channels) to counts and a mask in which all-NaN rows lack EEG_VALID."""
    rows = real_rows(eeg, n_channels, "eeg", "channel")
    counts, mask = np.empty(rows.shape, np.int32), np.zeros(len(rows), np.uint8)
    target = ffi.from_buffer("int32_t[]", counts)
    if rows.dtype.char in "ef":  # half and single precision
        singles = ffi.from_buffer("float[]", np.ascontiguousarray(rows, np.float32))
        if lib.eaad_quantize_usual_eeg(singles, rows.size, target):
            mask.fill(EEG_VALID)
            return counts, mask
    doubles = ffi.from_buffer("double[]", np.ascontiguousarray(rows, np.float64))
    lib.eaad_quantize_eeg(doubles, *rows.shape, target, ffi.from_buffer("uint8_t[]", mask))
    return counts, mask


def quantize_audio(audio: ArrayLike, n_talkers: int) -> Int16:
    """Map audio (n_samples, n_talkers) to Q15. Full scale is 1.0, or an integer type's range."""
    samples = real_rows(audio, n_talkers, "audio", "talker")
    if samples.dtype == np.int16:
        return np.ascontiguousarray(samples)
    if samples.dtype.kind != "f":
        half_range = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / half_range - (samples.dtype.kind == "u")
    samples = np.ascontiguousarray(samples, np.float32)
    audio_q15 = np.empty(samples.shape, np.int16)
    source, target = ffi.from_buffer("float[]", samples), ffi.from_buffer("int16_t[]", audio_q15)
    lib.eaad_quantize_audio(source, samples.size, target)
    return audio_q15


class EnvelopeQuantizer:
    """Maps a stream of envelopes in any unit to counts, the same way however it is split."""

    def __init__(self, n_talkers: int) -> None:
        self._full_scale = ffi.new("double[]", n_talkers)
        self._n_spikes = ffi.new("uint32_t *")

    def process(self, envelopes: ArrayLike, mask: Mask) -> Int32:
        """Also sets AUDIO_VALID in `mask`, the EEG's, wherever no envelope is NaN."""
        rows = real_rows(envelopes, len(self._full_scale), "envelopes", "talker")
        if len(rows) != len(mask):
            raise InputError(
                f"envelopes must be on the EEG's clock: {len(rows)} samples of envelopes came "
                f"with {len(mask)} of EEG"
            )
        counts = np.empty(rows.shape, np.int32)
        lib.eaad_quantize_envelopes(
            ffi.from_buffer("double[]", np.ascontiguousarray(rows, np.float64)),
            *rows.shape,
            self._full_scale,
            self._n_spikes,
            ffi.from_buffer("int32_t[]", counts),
            ffi.from_buffer("uint8_t[]", mask),
        )
        return counts
