"""Users' floating-point arrays to the integers that the C library takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeaad.errors import InputError
from edgeaad.native.binding import Int16, Int32, Mask, NativeError, ffi, lib
from edgeaad.native.steering import MAX_TALKERS

EEG_VALID: int = lib.EAAD_EEG_VALID
AUDIO_VALID: int = lib.EAAD_AUDIO_VALID
BOARD_LOST: int = lib.EAAD_BOARD_LOST
LOST_VALUE: int = lib.EAAD_LOST_VALUE
COUNTS_PER_UV: int = lib.EAAD_COUNTS_PER_MICROVOLT
SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
FIT_SINGLE = "efbBhH"  # the types whose every value a float32 holds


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


def c_floats(values: ArrayLike, n_columns: int, name: str, column: str) -> tuple[Any, int, int]:
    """`real_rows` as C takes them: a pointer, the `eaad_precision` and the number of samples."""
    rows = real_rows(values, n_columns, name, column)
    rows = np.ascontiguousarray(rows, SINGLE if rows.dtype.char in FIT_SINGLE else DOUBLE)
    return ffi.from_buffer(rows), rows.itemsize, len(rows)


def quantize_eeg(eeg: ArrayLike, n_channels: int) -> tuple[Int32, Mask]:
    """Map µV (n_samples, n_channels) to counts and a mask in which all-NaN rows lack EEG_VALID."""
    source, precision, n = c_floats(eeg, n_channels, "eeg", "channel")
    counts, mask = np.empty((n, n_channels), np.int32), np.empty(n, np.uint8)
    targets = ffi.from_buffer("int32_t[]", counts), ffi.from_buffer("uint8_t[]", mask)
    lib.eaad_quantize_eeg(source, precision, n, n_channels, *targets)
    return counts, mask


def quantize_audio(audio: ArrayLike, n_talkers: int) -> Int16:
    """Map audio (n_samples, n_talkers) to Q15. Full scale is 1.0, or an integer type's range."""
    samples = real_rows(audio, n_talkers, "audio", "talker")
    if samples.dtype.kind != "f":
        if samples.dtype == np.int16:
            return np.ascontiguousarray(samples)
        half_range = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / half_range - (samples.dtype.kind == "u")
    samples = np.ascontiguousarray(samples, SINGLE)
    audio_q15 = np.empty(samples.shape, np.int16)
    source, target = ffi.from_buffer("float[]", samples), ffi.from_buffer("int16_t[]", audio_q15)
    lib.eaad_quantize_audio(source, samples.size, target)
    return audio_q15


class EnvelopeQuantizer:
    """Maps a stream of envelopes in any unit to counts, the same way however it is split."""

    def __init__(self, n_talkers: int) -> None:
        self._n_talkers = n_talkers
        self._scale = ffi.new("eaad_envelope_scale *", {"n_talkers": n_talkers})

    def arguments(self, envelopes: ArrayLike | None, n_samples: int) -> tuple[Any, Any, int]:
        """The scale and the checked envelopes of `n_samples` of EEG, as C takes them."""
        if envelopes is None:
            return self._scale, ffi.NULL, 0
        source, precision, n = c_floats(envelopes, self._n_talkers, "envelopes", "talker")
        if n != n_samples:
            raise InputError(
                f"envelopes must be on the EEG's clock: {n} samples of envelopes came "
                f"with {n_samples} of EEG"
            )
        if self._n_talkers > MAX_TALKERS:
            raise NativeError(lib.EAAD_E_TALKERS)
        return self._scale, source, precision

    def process(self, envelopes: ArrayLike, mask: Mask) -> Int32:
        """Also sets AUDIO_VALID in `mask`, the EEG's, wherever no envelope is NaN."""
        counts = np.empty((len(mask), self._n_talkers), np.int32)
        targets = ffi.from_buffer("int32_t[]", counts), ffi.from_buffer("uint8_t[]", mask)
        lib.eaad_quantize_envelopes(*self.arguments(envelopes, len(mask)), len(mask), *targets)
        return counts
