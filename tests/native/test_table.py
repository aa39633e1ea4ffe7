"""The C parser of text tables, against Python's own `float`."""

import random

import numpy as np
import pytest

from edgeaad.files.text import is_number
from edgeaad.native.table import parse_table


def parsed(cell):
    values = parse_table(f"x;{cell}", ";", ".", 2, [1], None)
    return None if values is None else values.item()


@pytest.mark.parametrize("form", ["{!r}", "{:.6f}", "{:.18e}", "{:+.3E}", "{:.0f}."])
def test_numbers_are_rounded_to_the_very_same_double(form):
    rng = np.random.default_rng(0)
    numbers = rng.uniform(-9, 9, 20_000) * 10.0 ** rng.integers(-12, 13, 20_000)
    cells = [form.format(number) for number in numbers.tolist()]
    values = parse_table("\n".join(cells), ",", ".", 1, [0], None)
    assert values.tobytes() == np.array([float(cell) for cell in cells]).tobytes()


@pytest.mark.parametrize(
    "cell",
    [
        *("9007199254740993", "9007199254740995", "4503599627370496.5", "4503599627370497.5"),
        *("9999999999999999999", "0.00012345678901234567", "1e999", "5e-324", "-0.0", "NaN"),
    ],
)
def test_ties_and_extremes(cell):
    assert repr(parsed(cell)) == repr(float(cell))


def test_only_plain_numbers_are_taken():
    rng, n_taken = random.Random(0), 0
    for _ in range(5000):
        cell = "".join(rng.choices('0199..+-eEnaif x"\0µ', k=rng.randrange(6)))
        if (value := parsed(cell)) is not None:
            plain = cell.strip(" ").removeprefix('"').removesuffix('"')
            assert is_number(plain)
            assert repr(value) == repr(float(plain))
            n_taken += 1
    assert n_taken > 200
    assert parsed("1" * 20) is None


def test_columns_come_in_the_order_asked_with_the_clock_last():
    block = '1,5; 01:02:03,25 ;any µ text;"-2"\n\n3;0:0:1;;4'
    assert parse_table(block, ";", ",", 4, [3, 0], 1).tolist() == [[-2, 1.5, 3723.25], [4, 3, 1]]


@pytest.mark.parametrize("block", ["1,2", "1,2,3,4", "1,2\n3,4,5,6\n", "1,2,3\0\n", ",,\n", " \n"])
def test_a_row_of_another_shape_is_left_to_the_caller(block):
    assert parse_table(block, ",", ".", 3, [0], None) is None


def test_skipped_cells_of_any_length_are_counted():
    rng = random.Random(0)
    for _ in range(2000):
        cells = ["".join(rng.choices("x¬\x01-", k=rng.choice([0, 1, 9]))) for _ in range(12)]
        column = rng.randrange(12)
        cells[column] = "7"
        for n_cells in (11, 12, 13):
            values = parse_table(f"{','.join(cells)}\n" * 2, ",", ".", n_cells, [column % 11], None)
            if n_cells == 12 and column < 11:
                assert values.tolist() == [[7], [7]]
            else:
                assert values is None
