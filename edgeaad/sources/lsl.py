"""EEG from a Lab Streaming Layer stream. pylsl is imported on use."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from edgeaad.errors import InputError, import_extra
from edgeaad.files.channels import check_distinct
from edgeaad.files.readers.hints import microvolts_per
from edgeaad.files.readers.xdf import eeg_channels
from edgeaad.native.aligner import Block
from edgeaad.native.binding import Floats, Int64
from edgeaad.sources.connection import WrongDeviceError

log = logging.getLogger(__name__)

GLANCE_SECONDS = 0.5
SEARCH_SECONDS = 2.0
REPLY_SECONDS = 4.0
BUFFER_SECONDS = 30
MAX_READ_SAMPLES = 1024


class StreamKind(NamedTuple):
    """What a stream must share with one that was lost, to take its place."""

    source_id: str
    fs: float
    channels: tuple[str, ...]


def _pylsl() -> Any:
    try:
        return import_extra("pylsl", "lsl")
    except RuntimeError as error:
        raise InputError(
            "pylsl finds no liblsl for this machine: install conda-forge's `liblsl`, and set "
            "PYLSL_LIB to its path"
        ) from error


class LslBoard:
    """The EEG channels of the stream called `name`, which must be of the kind `like`, if given."""

    def __init__(self, name: str, like: StreamKind | None = None) -> None:
        self._name, self._pylsl = name, _pylsl()
        # liblsl's own recovery would hide an outage, and join the samples across it.
        self._inlet = self._pylsl.StreamInlet(self._find(like), BUFFER_SECONDS, recover=False)
        info = self._ask(self._inlet.info)
        self.fs: float = info.nominal_srate()
        self._describe(info, quietly=like is not None)
        self.kind = StreamKind(info.source_id(), self.fs, self.channels)
        if like not in (None, self.kind):
            raise WrongDeviceError(
                f"the LSL stream {name} now has another source, rate or channels: "
                "start again to use it"
            )
        self._counter = StampCounter(self.fs)

    def _find(self, like: StreamKind | None) -> Any:
        # A search by name would stop at the first, and miss a second stream of that name.
        streams = self._pylsl.resolve_streams(GLANCE_SECONDS)
        if self._name not in (stream.name() for stream in streams):
            streams = self._pylsl.resolve_streams(SEARCH_SECONDS)
        named = [stream for stream in streams if stream.name() == self._name]
        if not named:
            seen = ", ".join(sorted({stream.name() for stream in streams}))
            raise InputError(
                f"there is no LSL stream {self._name}: "
                + (f"choose from {seen}" if seen else "start it, and check the firewall")
            )
        if like:
            return max(named, key=lambda stream: stream.source_id() == like.source_id)
        if len(named) > 1:
            raise InputError(f"{len(named)} LSL streams are called {self._name}: rename the others")
        return named[0]

    def _describe(self, info: Any, *, quietly: bool) -> None:
        if info.channel_format() == self._pylsl.cf_string:
            raise InputError(f"the LSL stream {self._name} holds text: choose a stream of EEG")
        if not self.fs > 0:
            raise InputError(
                f"the LSL stream {self._name} has no regular rate: choose a stream of EEG"
            )
        try:
            columns, names, units = zip(*eeg_channels(*_descriptions(info)), strict=True)
            check_distinct(names)
        except InputError as error:
            raise InputError(f"cannot use the LSL stream {self._name}: {error}") from error
        scales = [microvolts_per(unit) for unit in units]
        if not all(scales) and not quietly:
            log.warning(
                "the LSL stream %s states no unit of voltage, and is read as µV", self._name
            )
        self.channels: tuple[str, ...] = names
        self._columns, self._scales = list(columns), np.array([s or 1.0 for s in scales])

    def _ask(self, question: Callable[[float], Any]) -> Any:
        try:
            return question(REPLY_SECONDS)
        except RuntimeError as error:
            raise InputError(
                f"the LSL stream {self._name} does not answer: restart it, and check the firewall"
            ) from error

    def start(self) -> None:
        self._ask(self._inlet.open_stream)

    def read(self) -> Block | None:
        try:
            rows, stamps = self._inlet.pull_chunk(0.0, MAX_READ_SAMPLES)
        except RuntimeError as error:
            raise OSError("its sender has closed it") from error
        if not stamps:
            return None
        samples = np.array(rows, np.float64)[:, self._columns] * self._scales
        return Block(samples, self._counter.count(np.array(stamps)), time.monotonic())

    def close(self) -> None:
        self._inlet = None  # pylsl destroys an inlet when it is collected


def _descriptions(info: Any) -> list[list[str]]:
    """Every channel's label, type and unit, each blank where the stream does not say."""
    elements = []
    element = info.desc().child("channels").child("channel")
    while not element.empty():
        elements.append(element)
        element = element.next_sibling("channel")
    if len(elements) != info.channel_count():
        return [[""] * info.channel_count()] * 3
    return [[e.child_value(tag).strip() for e in elements] for tag in ("label", "type", "unit")]


class StampCounter:
    """Timestamps to a count of samples that leaves room for the lost ones.

    A sample's lag is its timestamp, in samples, less its count. Jitter moves the lag to and fro,
    and a loss raises it for good; so a loss is a leap clear of all the recent lags by more than
    their own spread. Smaller losses are left to the aligner, as drift. A leap longer than the
    inlet's buffer is the sender's clock being set.
    """

    MEMORY_SECONDS = 5.0
    SETTLING_SECONDS = 1.0  # before which the jitter is unknown

    def __init__(self, fs: float) -> None:
        self._fs, self._next = fs, 0
        self._lags: Floats = np.empty(0)

    def count(self, stamps: Floats) -> Int64:
        counts = self._next + np.arange(len(stamps))
        known, memory = len(self._lags), round(self.MEMORY_SECONDS * self._fs)
        lags = np.concatenate([self._lags, stamps * self._fs - counts])
        first = max(known, round(self.SETTLING_SECONDS * self._fs))
        for leap in first + np.flatnonzero(np.diff(lags[first - 1 :]) > 0.5):
            recent = lags[max(leap - memory, 0) : leap]
            excess = lags[leap] - recent.max()
            if np.ptp(recent) + 0.5 < excess < BUFFER_SECONDS * self._fs:
                lags[leap:] -= round(excess)
                counts[leap - known :] += round(excess)
        self._lags, self._next = lags[-memory:], int(counts[-1]) + 1
        return counts
