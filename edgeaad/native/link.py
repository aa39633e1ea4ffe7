"""Both ends of the link to the DSP, as state machines on the caller's clock, in seconds."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Int32, check, create, exact_rows, ffi, lib, to_fixed

MB_PER_DB = 100
VERSION: int = lib.EAAD_LINK_VERSION
TIMEOUT: float = lib.EAAD_LINK_TIMEOUT_MS / 1000
MIN_ENVELOPE_FS: int = lib.EAAD_MIN_FS_HZ
MAX_ENVELOPE_FS: int = lib.EAAD_MAX_FS_HZ
DEFAULT_LIMIT_DB: float = lib.EAAD_RECEIVER_DEFAULT_LIMIT_MB / MB_PER_DB
DEFAULT_SLEW_DB_PER_S: float = lib.EAAD_RECEIVER_DEFAULT_SLEW_MB_PER_S / MB_PER_DB


class LinkState(IntEnum):
    NO_ANSWER = lib.EAAD_LINK_NO_ANSWER
    CONNECTING = lib.EAAD_LINK_CONNECTING
    CONNECTED = lib.EAAD_LINK_CONNECTED
    WRONG_VERSION = lib.EAAD_LINK_WRONG_VERSION
    WRONG_TALKERS = lib.EAAD_LINK_WRONG_TALKERS


class DspHello(NamedTuple):
    """What a DSP says of itself. With a wrong version, the other fields are 0."""

    version: int
    n_talkers: int
    limit_db: float
    slew_db_per_s: float
    envelope_fs: float


class LinkReport(NamedTuple):
    state: LinkState
    delivered: bool  # the newest gains are acknowledged
    round_trip: float | None
    dsp: DspHello | None


class EnvelopeBlock(NamedTuple):
    counter: int  # of the first sample, modulo 2^32
    samples: Int32  # (n_samples, n_talkers)


class EnvelopeFrame(NamedTuple):
    """An `EnvelopeBlock` as it reached the host."""

    counter: int
    samples: Int32
    fs: float
    time: float  # by `time.monotonic`


class MixerGains(NamedTuple):
    target_db: tuple[float, ...]
    applied_db: tuple[float, ...]
    linear: tuple[float, ...]


class Sender:
    """The host's end. Gains that are not set again within `hold` seconds become neutral."""

    def __init__(self, n_talkers: int, hold: float) -> None:
        self.n_talkers = n_talkers
        self._sender, self._memory = create(
            "sender",
            f"a link for {n_talkers} talkers that holds gains for {hold:g} s",
            n_talkers=n_talkers,
            hold_ms=to_fixed(hold, 1000, "the time to hold gains"),
        )
        self._frame = ffi.new("uint8_t[]", lib.EAAD_LINK_MAX_FRAME)
        self._envelopes = ffi.new("eaad_link_envelopes *")

    def set_gains(self, gains_db: Iterable[float], now: float) -> None:
        gains = [float(gain) for gain in gains_db]
        if len(gains) != self.n_talkers or not all(gain <= 0 for gain in gains):
            raise InputError(f"the DSP takes {self.n_talkers} gains of 0 dB or less, not {gains}")
        gains_mb = [round(max(gain * MB_PER_DB, -(2**15))) for gain in gains]
        check(lib.eaad_sender_set_gains(self._sender, gains_mb, _microseconds(now)))

    def receive(self, data: bytes, now: float) -> list[EnvelopeBlock]:
        """Take bytes from the DSP, and return any envelopes among them."""
        now_us = _microseconds(now)
        return [
            self._envelope_block()
            for byte in data
            if lib.eaad_sender_receive(self._sender, byte, now_us, self._envelopes)
        ]

    def poll(self, now: float) -> bytes:
        """The frame to write now, if any."""
        length = lib.eaad_sender_poll(self._sender, _microseconds(now), self._frame)
        return bytes(ffi.buffer(self._frame, length))

    def report(self, now: float) -> LinkReport:
        report = ffi.new("eaad_link_report *")
        lib.eaad_sender_report(self._sender, _microseconds(now), report)
        state, dsp = LinkState(report.state), report.dsp
        hello = DspHello(
            report.dsp_version,
            dsp.n_talkers,
            dsp.limit_mb / MB_PER_DB,
            dsp.slew_mb_per_s / MB_PER_DB,
            dsp.envelope_fs_mhz / 1000,
        )
        return LinkReport(
            state,
            report.delivered,
            report.round_trip_us / 1e6 if report.round_trip_us >= 0 else None,
            None if state is LinkState.NO_ANSWER else hello,
        )

    def _envelope_block(self) -> EnvelopeBlock:
        block = self._envelopes
        samples = np.array(ffi.unpack(block.samples, block.n_samples * self.n_talkers), np.int32)
        return EnvelopeBlock(block.counter, samples.reshape(-1, self.n_talkers))


class Receiver:
    """The DSP's end: the code that runs in firmware."""

    def __init__(
        self,
        n_talkers: int,
        limit_db: float = DEFAULT_LIMIT_DB,
        slew_db_per_s: float = DEFAULT_SLEW_DB_PER_S,
        envelope_fs: float = 0.0,
    ) -> None:
        self.n_talkers = n_talkers
        self._receiver, self._memory = create(
            "receiver",
            f"a DSP for {n_talkers} talkers, limited to {limit_db:g} dB and {slew_db_per_s:g} dB/s",
            n_talkers=n_talkers,
            limit_mb=to_fixed(limit_db, MB_PER_DB, "the limit"),
            slew_mb_per_s=to_fixed(slew_db_per_s, MB_PER_DB, "the slew"),
            envelope_fs_mhz=to_fixed(envelope_fs, 1000, "the envelopes' rate"),
        )
        self._frame = ffi.new("uint8_t[]", lib.EAAD_LINK_MAX_FRAME)

    def receive(self, data: bytes, now: float) -> bytes:
        """Take bytes from the host, and return the replies to write back."""
        now_ms = _wrapping_milliseconds(now)
        return b"".join(
            bytes(ffi.buffer(self._frame, length))
            for byte in data
            if (length := lib.eaad_receiver_receive(self._receiver, byte, now_ms, self._frame))
        )

    def update(self, now: float) -> MixerGains:
        gains = ffi.new("eaad_receiver_gains *")
        lib.eaad_receiver_update(self._receiver, _wrapping_milliseconds(now), gains)
        talkers = range(self.n_talkers)
        return MixerGains(
            tuple(gains.target_mb[k] / MB_PER_DB for k in talkers),
            tuple(gains.applied_mb[k] / MB_PER_DB for k in talkers),
            tuple(gains.linear_q15[k] / 2**15 for k in talkers),
        )

    def send_envelopes(self, counter: int, envelopes: Int32) -> bytes:
        """Frames that carry int32 (n_samples, n_talkers); none if no host is listening."""
        rows = exact_rows(envelopes, np.int32, self.n_talkers, "envelopes")
        frames = bytearray()
        for start in range(0, len(rows), lib.EAAD_LINK_MAX_ENVELOPES):
            part = rows[start : start + lib.EAAD_LINK_MAX_ENVELOPES]
            fields = [(counter + start) % 2**32, len(part), part.ravel().tolist()]
            block = ffi.new("eaad_link_envelopes *", fields)
            length = lib.eaad_receiver_send_envelopes(self._receiver, block, self._frame)
            frames += ffi.buffer(self._frame, length)
        return bytes(frames)


def _microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def _wrapping_milliseconds(seconds: float) -> int:
    return round(seconds * 1e3) % 2**32
