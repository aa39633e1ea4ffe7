"""A hearing-aid DSP on a pseudo-terminal, running the same C receiver as firmware does."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

import numpy as np
from numpy.typing import ArrayLike

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, replacing
from edgeaad.native.binding import Floats
from edgeaad.native.envelope import Envelope
from edgeaad.native.link import DEFAULT_LIMIT_DB, DEFAULT_SLEW_DB_PER_S, EnvelopeBlock, Receiver
from edgeaad.simulation.mix import MixWriter
from edgeaad.simulation.terminal import TerminalDevice, checked_speed
from edgeaad.sources.audio import EegClock, RecordedAudio

TICK_SECONDS = 0.01
HISTORY_LENGTH = 30_000  # minutes of unceasing movement, in a few megabytes
ENVELOPE_FS = 125


class EnvelopeTap:
    """The envelopes of `audio`, in real time from `started_at()`, which is None until then."""

    def __init__(self, audio: RecordedAudio, started_at: Callable[[], float | None]) -> None:
        self._audio, self._started_at = audio, started_at
        self._envelope = Envelope(audio.fs, audio.n_talkers, ENVELOPE_FS)
        self._counter = 0

    def read(self, now: float) -> EnvelopeBlock | None:
        start = self._started_at()
        if start is None or not (heard := self._audio.read(EegClock(now - start, now))):
            return None
        block = EnvelopeBlock(self._counter, self._envelope.process(heard.frames))
        self._counter += len(block.samples)
        return block


class VirtualDsp(TerminalDevice):
    """Follows the gains that a host sends to `port`.

    `speed` hastens the ramp and the audio, to match a board of that speed. The return to neutral
    still starts after half a second of the wall clock, which the host's repeats keep to.
    With `envelopes` it sends those up the link.
    """

    def __init__(
        self,
        n_talkers: int = 2,
        *,
        speed: float = 1.0,
        limit_db: float = DEFAULT_LIMIT_DB,
        slew_db_per_s: float = DEFAULT_SLEW_DB_PER_S,
        envelopes: EnvelopeTap | None = None,
    ) -> None:
        self._speed = checked_speed(speed)
        self._envelopes = envelopes
        envelope_fs = ENVELOPE_FS if envelopes else 0
        self._receiver = Receiver(n_talkers, limit_db, slew_db_per_s * speed, envelope_fs)
        now = time.monotonic()
        self._gains = self._receiver.update(now)
        self._history = deque([(now, *self.gains_db)], maxlen=HISTORY_LENGTH)
        self._mix: tuple[MixWriter, Callable[[], float | None]] | None = None
        self._files = ExitStack()

    @property
    def gains_db(self) -> tuple[float, ...]:
        """The gains being applied."""
        return self._gains.applied_db

    @property
    def target_db(self) -> tuple[float, ...]:
        """Where they are heading: the last gains accepted, or neutral once the host is silent."""
        return self._gains.target_db

    @property
    def history(self) -> tuple[Floats, Floats]:
        """The latest changes: their `time.monotonic` (n,), and the new gains (n, n_talkers)."""
        rows = np.array(self._history.copy())
        return rows[:, 0], rows[:, 1:]

    def write_mix(
        self,
        path: StrPath,
        audio: Iterable[ArrayLike],
        audio_fs: float,
        started_at: Callable[[], float | None],
    ) -> None:
        """Write what the listener hears to a WAV file, which appears when the `with` block ends.

        `audio` yields blocks (m, n_talkers), and may be endless. `started_at` returns None until
        the audio starts, and then the `time.monotonic` of that moment; to start with an emulated
        board, pass `lambda: board.started_at`.
        """
        if self._mix:
            raise InputError("this DSP is writing its mix already")
        if not 1 <= audio_fs < 2**30:
            raise InputError(f"the audio rate cannot be {audio_fs:g} Hz")
        with ExitStack() as files:
            file = files.enter_context(replacing(path))
            writer = MixWriter(file, audio, round(audio_fs), self._gains.linear)
            files.enter_context(closing(writer))
            self._files = files.pop_all()
        self._mix = writer, started_at

    def __exit__(self, *exception: object) -> None:
        with self._files:  # kept however the block ended, since Ctrl-C is the usual way
            super().__exit__(*exception)
            self._step(b"")  # brings the mix up to this moment

    def _step(self, received: bytes) -> float:
        now = time.monotonic()
        self._write(self._receiver.receive(received, now))
        gains = self._receiver.update(now)
        if gains.applied_db != self.gains_db:
            self._history.append((now, *gains.applied_db))
        self._gains = gains
        if self._envelopes and (block := self._envelopes.read(now)):
            self._write(self._receiver.send_envelopes(*block))
        if self._mix:
            writer, started_at = self._mix
            start = started_at()
            writer.mix_until(0 if start is None else (now - start) * self._speed, gains.linear)
        return TICK_SECONDS
