"""Cross-validation of one listener or of many, scored by the engine itself."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.selection import unwrapped
from edgeaad.errors import InputError
from edgeaad.evaluation.adaptation import learns_in_order
from edgeaad.evaluation.controls import CONTROLS, MISMATCHED, N_PERMUTATIONS, PERMUTED, WITHIN_TRIAL
from edgeaad.evaluation.following import HOLD_SECONDS
from edgeaad.evaluation.listener import Lesson, Plan, Session
from edgeaad.evaluation.results import DecoderResult, Evaluation, Pool, Tally, of_cohort
from edgeaad.evaluation.trials import Progress, Trial, load, naming
from edgeaad.native.steering import check_window

log = logging.getLogger(__name__)

SPLITS = "trial", "listener"


@dataclass(frozen=True)
class Curve:
    """For each window length in seconds, the share of `n_windows` decided rightly.

    A window counts if it lies wholly inside one label and the engine has evidence in it.
    """

    windows: list[float]
    accuracy: list[float]
    n_windows: list[int]
    threshold: list[float]  # an accuracy above it is significant


def cross_validate(
    decoder: Decoder[Any],
    recordings: Iterable[Trial],
    windows: Sequence[float] = (1, 5, 10),
    *,
    allow_recurring_audio: bool = False,
) -> Curve:
    """Score each of one listener's trials with a model fitted on those with other audio."""
    plan = Plan(decoder, _checked(windows), allow_recurring_audio=allow_recurring_audio)
    result = Pool(Session(plan, list(recordings)).tallies(), plan.windows).result()
    return Curve(list(plan.windows), result.accuracy, result.n_windows, result.threshold)


def evaluate(
    decoders: Mapping[str, Decoder[Any]],
    listeners: Mapping[str, Sequence[Trial]],
    windows: Sequence[float] = (1, 5, 10),
    *,
    split: str = "trial",
    controls: Sequence[str] = (),
    side_information: bool = False,
    allow_recurring_audio: bool = False,
    electrode_weights: bool = False,
    switch_every: float | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Cross-validate each decoder on each listener, leaving out one "trial" or one "listener".

    A trial is a `Recording`, or a function that loads one, which keeps memory small. Each of the
    `controls` is run too, for the decoders to which it applies. With `side_information`, those
    that take a `prior` get the other listeners' model. `switch_every` so many seconds runs the
    switch test on the shortest windows. Listeners are shared out by the `executor`, and
    `progress` is called with a pass's name, the steps done and the steps in all.
    """
    windows = _checked(windows)
    if not decoders or not listeners or not all(listeners.values()):
        raise InputError("give one or more decoders, and one or more listeners with their trials")
    if switch_every is not None and not 2 * HOLD_SECONDS <= switch_every < math.inf:
        raise InputError(
            f"switches must be {2 * HOLD_SECONDS} s or more apart, not {switch_every:g}"
        )
    _check_split(decoders, split, side_information, len(listeners))
    applicable = _applicable(controls, decoders)
    results = {}
    for name, decoder in decoders.items():
        across = split == "listener" and not learns_in_order(decoder)
        informed = side_information and hasattr(unwrapped(decoder), "prior")
        plan = Plan(decoder, windows, across, informed, allow_recurring_audio)
        if plan.pupil:  # then all listeners need the same channels
            plan = replace(plan, channels=load(next(iter(listeners.values()))[0]).channels)
        cohort = _Cohort(listeners, executor, progress)
        result = cohort.run(
            name, [replace(plan, with_weights=electrode_weights, switch_every=switch_every)]
        )
        for control in applicable[name]:
            plans = _control_plans(plan, control)
            result.controls[control] = cohort.run(f"{name}, {control}", plans)
        if result.inflated:
            log.warning("%s was trained on audio that it was scored on, so may be inflated", name)
        results[name] = result
    return Evaluation(windows, split, side_information, switch_every, results)


def _checked(windows: Sequence[float]) -> list[float]:
    for window in windows:
        check_window(window)
    if not len(windows):
        raise InputError("give one or more window lengths")
    return list(dict.fromkeys(map(float, windows)))


def _check_split(
    decoders: Mapping[str, Decoder[Any]], split: str, side_information: bool, n_listeners: int
) -> None:
    if split not in SPLITS:
        raise InputError(f"the split is by {' or '.join(SPLITS)}, not {split!r}")
    if (split == "listener" or side_information) and n_listeners < 2:
        raise InputError("learning from other listeners takes a folder each for two or more")
    if not side_information:
        return
    if split == "listener":
        raise InputError("side information goes with the split by trial; leave one of them out")
    takers = [one for one in map(unwrapped, decoders.values()) if hasattr(one, "prior")]
    if not takers or any(decoder.prior is not None for decoder in takers):
        raise InputError("side information is for a decoder that needs no labels and has no prior")


def _applicable(
    controls: Sequence[str], decoders: Mapping[str, Decoder[Any]]
) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {name: [] for name in decoders}
    for control in dict.fromkeys(controls):
        if control not in CONTROLS:
            raise InputError(f"there is no control {control!r}; choose from {', '.join(CONTROLS)}")
        for name, decoder in decoders.items():
            deaf = control == MISMATCHED and not decoder.needs_audio
            if not deaf and not (control == WITHIN_TRIAL and learns_in_order(decoder)):
                found[name].append(control)
        if not any(control in each for each in found.values()):
            raise InputError(f"the {control} control does not apply to {' or '.join(decoders)}")
    return found


def _control_plans(plan: Plan, control: str) -> list[Plan]:
    if control == WITHIN_TRIAL:
        return [Plan(plan.decoder, plan.windows, control=control)]
    n_draws = N_PERMUTATIONS if control == PERMUTED else 1
    return [replace(plan, control=control, draw=draw) for draw in range(n_draws)]


@dataclass(frozen=True)
class _Cohort:
    listeners: Mapping[str, Sequence[Trial]]
    executor: Executor | None
    progress: Progress | None

    def run(self, title: str, plans: Sequence[Plan]) -> DecoderResult:
        """The `plans`' held-out trials, pooled for each listener."""
        names, n = list(self.listeners), len(self.listeners)
        n_done, n_steps = 0, sum(n * (2 if plan.pupil else 1) for plan in plans)
        progress = self.progress or (lambda *_: None)

        def each(job: Callable[..., Any], plan: Plan, *more: Iterable[Any]) -> Iterator[Any]:
            nonlocal n_done
            spread: Callable[..., Any] = self.executor.map if self.executor else map
            for found in spread(job, [plan] * n, names, self.listeners.values(), range(n), *more):
                progress(title, n_done := n_done + 1, n_steps)
                yield found

        progress(title, 0, n_steps)
        pooled: dict[str, list[Tally]] = {name: [] for name in names}
        for plan in plans:
            taught = list(each(_teach, plan)) if plan.pupil else []
            others = [[x for part in taught[:i] + taught[i + 1 :] for x in part] for i in range(n)]
            for name, tallies in zip(names, each(_score, plan, others), strict=True):
                pooled[name] += tallies
        pools = {}
        for name, tallies in pooled.items():
            with naming(name):
                pools[name] = Pool(tallies, plans[0].windows)
        return of_cohort(pools, plans[0].switch_every)


def _teach(plan: Plan, name: str, trials: Sequence[Trial], number: int) -> list[Lesson]:
    with naming(name):
        return Session(plan, trials, number).lessons()


def _score(
    plan: Plan, name: str, trials: Sequence[Trial], number: int, others: Sequence[Lesson]
) -> list[Tally]:
    with naming(name):
        return Session(plan, trials, number).tallies(others)
