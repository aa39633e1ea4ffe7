"""EDF and BDF, with or without the plus, through edfio."""

import logging
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError, import_extra
from edgeaad.files.channels import find_channels
from edgeaad.files.readers.hints import Hints, microvolts_per
from edgeaad.files.recording import Recording

log = logging.getLogger(__name__)

# EDF+ begins a label with the type of its signal. BioSemi's triggers are in "Status".
NOT_EEG = re.compile(
    r"(?:[hv]?eog|e[ckm]g|erg|meg|mcg|temp|resp|sao2|spo2|light|sound|event|status|trig(?:ger)?"
    r"|markers?|stim?|accel|aux|gsr|plet)(?![a-z])",
    re.IGNORECASE,
)


def read(path: Path, hints: Hints) -> Recording:
    edfio = import_extra("edfio", "files")
    with path.open("rb") as file:
        read_file = edfio.read_bdf if file.read(1) == b"\xff" else edfio.read_edf
    try:
        with warnings.catch_warnings(record=True, action="always") as complaints:
            recording = _recording(read_file(path, header_encoding="latin-1"), path, hints)
    except InputError:
        raise
    except Exception as error:  # edfio has no error of its own for a damaged header
        raise InputError(f"it is damaged, and edfio cannot read it ({error})") from error
    for complaint in dict.fromkeys(str(warning.message) for warning in complaints):
        log.warning("%s: %s", path, ascii(complaint)[1:-1])
    return recording


def _recording(edf: Any, path: Path, hints: Hints) -> Recording:
    if edf.reserved.startswith(("EDF+D", "BDF+D")) and not edf.is_continuous:
        raise InputError("it has pauses (EDF+D): split it at them, as EDFbrowser can")
    signals = _eeg_signals(edf.signals, hints)
    scales = hints.scales([signal.physical_dimension for signal in signals], path)
    n_samples = signals[0].samples_per_data_record * edf.num_data_records
    eeg = np.empty((n_samples, len(signals)))
    for column, (signal, scale) in enumerate(zip(signals, scales, strict=True)):
        eeg[:, column] = signal.data * scale
    return Recording(eeg, signals[0].sampling_frequency, tuple(map(_name, signals)))


def _eeg_signals(signals: list[Any], hints: Hints) -> list[Any]:
    signals = [signal for signal in signals if not NOT_EEG.match(signal.label)]
    voltages = [signal for signal in signals if microvolts_per(signal.physical_dimension)]
    signals = voltages or [signal for signal in signals if not signal.physical_dimension]
    if not signals:
        raise InputError("it holds no EEG: none of its signals is a voltage of that type")
    if len(_rates(signals)) > 1 and hints.channels:
        signals = [signals[i] for i in find_channels(list(map(_name, signals)), hints.channels)]
    if len(rates := _rates(signals)) > 1:
        examples = ", ".join(f"{name} at {rate:g} Hz" for rate, name in rates.items())
        raise InputError(f"its rates differ ({examples}): choose among them with --channels")
    return signals


def _rates(signals: list[Any]) -> dict[float, str]:
    """Each rate, with a signal that has it."""
    return {signal.sampling_frequency: _name(signal) for signal in signals}


def _name(signal: Any) -> str:
    """Without its type, and without the dots that PhysioNet pads names with."""
    return re.sub(r"(?i)^EEG +(?=\S)|\.+$", "", signal.label)
