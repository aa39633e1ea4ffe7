"""The requests of `edgeaad serve`: a line of JSON, and then the bytes of any binary arrays."""

import json
import math
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError
from edgeaad.native.json_rows import parse_json_rows

PROTOCOL = 1
MAX_LINE_BYTES = 4 * 2**20
MAX_BINARY_BYTES = 64 * 2**20
TYPES = {"float32": "<f4", "float64": "<f8", "int16": "<i2", "int32": "<i4"}


class _Binary(NamedTuple):
    name: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    n_bytes: int


class RequestReader:
    """`widths` has the arrays' names and numbers of columns, in the order of their bytes."""

    def __init__(self, stream: BinaryIO, widths: Mapping[str, int]) -> None:
        self._stream, self._widths = stream, widths
        self._line = b""
        self._fields: dict[str, Any] = {}
        self._binaries: list[_Binary] = []

    def read(self) -> dict[str, Any] | None:
        """None at the end. After an InputError there is no telling where the next one starts."""
        line = self._stream.readline(MAX_LINE_BYTES + 1)
        while line.isspace() and len(line) <= MAX_LINE_BYTES:
            line = self._stream.readline(MAX_LINE_BYTES + 1)
        if not line:
            return None
        if line != self._line or not self._binaries:  # a host that streams bytes repeats its line
            self._fields = _parse(line, self._widths)
            self._binaries, self._line = self._announced(self._fields), line
        request = self._fields.copy()
        for name, shape, dtype, n_bytes in self._binaries:
            data = self._stream.read(n_bytes)
            if len(data) < n_bytes:
                raise InputError(f"the input ended {n_bytes - len(data)} bytes short of {name}")
            request[name] = np.ndarray(shape, dtype, data)
        return request

    def _announced(self, fields: dict[str, Any]) -> list[_Binary]:
        names = {name for name, value in fields.items() if isinstance(value, dict)}
        if unknown := names - self._widths.keys():
            arrays = ", ".join(self._widths)
            raise InputError(f"{min(unknown)[:40]!r} is no array; those are {arrays}")
        binaries = [_binary(n, fields[n], width) for n, width in self._widths.items() if n in names]
        if sum(binary.n_bytes for binary in binaries) > MAX_BINARY_BYTES:
            raise InputError(f"a request holds {MAX_BINARY_BYTES} binary bytes at most: split it")
        return binaries


def as_array(name: str, value: Any, width: int) -> NDArray[Any]:
    """One of a request's arrays, whether it came as bytes or as rows of JSON."""
    if isinstance(value, np.ndarray):
        return value
    if type(value) is list and {*map(type, value)} <= {list} and {*map(len, value)} <= {width}:
        numbers = [math.nan if cell is None else cell for row in value for cell in row]
        with suppress(struct.error):  # unlike numpy, it refuses text
            return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).reshape(-1, width)
    raise InputError(f"{name} must be a list of rows, time first, each a list of {width} numbers")


def _parse(line: bytes, widths: Mapping[str, int]) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"a line holds {MAX_LINE_BYTES} bytes at most: split it, or send binary")
    if arrays := parse_json_rows(line, widths):
        return arrays
    try:
        request = json.loads(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"a request must start with one line of JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise InputError('a request must be a JSON object, such as {"eeg": [[1.5, -2]]}')
    return request


def _binary(name: str, layout: dict[str, Any], width: int) -> _Binary:
    rows, kind = layout.get("rows"), layout.get("type")
    if len(layout) == 2 and type(rows) is int and rows >= 0 and type(kind) is str and kind in TYPES:
        dtype = np.dtype(TYPES[kind])
        return _Binary(name, (rows, width), dtype, rows * width * dtype.itemsize)
    raise InputError(
        f'binary {name} must be announced as {{"rows": 5, "type": "float32"}}, with a type '
        f"from {', '.join(TYPES)}"
    )
