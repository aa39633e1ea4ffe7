"""What an evaluation finds. Each list has an entry for each window length."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from edgeaad.errors import InputError
from edgeaad.evaluation.mesd import mesd
from edgeaad.evaluation.switching import Switching, compare_followers, mean_over
from edgeaad.native.binding import Floats
from edgeaad.significance import (
    Interval,
    interval_over_listeners,
    interval_over_runs,
    threshold_of_guesses,
    threshold_of_runs,
)


@dataclass(frozen=True, eq=False)
class Tally:
    """One held-out trial's windows: `correct` of `counted`, each (run of windows, window length).

    If it `errs_in_runs`, only the runs are independent of each other. `guessable` is the share of
    the windows that needs no EEG. The trials of each `stratum` together weigh the same.
    `rivals` is the shortest windows' scores, for the switch test.
    `by_minute` is (correct or counted, minute of the session, window length).
    """

    correct: Floats
    counted: Floats
    errs_in_runs: bool
    inflated: bool
    guessable: float
    stratum: int | None
    channels: tuple[str, ...] | None = None
    electrode_weights: dict[str, float] | None = None
    rivals: Floats | None = None
    by_minute: Floats | None = None


@dataclass(frozen=True)
class Minute:
    correct: list[float]
    n_windows: list[float]


@dataclass(frozen=True)
class Accuracy:
    """`interval` is at 95 %. Guessing scores `chance`, and passes `threshold` 1 time in 40."""

    accuracy: list[float]
    interval: list[Interval]
    chance: float
    threshold: list[float]
    inflated: bool  # it was trained on audio or trials that it was scored on
    n_windows: list[int]
    mesd: float | None
    electrode_weights: dict[str, float] | None
    best_channels: dict[str, float] | None  # the share of held-out trials for which each was chosen
    adaptation: list[Minute] | None
    switches: dict[str, Switching] | None  # for each tracker


@dataclass(frozen=True)
class DecoderResult(Accuracy):
    """The mean over `listeners`, but for `mesd`, which is their median."""

    listeners: dict[str, Accuracy]
    controls: dict[str, "DecoderResult"] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    windows: list[float]
    split: str
    side_information: bool
    switch_every: float | None
    decoders: dict[str, DecoderResult]


class Pool:
    """One listener's held-out trials."""

    def __init__(self, tallies: Sequence[Tally], windows: Sequence[float]) -> None:
        self.tallies, self.windows = tallies, windows
        of_run = [tally for tally in tallies for _ in tally.counted]
        counted = np.concatenate([tally.counted for tally in tallies])
        self.n_windows = counted.sum(axis=0)
        if not self.n_windows.all():
            empty = windows[int(self.n_windows.argmin())]
            raise InputError(
                f"no {empty:g} s window lies wholly inside one label; use shorter windows"
            )
        weights = _stratum_weights([tally.stratum for tally in of_run], counted)
        self.correct = weights * np.concatenate([tally.correct for tally in tallies])
        self.counted = weights * counted
        guessable = [tally.guessable for tally in of_run]
        self.chance = round(float(np.average(guessable, weights=self.counted[:, 0])), 6)
        self.leads = (self.correct - self.chance * self.counted) / self.n_windows

    def result(self, switch_every: float | None = None) -> Accuracy:
        accuracy = (self.correct.sum(axis=0) / self.counted.sum(axis=0)).tolist()
        chosen = [dict.fromkeys(tally.channels, 1.0) for tally in self.tallies if tally.channels]
        minutes = [tally.by_minute for tally in self.tallies if tally.by_minute is not None]
        return Accuracy(
            accuracy=accuracy,
            interval=list(map(interval_over_runs, self.correct.T, self.counted.T)),
            chance=self.chance,
            threshold=_thresholds([self], self.chance),
            inflated=any(tally.inflated for tally in self.tallies),
            n_windows=self.n_windows.astype(int).tolist(),
            mesd=mesd(self.windows, accuracy).mesd if max(accuracy) > 0.5 else None,
            electrode_weights=_mean_by_channel([tally.electrode_weights for tally in self.tallies]),
            best_channels=_mean_by_channel(chosen),
            adaptation=_summed([list(map(Minute, *part.tolist())) for part in minutes]),
            switches=self._switches(switch_every),
        )

    def _switches(self, every: float | None) -> dict[str, Switching] | None:
        rivals = [tally.rivals for tally in self.tallies if tally.rivals is not None]
        if not every or not rivals:
            return None
        return compare_followers(np.concatenate(rivals), min(self.windows), every)


def of_cohort(pools: Mapping[str, Pool], switch_every: float | None) -> DecoderResult:
    listeners = {name: pool.result(switch_every) for name, pool in pools.items()}
    each = list(listeners.values())
    accuracies = np.array([listener.accuracy for listener in each])
    interval = list(map(interval_over_listeners, accuracies.T)) if each[1:] else each[0].interval
    chance = round(float(np.mean([listener.chance for listener in each])), 6)
    median = float(np.median([np.inf if one.mesd is None else one.mesd for one in each]))
    return DecoderResult(
        accuracy=accuracies.mean(axis=0).tolist(),
        interval=interval,
        chance=chance,
        threshold=_thresholds(list(pools.values()), chance),
        inflated=any(listener.inflated for listener in each),
        n_windows=np.sum([listener.n_windows for listener in each], axis=0).tolist(),
        mesd=median if np.isfinite(median) else None,
        electrode_weights=_mean_by_channel([listener.electrode_weights for listener in each]),
        best_channels=_mean_by_channel([listener.best_channels for listener in each]),
        adaptation=_summed([listener.adaptation or [] for listener in each]),
        switches=mean_over(listener.switches for listener in each),
        listeners=listeners,
    )


def _thresholds(pools: Sequence[Pool], chance: float) -> list[float]:
    """For the mean of these listeners' accuracies."""
    if chance >= 1:  # there is only one class
        return [1.0] * len(pools[0].windows)
    if pools[0].tallies[0].errs_in_runs:
        leads = np.concatenate([pool.leads for pool in pools]) / len(pools)
        return [threshold_of_runs(chance, column) for column in leads.T]
    n_guesses = len(pools) ** 2 / np.sum([1 / pool.n_windows for pool in pools], axis=0)
    return [threshold_of_guesses(chance, n) for n in n_guesses]


def _stratum_weights(strata: Sequence[int | None], counted: Floats) -> Floats:
    """For each run, what gives all strata the same number of windows and keeps their sum."""
    members = np.array([[own == stratum for own in strata] for stratum in set(strata)], float)
    totals = members @ counted
    share = totals.sum(axis=0) / np.count_nonzero(totals, axis=0)
    weights: Floats = members.T @ (share / np.maximum(totals, 1))
    return weights


def _mean_by_channel(values: Sequence[Mapping[str, float] | None]) -> dict[str, float] | None:
    """Largest first. A channel that is missing from one of the `values` is 0 there."""
    present = [value for value in values if value]
    total: Counter[str] = Counter()
    for value in present:
        total.update(value)
    return {channel: value / len(present) for channel, value in total.most_common()} or None


def _summed(sessions: Sequence[Sequence[Minute]]) -> list[Minute] | None:
    sums = [
        np.sum([(minute.correct, minute.n_windows) for minute in minutes if minute], axis=0)
        for minutes in zip_longest(*sessions)
    ]
    return [Minute(*both.tolist()) for both in sums] or None
