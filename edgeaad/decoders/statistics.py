"""The lagged sums that backward models are solved from, in the C learner's layout."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeaad.decoders.features import CHUNK_ROWS
from edgeaad.files.channels import find_channels
from edgeaad.files.model import Model
from edgeaad.native.binding import Floats, Int16, Int64
from edgeaad.native.model import Reference


class Parts(NamedTuple):
    """Views of one array of statistics."""

    n_samples: Int64  # (1,)
    cross: Int64  # (n_lags, n_channels)
    blocks: Int64  # (n_lags, n_channels, n_channels)


def parts_of(statistics: Int64 | None, n_lags: int, n_channels: int) -> Parts:
    count, cross, blocks = np.split(np.asarray(statistics), [1, 1 + n_lags * n_channels])
    return Parts(count, cross.reshape(n_lags, -1), blocks.reshape(n_lags, n_channels, -1))


def pick_statistics(model: Model, channels: Sequence[str]) -> Int64:
    """A model's statistics as if it had only ever had these channels."""
    columns = find_channels(model.channels, channels)
    count, cross, blocks = parts_of(model.statistics, model.branch.n_lags, len(model.channels))
    return np.concatenate([count, cross[:, columns], blocks[:, columns][:, :, columns]], axis=None)


def rereferencing(reference: Reference, n_channels: int) -> Floats:
    """The matrix that takes EEG from the recorded reference to this one."""
    return np.eye(n_channels) - (reference == Reference.AVERAGE) / n_channels


def total(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """`np.sum` would first copy them all into one array."""
    first, *others = parts
    summed = first.copy()
    for other in others:
        summed += other
    return summed


def cross_sums(sound: Int16, later: Int16, n_lags: int) -> Floats:
    """(k, n_lags, c): each of the k columns of `sound` times each of the c of `later`, so many
    rows on. `later` may outlast `sound`. The sums are exact."""
    k, reach = sound.shape[1], n_lags - 1
    sums = np.zeros((n_lags * k, later.shape[1]))
    for start in range(0, len(sound), CHUNK_ROWS):
        chunk = sound[start : start + CHUNK_ROWS]
        length = len(chunk) + reach
        # With the columns end to end and zeros between them, each lag is one slice.
        joined = np.zeros(reach + k * length)
        joined[reach:].reshape(k, length)[:, : len(chunk)] = chunk.T
        delayed = np.concatenate([joined[reach - lag :][: k * length] for lag in range(n_lags)])
        rows = later[start : start + length].astype(float)
        sums += delayed.reshape(-1, length)[:, : len(rows)] @ rows
    return sums.reshape(n_lags, k, -1).swapaxes(0, 1)


def block_toeplitz(blocks: Floats) -> Floats:
    """The whole matrix, from its first row of blocks, (n_lags, n, n)."""
    n_lags, n, _ = blocks.shape
    strip = np.hstack([*blocks[:0:-1].transpose(0, 2, 1), *blocks])
    return np.vstack([strip[:, lag * n : (lag + n_lags) * n] for lag in reversed(range(n_lags))])
