"""A board's stream and each electrode's signal, judged on some seconds of EEG."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgeaad.checks.finding import Finding, Level, failure
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.native.binding import Floats
from edgeaad.native.engine import Conditioner
from edgeaad.native.model import FrontEnd
from edgeaad.native.quantize import quantize_eeg
from edgeaad.sources.board import Board

MIN_SECONDS = 5.0  # the engine takes four to call a channel noisy
SILENCE_SECONDS = 3.0
POLL_SECONDS = 0.02
SOME_LOSS, HEAVY_LOSS = 0.01, 0.1
NEAR_RAIL = 0.75  # where the OpenBCI GUI warns
LOUD_MICROVOLTS = 100.0
HUM_MICROVOLTS = 1000.0  # the OpenBCI GUI's own clean sample has 200 to 400
MAINS_HZ = (50, 60)
MAINS_TOLERANCE_HZ = 2.0  # a Cyton's clock may be 2.5 % off

CHECK_THE_RADIO = "charge the battery, and bring the dongle nearer, on an extension cable"
CONTACT = "clean the skin, add gel and press the electrode down"
SHARED_CAUSE = "most channels show this, so check the reference (SRB) and the ground (BIAS) first"
# The level and the remedy of each fault.
VERDICTS: dict[str | None, tuple[Level, str | None]] = {
    None: ("ok", None),
    "flat": ("failed", "check that its lead is on its pin, and that the channel is switched on"),
    "railed": ("failed", f"it has no contact: check its lead, then {CONTACT}"),
    "noisy": ("failed", f"{CONTACT}, and tape its lead"),
    "intermittent": ("warning", "check its lead for a loose plug or a break, and tape it"),
    "near the rail": ("warning", f"{CONTACT}; use one metal for all electrodes"),
    "loud": ("warning", f"have the wearer keep still; if it stays, {CONTACT}"),
    "strong hum": ("warning", f"{CONTACT}, and move away from mains cables and chargers"),
}


class Measures(NamedTuple):
    """Of one channel, in µV. `rms` is in the decoder's band, and `mains` is an amplitude."""

    offset: float
    rms: float
    mains: float
    mains_hz: int


def check_eeg(
    board: Board, columns: Mapping[str, int], seconds: float, full_scale: float
) -> list[Finding]:
    """Start `board`, and judge the named columns. `full_scale` is in µV, and may be infinite."""
    try:
        board.start()
        eeg = _listen(board, round(seconds * board.fs))
    except (InputError, OSError) as error:
        return [failure("board", error, "check that it is on and plugged in")]
    if eeg is None:
        message = f"the board was silent for {SILENCE_SECONDS:g} s"
        return [Finding("board", "failed", message, CHECK_THE_RADIO)]
    chosen = eeg[:, list(columns.values())]
    return [_check_loss(eeg, board.fs), *check_electrodes(chosen, board.fs, [*columns], full_scale)]


def _listen(board: Board, n_samples: int) -> Floats | None:
    """The first samples, with NaN for those lost; None if the board falls silent."""
    eeg = np.full((n_samples, len(board.channels)), np.nan)
    first, heard = None, time.monotonic()
    while True:
        now = time.monotonic()
        if (block := board.read()) is not None:
            first, heard = block.counters[0] if first is None else first, now
            rows = block.counters - first
            eeg[rows[rows < n_samples]] = block.samples[rows < n_samples]
            if rows[-1] >= n_samples - 1:
                return eeg
        elif now - heard > SILENCE_SECONDS:
            return None
        time.sleep(POLL_SECONDS)


def _check_loss(eeg: Floats, fs: float) -> Finding:
    loss = float(np.isnan(eeg).all(axis=1).mean())
    message = f"{eeg.shape[1]} channels at {fs:g} Hz; {100 * loss:.1f} % of samples lost"
    values = {"fs": fs, "loss": loss}
    if loss <= SOME_LOSS:
        return Finding("board", "ok", message, values=values)
    level: Level = "failed" if loss > HEAVY_LOSS else "warning"
    return Finding("board", level, message, CHECK_THE_RADIO, values)


def check_electrodes(eeg: Floats, fs: float, names: list[str], full_scale: float) -> list[Finding]:
    front_end = Model.blank(names).branch.front_end
    healths = _health_over_time(eeg, fs, front_end)
    measures = [_measure(_bridge_gaps(channel), fs, front_end.bands[0]) for channel in eeg.T]
    faults = [_fault(*pair, full_scale) for pair in zip(healths, measures, strict=True)]
    findings = []
    for name, health, m, fault in zip(names, healths, measures, faults, strict=True):
        level, remedy = VERDICTS[fault]
        if fault and faults.count(fault) > max(len(faults) / 2, 1):
            remedy = SHARED_CAUSE
        message = (
            f"{name:<{max(map(len, names))}}  offset {m.offset / 1000:6.1f} mV  "
            f"in band {m.rms:6.1f} µV  {m.mains_hz} Hz {m.mains:6.1f} µV  {fault or 'good'}"
        )
        values = {"channel": name, "health": health[-1], "fault": fault} | m._asdict()
        findings.append(Finding("electrode", level, message, remedy, values))
    return findings


def _bridge_gaps(channel: Floats) -> Floats:
    (known,) = np.nonzero(np.isfinite(channel))
    if not len(known):
        return np.zeros(len(channel))
    return np.asarray(np.interp(np.arange(len(channel)), known, channel[known]))


def _health_over_time(eeg: Floats, fs: float, front_end: FrontEnd) -> list[tuple[str, ...]]:
    """For each channel, the engine's verdict about once a second."""
    conditioner, verdicts = Conditioner(front_end, fs, eeg.shape[1], 0), []
    for block in np.array_split(eeg, round(len(eeg) / fs)):
        counts, mask = quantize_eeg(block, eeg.shape[1])
        conditioner.process(counts, None, mask)
        verdicts.append(conditioner.health)
    return list(zip(*verdicts, strict=True))


def _measure(channel: Floats, fs: float, band: tuple[float, float]) -> Measures:
    t, window = np.linspace(-1, 1, len(channel)), np.hanning(len(channel))
    without_drift = channel - np.polyval(np.polyfit(t, channel, 2), t)
    spectrum = np.abs(np.fft.rfft(without_drift * window)) ** 2
    power = 2 * spectrum / (len(channel) * np.sum(window**2))
    frequencies = np.fft.rfftfreq(len(channel), 1 / fs)

    def rms(low: float, high: float) -> float:
        return float(np.sqrt(power[(frequencies >= low) & (frequencies <= high)].sum()))

    hum = {hz: rms(hz - MAINS_TOLERANCE_HZ, hz + MAINS_TOLERANCE_HZ) * 2**0.5 for hz in MAINS_HZ}
    mains_hz = max(hum, key=hum.__getitem__)
    microvolts = float(np.median(channel)), rms(*band), hum[mains_hz]
    offset, in_band, mains = (round(value, 2) for value in microvolts)
    return Measures(offset, in_band, mains, mains_hz)


def _fault(health: tuple[str, ...], measures: Measures, full_scale: float) -> str | None:
    """The gravest. The engine compares channels, so only "loud" can tell that all are noisy."""
    signs = {
        health[-1]: health[-1] != "good",
        "intermittent": set(health) != {"good"},
        "near the rail": abs(measures.offset) > NEAR_RAIL * full_scale,
        "loud": measures.rms > LOUD_MICROVOLTS,
        "strong hum": measures.mains > HUM_MICROVOLTS,
    }
    return next((fault for fault, present in signs.items() if present), None)
