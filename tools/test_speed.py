"""The contests of peers.py under pytest-benchmark: `pytest tools/test_speed.py`."""

import pytest
from threadpoolctl import threadpool_limits

import peers


@pytest.mark.parametrize("side", ["ours", "theirs"])
@pytest.mark.parametrize("contest", list(peers.contests()), ids=lambda c: f"{c.work}: {c.peer}")
def test_speed(benchmark, contest, side):
    benchmark.group = f"{contest.work}, against {contest.peer}"
    with threadpool_limits(1):
        benchmark(getattr(contest, side))
