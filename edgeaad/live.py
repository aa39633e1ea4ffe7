"""The live loop: a board and audio in, decisions out, and the gains on to a DSP."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from edgeaad.engine import Decision, Engine
from edgeaad.errors import InputError
from edgeaad.native.aligner import Aligned, Aligner, Block
from edgeaad.native.binding import Mask
from edgeaad.native.quantize import AUDIO_VALID, BOARD_LOST, quantize_eeg
from edgeaad.sources.audio import Audio, EegClock
from edgeaad.sources.board import Board
from edgeaad.sources.dsp_envelopes import DspEnvelopes
from edgeaad.sources.envelopes import EnvelopeStream
from edgeaad.sources.lumps import LumpWarning

POLL_SECONDS = 0.02
BACKLOG_SECONDS = 0.25  # a read this long suggests that more is waiting
# The aligner waits 750 ms for stalled audio, and then passes on at least this much without it.
AUDIO_LOST_SECONDS = 0.2


class GainSink(Protocol):
    """Takes a gain of 0 dB or less for each talker. The loop waits for it, so it must be quick."""

    def set_gains(self, gains_db: Sequence[float], /) -> None: ...


class Step(NamedTuple):
    """One call of the engine."""

    block: Aligned
    decisions: list[Decision]  # those that the block completed, mostly none
    seconds: float  # that the call took


class _Steering:
    """Passes the engine's gains to `sink`, but neutral ones from the moment that a source is lost.

    The engine learns of a loss only at its next decision, and then lets go gradually. Its gains
    are used again once the source is back and a decision is "ok".
    """

    def __init__(self, sink: GainSink | None, engine: Engine) -> None:
        self._sink, self._neutral = sink, [0.0] * engine.n_talkers
        self._most_unheard = AUDIO_LOST_SECONDS * engine.fs if engine.needs_audio else math.inf
        self._unheard = 0  # samples since the last with audio
        self._lost = self._holding = False

    def watch(self, mask: Mask) -> None:
        (heard,) = np.nonzero(mask & AUDIO_VALID)
        self._unheard = len(mask) - 1 - int(heard[-1]) if len(heard) else self._unheard + len(mask)
        was_lost = self._lost
        self._lost = bool((mask[-1:] & BOARD_LOST).any()) or self._unheard > self._most_unheard
        if self._lost and not was_lost:
            self.release()

    def follow(self, decision: Decision) -> None:
        if decision.status == "ok" and not self._lost:
            self._holding = False
        self._send(self._neutral if self._holding else decision.gains_db)

    def release(self) -> None:
        self._holding = True
        self._send(self._neutral)

    def _send(self, gains_db: Sequence[float]) -> None:
        if self._sink is not None:
            self._sink.set_gains(gains_db)


def _envelopes_of(
    audio: Audio | DspEnvelopes, fs: float, n_features: int
) -> EnvelopeStream | DspEnvelopes:
    if not isinstance(audio, DspEnvelopes):
        return EnvelopeStream(audio, fs, n_features)
    if n_features > 1:
        raise InputError("this model needs more than the DSP's envelopes: give a sound input")
    return audio


class LiveLoop:
    """Feeds `engine` the board's channels at `columns` (all by default), and `audio` if any.

    Making one checks that the parts fit and starts nothing. The caller closes the parts.
    Each of `watchers` is shown every `Step` before its gains go out, so it must be quick.
    """

    def __init__(
        self,
        board: Board,
        audio: Audio | DspEnvelopes | None,
        engine: Engine,
        sink: GainSink | None = None,
        columns: Sequence[int] | None = None,
    ) -> None:
        self._board, self._audio, self._engine = board, audio, engine
        self.watchers: list[Callable[[Step], None]] = []
        self._steering = _Steering(sink, engine)
        self._columns = list(range(len(board.channels)) if columns is None else columns)
        self._envelopes = _envelopes_of(audio, board.fs, engine.n_features) if audio else None
        self._aligner = Aligner(
            board.fs,
            len(self._columns),
            audio.n_talkers if audio else 0,
            shared_clock=audio is not None and audio.follows_eeg,
            n_features=engine.n_features,
        )
        self._lumps = LumpWarning()
        self._first_counter: int | None = None
        self._eeg_clock = EegClock(0.0, 0.0)

    def run(self, duration: float | None = None) -> Generator[Decision, None, None]:
        """Start the sources now; then yield each decision once its gains have gone to the sink.

        Ends after `duration` seconds of stream or, without one, when the audio ends. However it
        ends, closing the generator included, the sink's last gains are neutral. They are also
        neutral, without waiting for a decision, while the board or the audio is lost.
        """
        self._board.start()
        if self._audio:
            self._audio.start()
        return self._decide(self._until_audio_ends() if duration is None else self._for(duration))

    def _decide(self, stream: Iterator[Aligned]) -> Generator[Decision, None, None]:
        try:
            for aligned in stream:
                self._steering.watch(aligned.mask)
                for decision in self._step(aligned):
                    self._steering.follow(decision)
                    yield decision
        finally:
            self._steering.release()

    def _step(self, block: Aligned) -> list[Decision]:
        start = time.perf_counter()
        decisions = self._engine.process_counts(*block)
        step = Step(block, decisions, time.perf_counter() - start)
        for watcher in self.watchers:
            watcher(step)
        return decisions

    def _for(self, duration: float) -> Iterator[Aligned]:
        remaining = math.ceil(duration * self._board.fs)
        for aligned in self._stream():
            yield aligned.first(remaining)
            remaining -= len(aligned.mask)
            if remaining <= 0:
                return

    def _until_audio_ends(self) -> Iterator[Aligned]:
        for aligned in self._stream():
            if self._audio and self._audio.ended and not aligned.mask[-1] & AUDIO_VALID:
                yield aligned.first(len(np.trim_zeros(aligned.mask & AUDIO_VALID, "b")))
                return
            yield aligned

    def _stream(self) -> Iterator[Aligned]:
        while True:
            now = time.monotonic()
            eeg = self._read_eeg()
            envelopes = self._envelopes.read(self._eeg_clock) if self._envelopes else None
            yield from self._aligner.process(eeg, envelopes, now)
            self._lumps.watch(self._aligner.eeg_clock)
            if eeg is None or len(eeg.counters) < BACKLOG_SECONDS * self._board.fs:
                time.sleep(POLL_SECONDS)

    def _read_eeg(self) -> Block | None:
        block = self._board.read()
        if block is None:
            return None
        counts, mask = quantize_eeg(block.samples[:, self._columns], len(self._columns))
        (finite,) = np.nonzero(mask)
        if not len(finite):
            return None
        counters = block.counters[finite]
        if self._first_counter is None:
            self._first_counter = int(counters[0])
        n_samples = int(counters[-1]) + 1 - self._first_counter
        self._eeg_clock = EegClock(n_samples / self._board.fs, block.time)
        return Block(counts[finite], counters, block.time)
