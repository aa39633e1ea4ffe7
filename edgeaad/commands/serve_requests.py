"""The requests of `edgeaad serve`: a line of JSON, and then the bytes of any binary arrays."""

import json
from collections.abc import Mapping
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from edgeaad.errors import InputError

PROTOCOL = 1
MAX_LINE_BYTES = 4 * 2**20
MAX_BINARY_BYTES = 64 * 2**20
TYPES = {"float32": "<f4", "float64": "<f8", "int16": "<i2", "int32": "<i4"}
JSON_NUMBERS = {int, float, type(None)}


def read_request(stream: BinaryIO, widths: Mapping[str, int]) -> dict[str, Any] | None:
    """The next one, or None at the end. `widths` has the arrays' names and numbers of columns.

    After an InputError there is no telling where the next request starts.
    """
    while (line := stream.readline(MAX_LINE_BYTES + 1)).isspace() and len(line) <= MAX_LINE_BYTES:
        pass
    if not line:
        return None
    request = _parse(line)
    binary = {name: _layout(name, request[name]) for name in request if _is_binary(request[name])}
    if unknown := binary.keys() - widths.keys():
        raise InputError(f"{min(unknown)[:40]!r} is no array; those are {', '.join(widths)}")
    sizes = {name: rows * widths[name] * dtype.itemsize for name, (rows, dtype) in binary.items()}
    if sum(sizes.values()) > MAX_BINARY_BYTES:
        raise InputError(f"a request holds {MAX_BINARY_BYTES} binary bytes at most: split it")
    for name, width in widths.items():  # not the line's order, which many languages do not keep
        if name in binary:
            data = stream.read(sizes[name])
            if len(data) < sizes[name]:
                raise InputError(f"the input ended {sizes[name] - len(data)} bytes short of {name}")
            request[name] = np.frombuffer(data, binary[name][1]).reshape(-1, width)
    return request


def as_array(name: str, value: Any, width: int) -> NDArray[Any]:
    """One of a request's arrays, whether it came as bytes or as rows of JSON."""
    if isinstance(value, np.ndarray):
        return value
    if (
        isinstance(value, list)
        and all(isinstance(row, list) and len(row) == width for row in value)
        and set(map(type, chain.from_iterable(value))) <= JSON_NUMBERS
    ):
        try:
            return np.array(value, np.float64).reshape(-1, width)
        except OverflowError:
            raise InputError(f"{name} holds a number that is too large") from None
    raise InputError(f"{name} must be a list of rows, time first, each a list of {width} numbers")


def _parse(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"a line holds {MAX_LINE_BYTES} bytes at most: split it, or send binary")
    try:
        request = json.loads(line.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"a request must start with one line of JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise InputError('a request must be a JSON object, such as {"eeg": [[1.5, -2]]}')
    return request


def _is_binary(value: Any) -> bool:
    return isinstance(value, dict)


def _layout(name: str, value: dict[str, Any]) -> tuple[int, np.dtype[Any]]:
    rows, kind = value.get("rows"), value.get("type")
    if len(value) == 2 and type(rows) is int and rows >= 0 and type(kind) is str and kind in TYPES:
        return rows, np.dtype(TYPES[kind])
    raise InputError(
        f'binary {name[:40]!r} must be announced as {{"rows": 5, "type": "float32"}}, with a type '
        f"from {', '.join(TYPES)}"
    )
