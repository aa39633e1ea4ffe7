"""XDF, as LabRecorder writes it, through pyxdf."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError, import_extra
from edgeaad.files.boards import numbered
from edgeaad.files.readers.hints import Hints, microvolts_per
from edgeaad.files.readers.timeline import follow_times, spread
from edgeaad.files.recording import Recording

log = logging.getLogger(__name__)


def read(path: Path, hints: Hints) -> Recording:
    pyxdf = import_extra("pyxdf", "files")
    with _plain_messages(path):
        about = _choose_stream(pyxdf.resolve_streams(path), hints.stream)
        # Dejittering would spread the samples evenly over the short gaps.
        (stream,), _ = pyxdf.load_xdf(path, about["stream_id"], dejitter_timestamps=False)
    samples, times = stream["time_series"], stream["time_stamps"]
    if not len(times):
        raise InputError(f"its stream {about['name']} holds no samples")
    fs = hints.rate(about["nominal_srate"]) if about["nominal_srate"] > 0 else hints.fs
    if not fs:
        raise InputError(f"its stream {about['name']} states no rate: add --fs")
    channels = eeg_channels(*_described_channels(stream["info"], samples.shape[1]))
    columns, names, units = zip(*channels, strict=True)
    steps = np.ones(len(times) - 1, np.int64)
    fs = follow_times(path, steps, times, 0, fs, hints)
    with np.errstate(over="ignore", invalid="ignore"):  # of a damaged sample
        eeg = samples.take(columns, axis=1) * np.array(hints.scales(units, path))
    return Recording(spread(eeg, steps), fs, names)


@contextmanager
def _plain_messages(path: Path) -> Iterator[None]:
    """pyxdf logs its progress and its tracebacks, and raises whatever it stumbles on."""
    levels = set()

    def note(record: logging.LogRecord) -> bool:
        levels.add(record.levelno)
        return False

    logger = logging.getLogger("pyxdf.pyxdf")
    logger.addFilter(note)
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"it is damaged, and pyxdf cannot read it ({error})") from error
    finally:
        logger.removeFilter(note)
    if logging.ERROR in levels:
        log.warning("%s is damaged or cut short; what could be read is kept", path)


def _choose_stream(streams: list[dict[str, Any]], wanted: str | None) -> dict[str, Any]:
    numeric = [stream for stream in streams if stream["channel_format"] != "string"]
    if wanted is None:
        found = [stream for stream in numeric if str(stream["type"]).casefold() == "eeg"]
    else:
        key = str(wanted).casefold()
        found = [s for s in numeric if key in (str(s["name"]).casefold(), str(s["stream_id"]))]
    if len(found) != 1:
        kind = "of type EEG" if wanted is None else f"called {wanted}"
        choices = "; ".join(f"{stream['stream_id']} ({stream['name']})" for stream in numeric)
        raise InputError(
            f"it has {len(found)} streams {kind}: give --stream a number or name from {choices}"
            if numeric
            else "it has no stream of numbers"
        )
    return found[0]


def eeg_channels(
    labels: Sequence[str], types: Sequence[str], units: Sequence[str]
) -> list[tuple[int, str, str]]:
    """The column, name and unit of an LSL stream's EEG channels, given a text for each or "".

    If none is typed as EEG, they are all that may be voltages.
    """
    columns = [i for i, kind in enumerate(types) if kind.casefold() == "eeg"]
    columns = columns or [i for i, unit in enumerate(units) if microvolts_per(unit or "uV")]
    if not columns:
        raise InputError("the stream has no channel that is of type EEG or is a voltage")
    pins = numbered(len(labels))
    return [(i, labels[i] or pins[i], units[i]) for i in columns]


def _described_channels(info: dict[str, Any], n_channels: int) -> list[list[str]]:
    """Their labels, their types and their units."""
    described = _child(_child(info, "desc"), "channels")
    elements = described.get("channel", []) if isinstance(described, dict) else []
    if len(elements) != n_channels:
        elements = [None] * n_channels
    return [
        [str(_child(element, tag) or "").strip() for element in elements]
        for tag in ("label", "type", "unit")
    ]


def _child(element: Any, tag: str) -> Any:
    return (element.get(tag) or [None])[0] if isinstance(element, dict) else None
