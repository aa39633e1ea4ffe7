"""The C engine and its conditioner, on integer samples."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.native.binding import (
    Floats,
    Int16,
    Int32,
    Isa,
    Mask,
    check,
    create,
    exact_rows,
    ffi,
    lib,
    to_fixed,
)
from edgeaad.native.decisions import HEALTH, RAW_DECISION, RawDecisions, to_scores
from edgeaad.native.model import FrontEnd, NativeModel
from edgeaad.native.quantize import EnvelopeQuantizer, c_floats

SETTLED: int = lib.EAAD_SETTLED
NO_DECISIONS = np.empty(0, RAW_DECISION)
M = TypeVar("M", bound=NativeModel)


def _stream(
    eeg: Int32, envelopes: Int32 | None, mask: Mask, n_channels: int, n_talkers: int
) -> tuple[Any, Any, Any, int]:
    """Checked samples, as the arguments that the engine and the conditioner both take."""
    heard = ffi.NULL
    if envelopes is not None:
        heard = ffi.from_buffer(
            "int32_t[]", exact_rows(envelopes, np.int32, n_talkers, "envelopes")
        )
    n = len(eeg)
    if mask.dtype != np.uint8 or mask.shape != (n,) or (heard and len(heard) != n * n_talkers):
        raise InputError("eeg, envelopes and the uint8 mask must have the same number of samples")
    samples = ffi.from_buffer("int32_t[]", exact_rows(eeg, np.int32, n_channels, "eeg"))
    return samples, heard, ffi.from_buffer("uint8_t[]", np.ascontiguousarray(mask)), n


def _shape(n_channels: int, fs: float, n_talkers: int) -> str:
    heard = f" with {n_talkers} talker{'s' * (n_talkers > 1)}" if n_talkers else ""
    return f"cannot decode {n_channels} channels at {fs:g} Hz{heard}"


class NativeEngine:
    def __init__(self, model: NativeModel, fs: float, steering: Any, adapt: bool, isa: Isa) -> None:
        self.n_channels, self.n_talkers = len(model.channels), int(steering.n_talkers)
        self.hop: float = steering.hop_ms / 1000
        c_model, _kept = model.to_c()
        self.n_features: int = lib.eaad_branch_features(ffi.addressof(c_model.branch))
        self._n_envelopes = self.n_talkers * self.n_features
        self._engine, self._memory = create(
            "engine",
            _shape(self.n_channels, fs, self.n_talkers),
            model=c_model,
            fs_mhz=to_fixed(fs, 1000, "fs"),
            steering=steering,
            adapt=adapt,
            isa=isa,
        )

    @property
    def state_bytes(self) -> int:
        return len(self._memory)

    def process(self, eeg: Int32, envelopes: Int32 | None, mask: Mask) -> RawDecisions:
        stream = _stream(eeg, envelopes, mask, self.n_channels, self._n_envelopes)
        decisions, room = self._room(len(eeg))
        lib.eaad_engine_process(self._engine, *stream, room)
        return decisions

    def process_floats(
        self, eeg: ArrayLike, envelopes: ArrayLike | None, quantizer: EnvelopeQuantizer
    ) -> RawDecisions:
        """`process` for µV and envelopes in any unit, with no array of counts between."""
        source, precision, n = c_floats(eeg, self.n_channels, "eeg", "channel")
        heard = quantizer.arguments(envelopes, n)
        decisions, room = self._room(n)
        lib.eaad_quantize_into_engine(
            self._engine, source, precision, n, self.n_channels, *heard, room
        )
        return decisions

    def _room(self, n_samples: int) -> tuple[RawDecisions, Any]:
        """For the decisions that so many samples will complete, and a pointer to it."""
        n_due = lib.eaad_engine_decisions_due(self._engine, n_samples)
        if not n_due:
            return NO_DECISIONS, ffi.NULL
        decisions = np.zeros(n_due, RAW_DECISION)
        return decisions, ffi.from_buffer("eaad_decision[]", decisions)

    def process_with(
        self, others: Sequence["NativeEngine"], eeg: Int32, envelopes: Int32 | None, mask: Mask
    ) -> list[RawDecisions]:
        """Its own decisions and then those of the `others`, for which it conditions the stream."""
        stream = _stream(eeg, envelopes, mask, self.n_channels, self._n_envelopes)
        engines = [one._engine for one in (self, *others)]
        due, rooms = zip(*(one._room(len(eeg)) for one in (self, *others)), strict=True)
        status = lib.eaad_engines_process(engines, len(engines), *stream, rooms)
        check(status, "these engines cannot share a front end")
        return list(due)

    def score_rows(self, rows: Int16, row_mask: Mask, window_rows: int) -> Floats:
        """(n_windows, n_talkers), NaN for none, of the `Conditioner`'s rows in one band."""
        flat = exact_rows(rows[:, 0], np.int16, self.n_channels + self._n_envelopes, "rows")
        n_windows = min(len(rows), len(row_mask)) // window_rows
        scores_q16 = np.empty((n_windows, self.n_talkers), np.int32)
        source = ffi.from_buffer("int16_t[]", flat), ffi.from_buffer("uint8_t[]", row_mask)
        target = ffi.from_buffer("int32_t[]", scores_q16)
        check(lib.eaad_engine_score_rows(self._engine, *source, n_windows, window_rows, target))
        return to_scores(scores_q16)

    def start_window(self) -> None:
        lib.eaad_engine_start_window(self._engine)

    def start_trial(self) -> None:
        lib.eaad_engine_start_trial(self._engine)

    def learned(self, model: M) -> M:
        """`model`, the one given at the start, with what has been learned since."""
        c_model, _kept = model.to_c()
        statistics = ffi.new("int64_t[]", lib.eaad_engine_statistics_length(self._engine))
        lib.eaad_engine_learned(self._engine, c_model, statistics)
        return model.from_c(model.channels, c_model)


