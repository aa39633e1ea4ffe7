"""Reading live sources in tests."""

import numpy as np

from support.waiting import wait_until


def read_board(board, n_samples):
    """Samples and their counters from zero, until the board has counted `n_samples`."""
    blocks = []

    def has_counted():
        if block := board.read():
            blocks.append(block)
        return blocks and blocks[-1].counters[-1] - blocks[0].counters[0] >= n_samples - 1

    wait_until(has_counted)
    samples, counters, _ = zip(*blocks, strict=True)
    return np.concatenate(samples), np.concatenate(counters) - counters[0][0]
