"""XDF, as LabRecorder writes it, through pyxdf."""

import logging
from collections import deque
from collections.abc import Iterator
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

BLOCK_ROWS = 2**14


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
    columns, names, units = zip(*_eeg_channels(stream["info"], samples.shape[1]), strict=True)
    steps = np.ones(len(times) - 1, np.int64)
    fs = follow_times(path, steps, times, 0, fs, hints)
    scales = np.array(hints.scales(units, path))
    starts = range(0, len(samples), BLOCK_ROWS)
    blocks = deque(samples[start : start + BLOCK_ROWS, columns] * scales for start in starts)
    return Recording(spread(blocks, steps), fs, names)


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


def _eeg_channels(info: dict[str, Any], n_channels: int) -> list[tuple[int, str, str]]:
    """The column, name and unit of those typed as EEG, or of every voltage if none is."""
    described = _child(_child(info, "desc"), "channels")
    elements = described.get("channel", []) if isinstance(described, dict) else []
    if len(elements) != n_channels:
        elements = [None] * n_channels
    labels, types, units = (
        [str(_child(element, tag) or "").strip() for element in elements]
        for tag in ("label", "type", "unit")
    )
    typed = [i for i in range(n_channels) if types[i].casefold() == "eeg"]
    columns = [i for i in typed or range(n_channels) if microvolts_per(units[i] or "uV")]
    if not columns and not typed:
        raise InputError(f"its channels are in {units[0]}, which is no voltage")
    pins = numbered(n_channels)
    return [(i, labels[i] or pins[i], units[i]) for i in typed or columns]


def _child(element: Any, tag: str) -> Any:
    return (element.get(tag) or [None])[0] if isinstance(element, dict) else None
