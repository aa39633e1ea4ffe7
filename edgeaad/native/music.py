"""The arrays of a music model, instrument by instrument. docs/model-format.md gives their order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeaad.errors import InputError
from edgeaad.native.binding import Floats, Int16, Int32, lib
from edgeaad.native.learner import Learner
from edgeaad.native.model import NativeModel

MAX_INSTRUMENTS: int = lib.EAAD_MAX_INSTRUMENTS
NAME_BYTES: int = lib.EAAD_INSTRUMENT_NAME_BYTES
N_ATOMS: int = lib.EAAD_INSTRUMENT_ATOMS
ATOM_BANDS: int = lib.EAAD_ATOM_BANDS


class Instrument(NamedTuple):
    name: str
    filters: Int16  # (n_features, n_lags * n_channels)
    crosses: Int32  # what each filter was solved from
    atoms: Int16 = np.zeros((N_ATOMS, ATOM_BANDS), np.int16)  # spectra in its solos


def solve_filters(model: NativeModel, crosses: Floats) -> tuple[Int16, Int32]:
    """A filter for each row of cross sums, under the model's covariance; and the rows as stored."""
    scaled = np.rint(crosses * 2**30 / np.abs(crosses).max(axis=1, keepdims=True).clip(1))
    learner = Learner(len(model.channels), model.branch.n_lags, reference=model.branch.reference)
    learner.restore(np.asarray(model.statistics))
    filters, sounding = np.zeros(crosses.shape, np.int16), scaled.any(axis=1)
    filters[sounding] = learner.solve_each(scaled[sounding].astype(np.int64))
    return filters, scaled.astype(np.int32)


def check_name(name: str) -> None:
    if not (name.isprintable() and 0 < len(name.encode()) < NAME_BYTES) or "," in name:
        raise InputError(
            f"an instrument's name has 1 to {NAME_BYTES - 1} printable bytes and no comma, "
            f"so rename {name[:100]!r}"
        )


def pack(instruments: Sequence[Instrument]) -> tuple[Int16, Int32]:
    """A model's weights and classifier."""
    if len(instruments) > MAX_INSTRUMENTS:
        raise InputError(f"a model holds {MAX_INSTRUMENTS} instruments at most; train several")
    names, filters, crosses, atoms = zip(*instruments, strict=True)
    for name in names:
        check_name(name)
    words = np.array([name.encode() for name in names], f"S{NAME_BYTES}").view(np.int32)
    return np.concatenate([filters, atoms], axis=None), np.concatenate([words, crosses], axis=None)


def unpack(model: NativeModel, index: int) -> Instrument:
    n, shape = model.branch.n_classes, (model.n_features, -1)
    filters, atoms = np.split(np.asarray(model.weights), [-n * N_ATOMS * ATOM_BANDS])
    crosses = np.asarray(model.classifier)[n * NAME_BYTES // 4 :]
    return Instrument(
        model.instruments[index],
        filters.reshape(n, *shape)[index],
        crosses.reshape(n, *shape)[index],
        atoms.reshape(n, N_ATOMS, ATOM_BANDS)[index],
    )