class Conditioner:
    """The engine's front end on its own, so that training sees what the device will."""

    def __init__(
        self,
        front_end: FrontEnd,
        fs: float,
        n_channels: int,
        n_talkers: int,
        isa: Isa = Isa.BEST,
        n_features: int = 1,
    ) -> None:
        self._front_end, self._fs = front_end, fs
        self._n_channels, self._n_envelopes = n_channels, n_talkers * n_features
        self._conditioner, self._memory = create(
            "conditioner",
            _shape(n_channels, fs, n_talkers),
            front_end=front_end.to_c(),
            fs_mhz=to_fixed(fs, 1000, "fs"),
            n_channels=n_channels,
            n_talkers=n_talkers,
            n_features=n_features,
            isa=isa,
        )

    def process(self, eeg: Int32, envelopes: Int32 | None, mask: Mask) -> tuple[Int16, Mask]:
        """Rows (m, n_bands, n_channels + n_talkers) at the working rate, and their mask."""
        return self.process_with([], eeg, envelopes, mask)[0]

    def process_with(
        self, others: Sequence["Conditioner"], eeg: Int32, envelopes: Int32 | None, mask: Mask
    ) -> list[tuple[Int16, Mask]]:
        """Its own and then those of the `others`, for which it resamples the stream."""
        stream = _stream(eeg, envelopes, mask, self._n_channels, self._n_envelopes)
        each, most = (self, *others), len(eeg) * self._front_end.rate // int(self._fs) + 1
        width = self._n_channels + self._n_envelopes
        rows = [np.empty((most, len(one._front_end.bands), width), np.int16) for one in each]
        masks = np.empty((len(each), most), np.uint8)
        n_rows = ffi.new("size_t *")
        status = lib.eaad_conditioners_process(
            [one._conditioner for one in each],
            len(each),
            *stream,
            [ffi.from_buffer("int16_t[]", own) for own in rows],
            [ffi.from_buffer("uint8_t[]", own) for own in masks],
            n_rows,
        )
        check(status, "these conditioners cannot share their resampling")
        n = n_rows[0]
        return [(own[:n], own_mask[:n]) for own, own_mask in zip(rows, masks, strict=True)]

    @property
    def health(self) -> list[str]:
        """Each channel's now: "good", "flat", "railed" or "noisy"."""
        states = lib.eaad_conditioner_health(self._conditioner)
        return [HEALTH[state] for state in states[0 : self._n_channels]]
