"""How long each stage of the live path takes on this device, and the DSP's round trip."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.dsp import SerialDsp
from edgeaad.dsp.base import ANSWER_SECONDS
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.live import POLL_SECONDS
from edgeaad.native.aligner import Aligner, Block
from edgeaad.native.binding import Floats, Isa
from edgeaad.native.features import feature_stage
from edgeaad.native.quantize import quantize_eeg

BLOCKS_PER_SECOND = round(1 / POLL_SECONDS)
LOOP_SECONDS = 7  # of noise, played over and over
STOPPED_ANSWERING = "the DSP has stopped answering: check its cable and its power"


@dataclass
class Timings:
    """In seconds. `send`, `end_to_end` and `round_trip` have one for each decision, and the other
    stages one for each block. `end_to_end` is from a window's last block to the frame written.
    `processor` has each block's processor time, which leaves out waiting for a core.
    """

    stages: dict[str, list[float]] = field(
        default_factory=lambda: {"envelope": [], "align": [], "decode": [], "send": []}
    )
    end_to_end: list[float] = field(default_factory=list)
    round_trip: list[float] = field(default_factory=list)
    processor: list[float] = field(default_factory=list)
    signal: float = 0.0


class Stopwatch:
    """Puts noise through the parts that `LiveLoop` uses, in the blocks that it would read.

    The DSP is only ever sent neutral gains, so a real one may be on somebody's ear.
    """

    def __init__(self, engine: Engine, audio_fs: int, isa: Isa) -> None:
        self._engine, self._audio_fs = engine, audio_fs
        self._n_channels, n_features = len(engine.channels), engine.n_features
        n_heard = engine.n_talkers if engine.needs_audio else 0
        self._features = (
            feature_stage(n_features, audio_fs, n_heard, engine.fs, isa) if n_heard else None
        )
        self._aligner = Aligner(engine.fs, self._n_channels, n_heard, n_features=n_features)
        self._n_eeg = self._n_envelopes = 0
        self._timings = Timings()

    def run(self, dsp: SerialDsp, duration: int, deadline: float, realtime: bool) -> Timings:
        """`duration` seconds of signal, or as many as there is time for within `deadline`."""
        timings, noise = self._timings, self._noise()
        start = time.monotonic()
        for number in range(1, duration * BLOCKS_PER_SECOND + 1):
            timings.signal = number / BLOCKS_PER_SECOND
            if realtime:
                time.sleep(max(0, start + timings.signal - time.monotonic()))
            eeg, audio = next(noise)
            used = time.thread_time()
            decided = self._time_block(eeg, audio, dsp)
            timings.processor.append(time.thread_time() - used)
            if decided:
                if not dsp.wait_delivered(ANSWER_SECONDS):
                    raise InputError(STOPPED_ANSWERING)
                timings.round_trip.append(dsp.round_trip or 0.0)
            if time.monotonic() - start > deadline and timings.end_to_end:
                break
        return timings

    def _time_block(self, eeg: Floats, audio: ArrayLike, dsp: SerialDsp) -> bool:
        now, stages = self._timings.signal, self._timings.stages
        started = time.perf_counter()
        envelopes = None
        if self._features:
            samples = self._features.process(audio)
            envelopes = Block(samples, self._n_envelopes + np.arange(len(samples)), now)
            self._n_envelopes += len(samples)
            stages["envelope"].append(time.perf_counter() - started)
        heard = time.perf_counter()
        counts, _ = quantize_eeg(eeg, self._n_channels)
        block = Block(counts, self._n_eeg + np.arange(len(counts)), now)
        self._n_eeg += len(counts)
        stream = list(self._aligner.process(block, envelopes, now))
        aligned = time.perf_counter()
        decisions = [made for part in stream for made in self._engine.process_counts(*part)]
        decoded = time.perf_counter()
        if decisions:
            dsp.set_gains([0.0] * self._engine.n_talkers)
            sent = time.perf_counter()
            stages["send"].append(sent - decoded)
            self._timings.end_to_end.append(sent - started)
        stages["align"].append(aligned - heard)
        stages["decode"].append(decoded - aligned)
        return bool(decisions)

    def _noise(self) -> Iterator[tuple[Floats, ArrayLike]]:
        rng = np.random.default_rng(0)

        def blocks(fs: float, n_columns: int, rms: float) -> list[Floats]:
            noise = rng.normal(0, rms, (round(LOOP_SECONDS * fs), n_columns))
            edges = np.linspace(0, len(noise), LOOP_SECONDS * BLOCKS_PER_SECOND + 1).astype(int)
            return [noise[start:stop] for start, stop in pairwise(edges)]

        eeg = blocks(self._engine.fs, self._n_channels, 20)
        audio = blocks(self._audio_fs if self._features else 0, self._engine.n_talkers, 0.1)
        return cycle(zip(eeg, [block.astype(np.float32) for block in audio], strict=True))
