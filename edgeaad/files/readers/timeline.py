"""Where each sample of a file belongs in time, so that lost samples stay gaps.

A board's counter sizes a loss exactly, but only modulo its wrap. The time column is when a sample
reached the computer: often late, never early. So the least delay before a jump and the least delay
after it differ by what was lost, and a stall that is made up for loses nothing.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.readers.hints import Hints
from edgeaad.native.binding import Floats, Int64

log = logging.getLogger(__name__)

WRAP = 256
DAY_SECONDS = 86400
MAX_GAP_BYTES = 2 * 2**30
RATE_TOLERANCE = 0.1  # times that imply a rate further than this from the stated one are not used
RATE_SPAN_SECONDS = 4.0
COUNTER_AGREES_SECONDS = 0.06  # the most that arrival times err by, when they size a gap
MAX_UNSEEN_LOSS_SECONDS = (
    60  # a longer jump under an unbroken counter is the computer's clock being set
)
JITTER_SAMPLES = 32
MIN_MEASURED_SECONDS = 10
HARMLESS_DRIFT_SECONDS = 0.05


class Rows:
    """Gathers blocks of rows that hold a counter, the EEG, and if `timed` a time."""

    def __init__(self, blocks: Iterable[Floats], timed: bool) -> None:
        self.numbers, self.eeg, times = np.empty(0), np.empty((0, 0)), np.empty(0)
        for block in blocks:
            _append(self.numbers, block[:, 0])
            _append(self.eeg, block[:, 1 : -1 if timed else None])
            if timed:
                _append(times, block[:, -1])
        if not len(self.eeg):
            raise InputError("it holds no samples")
        self.times = _seconds(times) if timed else None


def _append(array: Floats, rows: Floats) -> None:
    """In place: joining the blocks at the end would hold everything twice."""
    n = len(array)
    array.resize((n + len(rows), *rows.shape[1:]), refcheck=False)
    array[n:] = rows


def _seconds(times: Floats) -> Floats:
    """From Unix seconds or milliseconds, or from the time of day."""
    if times[0] < DAY_SECONDS:
        return np.unwrap(times, period=DAY_SECONDS)
    return times / 1000 if times[0] > 1e11 else times


def counter_step(numbers: Floats) -> int:
    """What a counter usually rises by: 1, 2 with a Daisy, or 0 if it does not count."""
    if not (usable := np.abs(numbers) < 2**53).all():
        row = usable.argmin()
        raise InputError(f"the sample counter is {numbers[row]} in row {row + 1}: mend the row")
    rises = np.mod(np.diff(numbers.astype(np.int64)), WRAP)
    step = int(np.bincount(rises).argmax()) if len(rises) else 0
    if step > 2:
        raise InputError(
            f"its sample counter mostly rises by {step}, not by 1 or 2: keep the rows and columns "
            "in the order in which they were recorded"
        )
    return step


def counted_steps(numbers: Floats, step: int) -> Int64:
    """Samples from each row to the next: 1, more over a loss, and 0 to a repeated number.

    BrainFlow repeats a number, in a row that is half stale, when a Daisy's packet is lost.
    """
    if not step:
        return np.ones(len(numbers) - 1, np.int64)
    period = WRAP // step
    steps = np.diff(numbers.astype(np.int64) // step) % period
    # One damaged number would pass for the loss of a whole wrap.
    damaged = np.flatnonzero(steps[:-1] + steps[1:] == period + 2)
    steps[damaged] = steps[damaged + 1] = 1
    return steps


def lay_out(
    path: Path, rows: Rows, step: int, fs: float, hints: Hints, assumed: bool = False
) -> tuple[Floats, float]:
    """The EEG with its gaps, and its rate. `step` is the counter's, and 0 to go by time alone."""
    steps = counted_steps(rows.numbers, step)
    fs = follow_times(path, steps, rows.times, WRAP // step if step else 0, fs, hints, assumed)
    return spread(rows.eeg, steps), fs


def follow_times(
    path: Path,
    steps: Int64,
    times: Floats | None,
    period: int,
    fs: float,
    hints: Hints,
    assumed: bool = False,
) -> float:
    """Add to `steps` the losses that only `times` shows, and return the rate to use.

    A rate that is only `assumed`, as a board's usual one, is refused if the times contradict it.
    """
    measured = None
    if times is not None and len(times) >= fs:
        fast, usual, slow = _paces(steps, times, fs) * fs
        if 0 < fast < 1 + RATE_TOLERANCE and slow > 1 - RATE_TOLERANCE:
            measured = _fitted_rate(steps, times, _add_losses(path, steps, times, period, fs), fs)
        else:
            shown = f"suggest {fs / usual:.4g} Hz, not {fs:g}" if fast > 0 else "are rounded"
            if assumed and fast > 0:
                raise InputError(f"its times {shown}: check --board, or give the rate with --fs")
            log.warning("%s: its times %s, so they are not used to find gaps", path, shown)
    return _choose_rate(path, measured, steps, fs, hints)


def _positions(steps: Int64) -> Int64:
    return np.concatenate(([0], np.cumsum(steps)))


def _paces(steps: Int64, times: Floats, fs: float) -> Floats:
    """The low, usual and high seconds per sample, over spans longer than any burst."""
    if not (np.abs(times) < 1e12).all():
        return np.zeros(3)
    span = max(min(round(RATE_SPAN_SECONDS * fs), len(times) // 3), 1)
    stride = max(span // 16, 1)
    counts, stamps, lag = _positions(steps)[::stride], times[::stride], span // stride
    paces = (stamps[lag:] - stamps[:-lag]) / (counts[lag:] - counts[:-lag]).clip(1)
    # A clock that is set back makes some spans negative; rounding makes many of them 0.
    return _quantiles(np.abs(paces), 0.1, 0.5, 0.9)


def _quantiles(values: Floats, *shares: float) -> Floats:
    """`np.quantile` imports `numpy.ma`, which takes as long as reading minutes of EEG."""
    return np.asarray(np.interp(shares, np.linspace(0, 1, len(values)), np.sort(values)))


def _add_losses(path: Path, steps: Int64, times: Floats, period: int, fs: float) -> slice:
    """Returns the longest run of rows whose count owes nothing to the times."""
    excess = np.diff(times) - steps / fs
    least = period / 2 / fs if period else max(0.5 / fs, 4 * _jitter(excess))
    breaks = [0]
    for i in np.flatnonzero(np.abs(excess) > least).tolist():
        reach = round(fs * (2 * least + min(abs(excess[i]), MAX_UNSEEN_LOSS_SECONDS))) + 1
        start = max(i - round(2 * least * fs), breaks[-1])
        delay = times[start : i + reach + 1] - _positions(steps[start : i + reach]) / fs
        shift = delay[i + 1 - start :].min() - delay[: i + 1 - start].min()
        unconfirmed = steps[i] == 1 and period and len(steps) - i < period / 2  # by what follows
        if abs(shift) <= least or unconfirmed:
            continue
        breaks.append(i + 1)
        lost = _lost(shift, steps[i], period, fs)
        if lost is None:
            log.warning(
                "%s: its times jump by %.1f s after row %d, which is taken for a change of the "
                "computer's clock", path, shift, i + 1,
            )  # fmt: skip
        else:
            steps[i] += lost
    breaks.append(len(times))
    longest = int(np.diff(breaks).argmax())
    return slice(breaks[longest], breaks[longest + 1])


def _jitter(excess: Floats) -> float:
    """How far the delay usually wanders within a few samples."""
    n = min(JITTER_SAMPLES, len(excess))
    delays = np.cumsum(excess[: len(excess) // n * n].reshape(-1, n), axis=1)
    return float(_quantiles(np.ptp(delays, axis=1), 0.5)[0])


def _lost(shift: float, counted: int, period: int, fs: float) -> int | None:
    """Samples to add to the `counted` step where time moved on by `shift` more; None if none."""
    by_time = round(shift * fs)
    if period:
        wraps = round(by_time / period) * period
        counter_agrees = abs(by_time - wraps) < COUNTER_AGREES_SECONDS * fs + abs(by_time) / 200
        if counted == 1 and not (counter_agrees and shift < MAX_UNSEEN_LOSS_SECONDS):
            return None
        if counter_agrees and counted + wraps > 0:
            return wraps
        if -period < by_time < 0:  # the counter started again
            return max(by_time, 1 - counted)
    return by_time if by_time > 0 else None


def _fitted_rate(steps: Int64, times: Floats, rows: slice, fs: float) -> float | None:
    stride = max(round(fs / 25), 1)
    counts, stamps = _positions(steps)[rows][::stride], times[rows][::stride]
    if counts[-1] - counts[0] < MIN_MEASURED_SECONDS * fs:
        return None
    return round(1 / float(np.polyfit(counts - counts[0], stamps - stamps[0], 1)[0]), 3)


def _choose_rate(
    path: Path, measured: float | None, steps: Int64, fs: float, hints: Hints
) -> float:
    if hints.measure_fs:
        if measured is None:
            raise InputError(
                f"--measure-fs needs {MIN_MEASURED_SECONDS} s of sound times; give --fs"
            )
        return measured
    drift = abs(steps.sum() / fs - steps.sum() / measured) if measured else 0
    if hints.with_audio and drift > HARMLESS_DRIFT_SECONDS:
        log.warning(
            "%s: by its times the board ran at %g Hz, not %g, and ends %.2f s apart from the "
            "audio: add --measure-fs", path, measured, fs, drift,
        )  # fmt: skip
    return fs


def spread(rows: Floats, steps: Int64) -> Floats:
    """The rows `steps` apart, with NaN between them. A step of 0 drops the row that it leads to."""
    if (steps == 1).all():
        return rows
    n_channels = rows.shape[1]
    lost = (steps - 1).clip(0).sum(dtype=float)
    if lost * n_channels * 8 > MAX_GAP_BYTES:
        raise InputError(
            f"its gaps would take over {MAX_GAP_BYTES >> 30} GiB, the longest being "
            f"{steps.max() - 1} samples after row {steps.argmax() + 1}: split the file there"
        )
    positions = _positions(steps)
    eeg = np.full((positions[-1] + 2, n_channels), np.nan)
    positions[1:][steps == 0] = -1  # a spare row
    eeg[positions] = rows
    return eeg[:-1]
