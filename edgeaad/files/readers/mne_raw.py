"""MNE's `Raw` objects, known by their methods so that MNE need not be installed."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.recording import Recording


@runtime_checkable
class Raw(Protocol):
    info: Any
    ch_names: Any
    n_times: Any

    def get_channel_types(self) -> Any: ...

    def get_data(self, picks: Any, *, reject_by_annotation: Any) -> Any: ...


def from_raw(raw: Raw) -> Recording:
    """The EEG channels in µV, and NaN over the spans that are annotated as bad."""
    picks = [i for i, kind in enumerate(raw.get_channel_types()) if kind == "eeg"]
    if not picks:
        raise InputError("it has no channel of type eeg; see its set_channel_types")
    volts = raw.get_data(picks, reject_by_annotation="NaN")
    names = tuple(raw.ch_names[i] for i in picks)
    return Recording(np.multiply(volts.T, 1e6, order="C"), raw.info["sfreq"], names)
