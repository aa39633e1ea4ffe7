"""The one module that loads the cffi extension, and the conventions its wrappers share."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad._core import ffi, lib
from edgeaad.errors import InputError

__all__ = ["Isa", "NativeError", "available_isas", "check", "create", "ffi", "lib"]

Int16 = NDArray[np.int16]
Int32 = NDArray[np.int32]
Int64 = NDArray[np.int64]
Mask = NDArray[np.uint8]
Floats = NDArray[np.float64]

ONE_Q16 = 1 << 16


class Isa(IntEnum):
    """An instruction set that the kernels are built for."""

    BEST = lib.EAAD_ISA_BEST
    PORTABLE = lib.EAAD_ISA_PORTABLE
    NEON = lib.EAAD_ISA_NEON
    AVX2 = lib.EAAD_ISA_AVX2
    AVX512 = lib.EAAD_ISA_AVX512

    def resolve(self) -> "Isa":
        """What BEST stands for on this CPU."""
        return Isa(lib.eaad_isa_resolve(self))


def available_isas() -> list[Isa]:
    return [isa for isa in Isa if isa != Isa.BEST and lib.eaad_isa_available(isa)]


class NativeError(InputError):
    """The C library refused something; `status` is its `eaad_status`."""

    def __init__(self, status: int, context: str = "") -> None:
        text = ffi.string(lib.eaad_status_text(status)).decode()
        super().__init__(f"{context}: {text}" if context else text)
        self.status = status


def check(status: int, context: str = "") -> None:
    if status != lib.EAAD_OK:
        raise NativeError(status, context)


def create(name: str, context: str, **settings: Any) -> tuple[Any, Any]:
    """Build an `eaad_<name>` from the fields of its config; `context` starts any error message.

    Returns the object and the memory it lives in, which must be kept for as long.
    """
    try:
        config = ffi.new(f"eaad_{name}_config *", settings)
    except OverflowError:
        raise NativeError(lib.EAAD_E_ARG, context) from None
    memory = ffi.new("char[]", getattr(lib, f"eaad_{name}_size")(config))
    out = ffi.new(f"eaad_{name} **")
    check(getattr(lib, f"eaad_{name}_init")(out, memory, len(memory), config), context)
    return out[0], memory


def to_fixed(value: float, unit: int, name: str) -> int:
    """A setting in whole `1 / unit`s, as C takes it: 1000 makes millihertz of hertz."""
    if not 0 <= value * unit < 2**31:
        raise InputError(f"{name} cannot be {value:g}")
    return round(value * unit)


def exact_rows(array: NDArray[Any], dtype: type, n_columns: int, name: str) -> NDArray[Any]:
    """A contiguous (n_samples, n_columns) array of exactly `dtype`; never casts."""
    if array.dtype != dtype or array.ndim != 2 or array.shape[1] != n_columns:
        raise InputError(
            f"{name} must be {np.dtype(dtype)} of shape (n_samples, {n_columns}), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array)
