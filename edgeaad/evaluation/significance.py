"""Whether a decoder beats chance, with whole trials as the independent units."""

from collections.abc import Sequence

import numpy as np

LEVEL = 0.025
FEWEST_TRIALS = 6  # below this, not even a perfect score is rarer than LEVEL
N_DRAWS = 20_000


def trials_beat_chance(accuracies: Sequence[float], chance: float) -> bool:
    """A one-sided sign-flip test of each held-out trial's lead over chance.

    A direction decoder errs in runs, as the EEG's power drifts, so its windows do not count singly.
    """
    leads = np.asarray(accuracies) - chance
    flipped = np.random.default_rng(0).random((N_DRAWS, len(leads))) < 0.5
    as_good = flipped @ leads <= 0  # flipping these would not lower the total
    return bool(as_good.mean() < LEVEL)
