import numpy as np
import pytest

from edgeaad.sources.counter import SampleCounter
from edgeaad.sources.cyton import DAISY, PacketDecoder

UV_PER_COUNT = 4.5e6 / (2**23 - 1) / 24


def packet(number, counts):
    values = b"".join(int(count).to_bytes(3, "big", signed=True) for count in counts)
    return bytes([0xA0, number % 256]) + values + bytes(6) + bytes([0xC0 + number % 7])


def pairs(counts):
    return [packet(2 * i, row[8:]) + packet(2 * i + 1, row[:8]) for i, row in enumerate(counts)]


def decode(data, cuts=()):
    decoder = PacketDecoder(DAISY)
    parts = [decoder.decode(part.tobytes()) for part in np.split(np.frombuffer(data, "u1"), cuts)]
    counts = np.rint(np.concatenate([samples for samples, _ in parts]) / UV_PER_COUNT)
    return counts, [number for _, numbers in parts for number in numbers]


@pytest.mark.parametrize("seed", range(20))
def test_the_decoder_resynchronises_after_damage_however_the_bytes_are_split(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(-(2**23), 2**23, (120, 16))
    sent = pairs(counts)
    sent[10] = rng.bytes(500) + sent[10]
    sent[40] = sent[40][:20] + sent[40][21:]
    sent[70] = b"\xa0" * 40 + sent[70][:50]
    data = rng.bytes(7) + b"".join(sent)

    decoded, numbers = decode(data, np.sort(rng.integers(0, len(data), 200)))
    whole, whole_numbers = decode(data)
    np.testing.assert_array_equal(decoded, whole)
    assert numbers == whole_numbers
    kept = np.array(numbers) // 2
    assert set(range(120)) - set(kept) <= {10, 40, 41, 70, 71}
    np.testing.assert_array_equal(decoded, counts[kept])


def test_halves_of_different_samples_are_never_joined():
    first, second, third = pairs(np.arange(48).reshape(3, 16))
    counts, numbers = decode(first[:33] + second[33:] + third)
    assert (counts.tolist(), numbers) == ([list(range(32, 48))], [4])


@pytest.mark.parametrize(
    ("numbers", "rows", "counters"),
    [
        ([252, 254, 0, 2], [0, 1, 2, 3], [0, 1, 2, 3]),
        ([0, 2, 2, 6, 8], [0, 1, 3, 4], [0, 1, 3, 4]),  # BrainFlow's stale row
        ([0, 6, 6, 10, 20, 22], [0, 1, 3, 4, 5], [0, 3, 5, 10, 11]),
        ([0, 200, 202], [0, 1, 2], [0, 100, 101]),
        ([0, 2, 132, 6, 8], [0, 1, 3, 4], [0, 1, 3, 4]),  # a damaged number
        ([8, 10, 4, 14, 16], [0, 1, 3, 4], [0, 1, 3, 4]),
    ],
)
@pytest.mark.parametrize("block_length", [1, 99])
def test_wrapping_numbers_become_a_count(numbers, rows, counters, block_length):
    counter, samples = SampleCounter(step=2), np.arange(len(numbers))[:, None]
    pieces = [slice(i, i + block_length) for i in range(0, len(numbers), block_length)]
    blocks = list(filter(None, (counter.count(samples[p], numbers[p], 0.0) for p in pieces)))
    counted = np.concatenate([block.counters for block in blocks])
    assert np.concatenate([block.samples[:, 0] for block in blocks]).tolist() == rows
    assert (counted - counted[0]).tolist() == counters
