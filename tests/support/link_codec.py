"""The link's frames, written from docs/link-protocol.md alone, as an oracle for the C."""

import struct
import zlib

HOST_HELLO, GAINS, DSP_HELLO, ACK, ENVELOPES = 0x01, 0x02, 0x81, 0x82, 0x83


def frame(body):
    runs = (body + struct.pack("<I", zlib.crc32(body))).split(b"\0")
    return b"\0" + b"".join(bytes([len(run) + 1]) + run for run in runs) + b"\0"


def bodies(wire):
    """The type and fields of each intact frame that is complete in `wire`."""
    found = []
    for stuffed in wire.split(b"\0")[:-1]:
        runs, rest = [], stuffed
        while rest:
            runs.append(rest[1 : rest[0]])
            rest = rest[rest[0] :]
        body = b"\0".join(runs)[:-4]
        if body and frame(body)[1:-1] == stuffed:
            found.append(body)
    return found


def number_of(wire):
    """The number of the only frame in `wire`."""
    (body,) = bodies(wire)
    return int.from_bytes(body[1:3], "little")


def host_hello(number, n_talkers=2, version=1):
    return frame(struct.pack("<BHBB", HOST_HELLO, number, version, n_talkers))


def dsp_hello(number, n_talkers=2, version=1, limit=1200, slew=600, envelope_rate=0):
    fields = number, version, n_talkers, limit, slew, envelope_rate
    return frame(struct.pack("<BHBBHII", DSP_HELLO, *fields))


def gains(number, *millibels):
    return frame(struct.pack(f"<BH{len(millibels)}h", GAINS, number % 2**16, *millibels))


def ack(number):
    return frame(struct.pack("<BH", ACK, number % 2**16))


def envelopes(counter, *samples):
    return frame(struct.pack(f"<BI{len(samples)}i", ENVELOPES, counter, *samples))


def damage(wire, rng):
    """`wire` after one accident, chosen with a `random.Random`; or, at times, untouched."""
    at = rng.randrange(len(wire))
    head, tail = wire[:at], wire[at:]
    flipped = bytes([tail[0] ^ 1 << rng.randrange(8)])
    shifted = (int.from_bytes(wire) << rng.randrange(1, 8)).to_bytes(len(wire) + 1)
    noise = rng.randbytes(rng.choice([1, 3, 200, 300]))
    accidents = [head, tail, head + tail[1:], head + flipped + tail[1:], head + noise + tail]
    return rng.choice([*accidents, tail + head, shifted, wire, wire])
