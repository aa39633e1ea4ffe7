"""A model: channel names, preprocessing and a decoder, in the file that C reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import ONE_Q16, Int16, Int32, Int64, check, ffi, lib, to_fixed

MAX_WEIGHT_SUM: int = lib.EAAD_MAX_WEIGHT_SUM
MAX_DELAY: float = lib.EAAD_MAX_DELAY_MS / 1000


class Kind(IntEnum):
    RECONSTRUCTION = lib.EAAD_RECONSTRUCTION
    DIRECTION = lib.EAAD_DIRECTION


class Reference(IntEnum):
    RECORDED = lib.EAAD_REFERENCE_RECORDED
    AVERAGE = lib.EAAD_REFERENCE_AVERAGE


@dataclass(frozen=True)
class FrontEnd:
    """The working rate and the pass bands in Hz, and the Butterworth order of each edge.

    `delay` is the seconds by which the EEG reaches the engine later than the audio.
    """

    rate: int
    order: int
    bands: tuple[tuple[float, float], ...]
    delay: float = 0.0

    def to_c(self) -> dict[str, Any]:
        if len(self.bands) > lib.EAAD_MAX_BANDS:
            raise InputError(f"a filter bank has at most {lib.EAAD_MAX_BANDS} bands")
        bands = [[to_fixed(edge, 1000, "a band's edge") for edge in band] for band in self.bands]
        if not abs(self.delay) <= MAX_DELAY:
            raise InputError(f"the audio delay must be within ±{MAX_DELAY:g} s, not {self.delay:g}")
        filters = {"rate_hz": self.rate, "order": self.order, "n_bands": len(bands), "bands": bands}
        return filters | {"delay_ms": round(self.delay * 1000)}

    @classmethod
    def from_c(cls, c: Any) -> Self:
        bands = tuple((b.low_mhz / 1000, b.high_mhz / 1000) for b in c.bands[0 : c.n_bands])
        return cls(c.rate_hz, c.order, bands, c.delay_ms / 1000)


@dataclass(frozen=True)
class Branch:
    """One decoder's settings; `eaad_branch` in edgeaad.h explains them."""

    kind: Kind
    front_end: FrontEnd
    reference: Reference = Reference.RECORDED
    n_lags: int = 0
    n_filters: int = 0
    n_classes: int = 0
    strength: float = 0.0
    unproven: bool = False
    origin: int = 0

    def to_c(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "strength"}
        strength_q16 = to_fixed(self.strength, ONE_Q16, "strength")
        return fields | {"front_end": self.front_end.to_c(), "strength_q16": strength_q16}

    @classmethod
    def from_c(cls, c: Any) -> Self:
        front_end, strength = FrontEnd.from_c(c.front_end), c.strength_q16 / ONE_Q16
        shape = c.n_lags, c.n_filters, c.n_classes
        return cls(
            Kind(c.kind),
            front_end,
            Reference(c.reference),
            *shape,
            strength,
            bool(c.unproven),
            c.origin,
        )

    def arrays(self, n_channels: int) -> dict[str, tuple[type, tuple[int, ...]]]:
        """The type and shape of each array that a model of this kind can hold."""
        if self.kind == Kind.RECONSTRUCTION:
            n_statistics = lib.eaad_statistics_length(self.n_lags, n_channels)
            weights = self.n_lags, n_channels
            return {"weights": (np.int16, weights), "statistics": (np.int64, (n_statistics,))}
        bank = len(self.front_end.bands), self.n_filters
        n_classifier = (2 + self.n_classes) * bank[0] * bank[1] + self.n_classes
        return {
            "weights": (np.int16, (*bank, n_channels)),
            "classifier": (np.int32, (n_classifier,)),
            "statistics": (np.int64, (bank[0], n_channels, n_channels)),
        }


@dataclass(frozen=True, eq=False, repr=False)
class NativeModel:
    """The fields of `eaad_model`, which edgeaad.h explains."""

    channels: tuple[str, ...]
    branch: Branch
    weights: Int16 | None = None
    classifier: Int32 | None = None
    statistics: Int64 | None = None

    @classmethod
    def blank(cls, channels: Sequence[str]) -> Self:
        """A reconstruction model that knows nothing yet, with the default settings."""
        blank = lib.eaad_model_blank(len(channels), ffi.NULL)
        return cls(tuple(channels), Branch.from_c(blank.branch))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        file, c = ffi.new("uint64_t[]", len(data) // 8 + 1), ffi.new("eaad_model *")
        ffi.memmove(file, data, len(data))
        check(lib.eaad_model_read(c, file, len(data)))
        names, at = [], c.channel_names
        for _ in range(c.n_channels):
            names.append(ffi.string(at))
            at += len(names[-1]) + 1
        channels = tuple(name.decode(errors="replace") for name in names)
        return cls(channels, Branch.from_c(c.branch)).with_arrays_of(c)

    def to_bytes(self) -> bytes:
        c, _kept = self.to_c()
        file = ffi.new("char[]", lib.eaad_model_write(c, ffi.NULL, 0))
        lib.eaad_model_write(c, file, len(file))
        return bytes(ffi.buffer(file))

    def with_arrays_of(self, c: Any) -> Self:
        """This model with copies of the arrays that an `eaad_model` points to."""
        arrays: dict[str, Any] = {}
        for name, (dtype, shape) in self.branch.arrays(len(self.channels)).items():
            arrays[name] = np.empty(shape, dtype) if getattr(c, name) else None
            if arrays[name] is not None:
                ffi.memmove(arrays[name], getattr(c, name), arrays[name].nbytes)
        return replace(self, **arrays)

    def to_c(self) -> tuple[Any, dict[str, Any]]:
        """A checked `eaad_model *`, and the buffers that must be kept for as long as it is used."""
        if any("\0" in name for name in self.channels):
            raise InputError("a channel's name cannot hold a NUL character")
        buffers = {"channel_names": ffi.new("char[]", "\0".join(self.channels).encode())}
        for name, (dtype, shape) in self.branch.arrays(len(self.channels)).items():
            if (array := getattr(self, name)) is None:
                continue
            if (array.dtype, array.shape) != (dtype, shape):
                raise InputError(f"a model's {name} must be {np.dtype(dtype)} of shape {shape}")
            c_type = f"{array.dtype}_t[]"
            buffers[name] = ffi.from_buffer(c_type, np.ascontiguousarray(array))
        fields = {"n_channels": len(self.channels), "branch": self.branch.to_c(), **buffers}
        c = ffi.new("eaad_model *", fields)
        check(lib.eaad_model_check(c), "cannot make the model")
        return c, buffers
