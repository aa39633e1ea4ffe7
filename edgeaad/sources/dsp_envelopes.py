"""The envelopes that a DSP measures and sends up the link, in place of a sound input."""

import logging
from typing import Protocol

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.aligner import Block
from edgeaad.native.link import MAX_ENVELOPE_FS, MIN_ENVELOPE_FS, DspHello, EnvelopeFrame
from edgeaad.sources.audio import EegClock
from edgeaad.sources.envelopes import LikenessWarning

log = logging.getLogger(__name__)

NO_ENVELOPES = (
    f"the DSP sends no envelopes at {MIN_ENVELOPE_FS} to {MAX_ENVELOPE_FS} Hz: turn them on in "
    "its firmware, or take the audio from a sound input"
)


class Link(Protocol):
    @property
    def n_talkers(self) -> int: ...

    @property
    def hello(self) -> DspHello | None: ...

    def take_envelopes(self) -> list[EnvelopeFrame]: ...


def check_sends_envelopes(hello: DspHello | None) -> None:
    """A DSP that has not answered yet gets the benefit of the doubt."""
    if hello and not _usable(hello.envelope_fs):
        raise InputError(NO_ENVELOPES)


def _usable(fs: float) -> bool:
    return MIN_ENVELOPE_FS <= fs <= MAX_ENVELOPE_FS


class DspEnvelopes:
    """What `dsp`, a `SerialDsp`, receives, interpolated to the EEG's rate of `fs` Hz."""

    ended = follows_eeg = False

    def __init__(self, dsp: Link, fs: float) -> None:
        check_sends_envelopes(dsp.hello)
        self.n_talkers = dsp.n_talkers
        self._dsp, self._fs = dsp, fs
        self._likeness = LikenessWarning(fs)
        self._previous: EnvelopeFrame | None = None
        self._warned = False

    def start(self) -> None:
        self._dsp.take_envelopes()  # those from before the EEG

    def read(self, eeg: EegClock) -> Block | None:
        """What has come since the last call. A lost frame leaves a gap in the counters."""
        parts = [self._resample(frame) for frame in self._dsp.take_envelopes() if _usable(frame.fs)]
        parts = [part for part in parts if len(part.counters)]
        if not parts:
            self._warn_if_unable()
            return None
        samples, counters, times = zip(*parts, strict=True)
        block = Block(np.concatenate(samples), np.concatenate(counters), times[-1])
        self._likeness.watch(block.samples)
        return block

    def _resample(self, frame: EnvelopeFrame) -> Block:
        """Sample i of either rate is centred on time i / rate, and is complete a period later."""
        before, self._previous = self._previous, frame
        known, first, last = frame.samples, frame.counter, frame.counter + len(frame.samples) - 1
        ours, theirs = round(self._fs * 1000), round(frame.fs * 1000)  # exact, unlike their ratio
        start = -(-first * ours // theirs)
        if before and (before.counter + len(before.samples), before.fs) == (first, frame.fs):
            known, first = np.concatenate((before.samples[-1:], known)), first - 1
            start = first * ours // theirs + 1
        stop = last * ours // theirs + 1
        counters = np.arange(start, stop)
        positions, grid = counters * theirs / ours - first, np.arange(len(known))
        samples = np.column_stack([np.interp(positions, grid, talker) for talker in known.T])
        time = frame.time + stop / self._fs - (last + 1) / frame.fs
        return Block(np.rint(samples).astype(np.int32), counters, time)

    def _warn_if_unable(self) -> None:
        if not self._warned and (hello := self._dsp.hello) and not _usable(hello.envelope_fs):
            self._warned = True
            log.warning(NO_ENVELOPES)
