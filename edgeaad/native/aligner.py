"""Live EEG and envelopes onto one clock. `edgeaad.h` says how losses, stalls and drift are met."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.native.binding import Int32, Int64, Mask, create, exact_rows, ffi, lib, to_fixed

_ROWS_PER_PULL = 256


class Block(NamedTuple):
    """What one side delivered at once."""

    samples: NDArray[Any]  # (n, columns)
    counters: Int64  # (n,), rising by one a sample; a gap is a loss
    time: float  # seconds on a monotonic clock by which the last sample was complete


class Aligned(NamedTuple):
    """The arguments of `Engine.process_counts`."""

    eeg: Int32
    envelopes: Int32 | None
    mask: Mask

    def first(self, n: int) -> "Aligned":
        envelopes = None if self.envelopes is None else self.envelopes[:n]
        return Aligned(self.eeg[:n], envelopes, self.mask[:n])


class Clock(NamedTuple):
    """What one side's arrivals show; zeros for the first four seconds."""

    ppm: int  # how much faster than nominal it samples
    burst: float  # seconds for which it keeps falling silent


class Aligner:
    """`n_talkers` is 0 where there is no audio.

    With `shared_clock` the audio is read in step with the EEG, and is never resampled.
    """

    def __init__(
        self,
        fs: float,
        n_channels: int,
        n_talkers: int,
        *,
        shared_clock: bool = False,
        n_features: int = 1,
    ) -> None:
        self._n_channels, self._n_envelopes = n_channels, n_talkers * n_features
        self._aligner, self._memory = create(
            "aligner",
            f"cannot align {n_channels} channels at {fs:g} Hz with {n_talkers} talkers",
            fs_mhz=to_fixed(fs, 1000, "fs"),
            n_channels=n_channels,
            n_talkers=n_talkers,
            shared_clock=shared_clock,
            n_features=n_features,
        )

    @property
    def state_bytes(self) -> int:
        return len(self._memory)

    @property
    def eeg_clock(self) -> Clock:
        return self._clocks()[0]

    @property
    def audio_clock(self) -> Clock:
        return self._clocks()[1]

    def _clocks(self) -> list[Clock]:
        clocks = ffi.new("eaad_clock[2]")
        lib.eaad_aligner_clocks(self._aligner, clocks, clocks + 1)
        return [Clock(clock.ppm, clock.burst_ms / 1000) for clock in clocks]

    def process(self, eeg: Block | None, envelopes: Block | None, now: float) -> Iterator[Aligned]:
        """Take int32 blocks of any length, and yield all that is settled at the time `now`."""
        while True:
            eeg = self._push(lib.eaad_aligner_push_eeg, eeg, self._n_channels, "eeg")
            envelopes = self._push(
                lib.eaad_aligner_push_envelopes, envelopes, self._n_envelopes, "envelopes"
            )
            aligned = self._pull(now)
            if len(aligned.mask):
                yield aligned
            if eeg is None and envelopes is None and len(aligned.mask) < _ROWS_PER_PULL:
                return

    def _push(self, push: Any, block: Block | None, n_columns: int, name: str) -> Block | None:
        """Returns what found no room."""
        if block is None:
            return None
        rows = exact_rows(block.samples, np.int32, n_columns, name)
        if block.counters.shape != (len(rows),):
            raise InputError(f"{name} must come with one counter a sample")
        taken = push(
            self._aligner,
            ffi.from_buffer("int32_t[]", rows),
            ffi.from_buffer("uint32_t[]", block.counters.astype(np.uint32)),
            len(rows),
            round(block.time * 1e6),
        )
        if taken == len(rows):
            return None
        return Block(rows[taken:], block.counters[taken:], block.time)

    def _pull(self, now: float) -> Aligned:
        eeg = np.empty((_ROWS_PER_PULL, self._n_channels), np.int32)
        envelopes = np.empty((_ROWS_PER_PULL, self._n_envelopes), np.int32)
        mask = np.empty(_ROWS_PER_PULL, np.uint8)
        n = lib.eaad_aligner_pull(
            self._aligner,
            round(now * 1e6),
            ffi.from_buffer("int32_t[]", eeg),
            ffi.from_buffer("int32_t[]", envelopes),
            ffi.from_buffer("uint8_t[]", mask),
            _ROWS_PER_PULL,
        )
        return Aligned(eeg, envelopes if self._n_envelopes else None, mask).first(n)
