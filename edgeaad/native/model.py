"""A model: channel names, preprocessing and a decoder, in the file that C reads and writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import ONE_Q16, Int16, Int32, Int64, check, ffi, lib, to_fixed

MAX_WEIGHT_SUM: int = lib.EAAD_MAX_WEIGHT_SUM
MAX_DIRECTIONS: int = lib.EAAD_MAX_DIRECTIONS
CCA_PAIRS: int = lib.EAAD_CCA_PAIRS
ARRAYS = {"weights": np.int16, "classifier": np.int32, "statistics": np.int64}
FRACTIONS = ("strength", "level", "rms")  # a branch's fields that C keeps in Q16
MAX_DELAY: float = lib.EAAD_MAX_DELAY_MS / 1000


class Kind(IntEnum):
    RECONSTRUCTION = lib.EAAD_RECONSTRUCTION
    CSP = lib.EAAD_CSP
    CCA = lib.EAAD_CCA
    RIEMANNIAN = lib.EAAD_RIEMANNIAN
    STANET = lib.EAAD_STANET
    WHITENED = lib.EAAD_WHITENED
    MUSIC = lib.EAAD_MUSIC
    SELF_TAUGHT = lib.EAAD_SELF_TAUGHT

    @property
    def hears(self) -> bool:
        return bool(lib.eaad_kind_hears(self))

    @property
    def adapts(self) -> bool:
        return bool(lib.eaad_kind_adapts(self))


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "bands", tuple(map(tuple, self.bands)))  # so that it hashes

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
    best_hop_ms: int = 0
    best_n_states: int = 0
    level: float = 0.0
    rms: float = 0.0

    def to_c(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in FRACTIONS}
        fixed = {f"{name}_q16": to_fixed(getattr(self, name), ONE_Q16, name) for name in FRACTIONS}
        return plain | fixed | {"front_end": self.front_end.to_c()}

    @classmethod
    def from_c(cls, c: Any) -> Self:
        converted = {
            "kind": Kind(c.kind),
            "front_end": FrontEnd.from_c(c.front_end),
            "reference": Reference(c.reference),
            "unproven": bool(c.unproven),
            **{name: getattr(c, f"{name}_q16") / ONE_Q16 for name in FRACTIONS},
        }
        plain = {f.name: getattr(c, f.name) for f in fields(cls) if f.name not in converted}
        return cls(**converted, **plain)

    def with_delay(self, delay: float) -> Self:
        if delay == self.front_end.delay:
            return self
        return replace(self, front_end=replace(self.front_end, delay=delay))


@lru_cache(64)  # every engine asks, and cross-validation makes many that are alike
def array_lengths(branch: Branch, n_channels: int) -> Mapping[str, int]:
    """How many values each of a model's arrays has."""
    found, c = ffi.new("eaad_model_lengths *"), ffi.new("eaad_branch *", branch.to_c())
    check(lib.eaad_model_measure(c, n_channels, found), f"cannot model {n_channels} channels so")
    return {name: getattr(found, name) for name in ARRAYS}


@cache
def default_branches(n_channels: int) -> tuple[Branch, ...]:
    """The plain, the whitened and the self-taught one."""
    blank = ffi.new("eaad_model *", lib.eaad_model_blank(n_channels, ffi.NULL))
    return tuple(Branch.from_c(part.branch) for part in _c_parts(blank))


@dataclass(frozen=True, eq=False, repr=False)
class NativeModel:
    """The fields of `eaad_model`, which edgeaad.h explains. Its arrays are flat, and each
    companion is a model of its own, on the same channels."""

    channels: tuple[str, ...]
    branch: Branch
    weights: Int16 | None = None
    classifier: Int32 | None = None
    statistics: Int64 | None = None
    companions: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        for name in ARRAYS:
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.ravel(array))

    @property
    def parts(self) -> tuple[Self, ...]:
        """Each branch as a model of its own."""
        return replace(self, companions=()), *self.companions

    @property
    def n_features(self) -> int:
        """How many envelopes it takes of each talker."""
        return int(lib.eaad_branch_features(ffi.new("eaad_branch *", self.branch.to_c())))

    @property
    def instruments(self) -> tuple[str, ...]:
        """Those that a music model knows."""
        if self.branch.kind != Kind.MUSIC:
            return ()
        c, _kept = self.to_c()
        names = (lib.eaad_model_instrument(c, index) for index in range(self.branch.n_classes))
        return tuple(ffi.string(name).decode(errors="replace") for name in names)

    @classmethod
    def blank(cls, channels: Sequence[str]) -> Self:
        """The default for learning a listener: all three branches, knowing nothing."""
        first, *others = (cls(tuple(channels), b) for b in default_branches(len(channels)))
        return replace(first, companions=tuple(others))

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
        return cls.from_c(channels, c)

    def to_bytes(self) -> bytes:
        c, _kept = self.to_c()
        file = ffi.new("char[]", lib.eaad_model_write(c, ffi.NULL, 0))
        lib.eaad_model_write(c, file, len(file))
        return bytes(ffi.buffer(file))

    @classmethod
    def from_c(cls, channels: Sequence[str], c: Any) -> Self:
        """A copy of what an `eaad_model *` points to."""
        names = tuple(channels)
        first, *others = (cls(names, **_copied(part, len(names))) for part in _c_parts(c))
        return replace(first, companions=tuple(others))

    def to_c(self) -> tuple[Any, list[Any]]:
        """A checked `eaad_model *`, and the buffers that must be kept for as long as it is used."""
        if any("\0" in name for name in self.channels):
            raise InputError("a channel's name cannot hold a NUL character")
        if len(self.companions) >= lib.EAAD_MAX_BRANCHES:
            raise InputError(f"a model has at most {lib.EAAD_MAX_BRANCHES} branches")
        first, *others = (_members(part, len(self.channels)) for part in (self, *self.companions))
        first["channel_names"] = ffi.new("char[]", "\0".join(self.channels).encode())
        counts = {"n_channels": len(self.channels), "n_companions": len(others)}
        c = ffi.new("eaad_model *", first | counts | {"companions": others})
        check(lib.eaad_model_check(c), "cannot make the model")
        return c, [first, *others]


def _c_parts(c: Any) -> tuple[Any, ...]:
    return c, *c.companions[0 : c.n_companions]


def _copied(source: Any, n_channels: int) -> dict[str, Any]:
    """One branch's settings and arrays, from C."""
    branch = Branch.from_c(source.branch)
    members: dict[str, Any] = {"branch": branch}
    for name, length in array_lengths(branch, n_channels).items():
        if pointer := getattr(source, name):
            members[name] = np.empty(length, ARRAYS[name])
            ffi.memmove(members[name], pointer, members[name].nbytes)
    return members


def _members(part: NativeModel, n_channels: int) -> dict[str, Any]:
    """The same, for C."""
    members: dict[str, Any] = {"branch": part.branch.to_c()}
    for name, length in array_lengths(part.branch, n_channels).items():
        if (array := getattr(part, name)) is None:
            continue
        if (array.dtype, len(array)) != (ARRAYS[name], length):
            raise InputError(f"a model's {name} must be {length} of {np.dtype(ARRAYS[name])}")
        members[name] = ffi.from_buffer(f"int{8 * array.itemsize}_t[]", array)
    return members
