"""One listener's share of an evaluation. It is all that a worker does, so all of it pickles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from edgeaad.decoders.base import NO_RECORDINGS, Decoder
from edgeaad.decoders.reconstruction import StimulusReconstruction, backward_settings
from edgeaad.decoders.scoring import Scored
from edgeaad.decoders.selection import unwrapped
from edgeaad.errors import InputError
from edgeaad.evaluation import controls, folds
from edgeaad.evaluation.adaptation import follow_session, learns_in_order
from edgeaad.evaluation.folds import Teachers
from edgeaad.evaluation.patterns import electrode_weights
from edgeaad.evaluation.results import Tally
from edgeaad.evaluation.trials import Shelf, Survey, Trial, have_one_label_each, survey
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats

Lesson = tuple[Survey, Any]  # a trial of another listener, and its summary


@dataclass(frozen=True, eq=False)
class Plan:
    """One pass over the listeners. Other listeners teach either the model, or only its prior."""

    decoder: Decoder[Any]
    windows: Sequence[float]
    across_listeners: bool = False
    side_information: bool = False
    allow_recurring_audio: bool = False
    with_weights: bool = False
    switch_every: float | None = None
    channels: Sequence[str] | None = None
    control: str | None = None
    draw: int = 0

    @property
    def pupil(self) -> Decoder[Any] | None:
        """The decoder that learns from the other listeners, if any does."""
        if self.across_listeners:
            return self.decoder
        if not self.side_information:
            return None
        return StimulusReconstruction(**backward_settings(unwrapped(self.decoder)))


class Session:
    """A listener's trials as the plan's control leaves them. `number` seeds the permutations."""

    def __init__(self, plan: Plan, trials: Sequence[Trial], number: int = 0) -> None:
        if not trials:
            raise InputError(NO_RECORDINGS)
        self.plan, self.loaders = plan, Shelf(trials, plan.channels).loaders()
        self.hears = plan.decoder.needs_audio
        self.trials = self._survey()
        if not any(trial.labelled for trial in self.trials):
            raise InputError("the recordings have no labels to score against")
        self.channels, self.n_parts = self.trials[0].channels, 1
        self.inflated = plan.control == controls.WITHIN_TRIAL
        if plan.control:
            self._apply_control(np.random.default_rng([number, plan.draw]))
        self.stratified = not self.hears and have_one_label_each(self.trials)

    def lessons(self) -> list[Lesson]:
        """What this listener can teach the others."""
        pupil = self.plan.pupil or self.plan.decoder
        return [
            (t, pupil.summarise_lazily(load))
            for t, load in zip(self.trials, self.loaders, strict=True)
        ]

    def tallies(self, others: Sequence[Lesson] = ()) -> list[Tally]:
        """Score every labelled trial. Those that have the same teachers share a model."""
        plan, in_order = self.plan, learns_in_order(self.plan.decoder)
        own = outside = [Teachers()] * len(self.trials)
        summaries = []
        if plan.pupil:
            surveys = [trial for trial, _ in others]
            outside = self._leave_out(surveys)
        if not in_order and not plan.across_listeners:
            own = self._own_teachers()
            summaries = [plan.decoder.summarise_lazily(load) for load in self.loaders]
        held_out = defaultdict(list)
        for index, trial in enumerate(self.trials):
            if trial.labelled:
                held_out[own[index], outside[index]].append(index)

        tallies: dict[int, Tally] = {}
        for (ours, theirs), indices in held_out.items():
            lessons = [others[i][1] for i in theirs]
            decoder = self._with_prior(lessons) if plan.side_information else plan.decoder
            if in_order:
                found = self._follow(decoder, indices)
            else:
                taught = lessons if plan.across_listeners else [summaries[i] for i in ours]
                found = self._fold(decoder, taught, indices)
            tallies.update(zip(indices, found, strict=True))
        return [tallies[index] for index in sorted(tallies)]

    def _survey(self) -> list[Survey]:
        return [survey(self.plan.decoder, load()) for load in self.loaders]

    def _apply_control(self, rng: np.random.Generator) -> None:
        if self.plan.control == controls.MISMATCHED:  # the folds stay those of the true audio
            self.loaders = [partial(controls.with_mismatched_audio, load) for load in self.loaders]
            return
        if self.plan.control == controls.PERMUTED:
            self.loaders = controls.with_permuted_labels(self.loaders, self.trials, self.hears, rng)
        else:
            n = self.n_parts = controls.count_parts(self.trials, self.plan.windows)
            self.loaders = [
                partial(controls.part_of, t, i, n) for t in self.loaders for i in range(n)
            ]
        self.trials = self._survey()

    def _leave_out(self, others: Sequence[Survey] | None = None) -> list[Teachers]:
        teachers, leaks = folds.leave_out(self.trials, others, self.plan.allow_recurring_audio)
        self.inflated |= leaks
        return teachers

    def _own_teachers(self) -> list[Teachers]:
        if self.n_parts > 1:
            return folds.other_parts(len(self.trials) // self.n_parts, self.n_parts)
        teachers = self._leave_out()
        if self.stratified:
            return [folds.balanced(own, index, self.trials) for index, own in enumerate(teachers)]
        return teachers

    def _with_prior(self, lessons: Sequence[Any]) -> Decoder[Any]:
        decoder, pupil = deepcopy(self.plan.decoder), self.plan.pupil
        unwrapped(decoder).prior = pupil and pupil.build(
            self.channels, lessons, self.plan.windows[0]
        )
        return decoder

    def _fold(
        self, decoder: Decoder[Any], summaries: Sequence[Any], held_out: Sequence[int]
    ) -> Iterator[Tally]:
        windows = self.plan.windows
        groups = [[window] for window in windows] if decoder.depends_on_window else [windows]
        models = [decoder.build(self.channels, summaries, group[0]) for group in groups]
        for index in held_out:
            recording = self.loaders[index]()
            scored = [
                found
                for model, group in zip(models, groups, strict=True)
                for found in decoder.score_windows(model, recording, group)
            ]
            counts = np.stack([_by_stretch(found) for found in scored], axis=-1)
            yield self._tally(index, models[0], recording, counts, [s.rivals for s in scored])

    def _follow(self, decoder: Decoder[Any], held_out: Sequence[int]) -> Iterator[Tally]:
        session = follow_session(decoder, self.loaders[: max(held_out) + 1], self.plan.windows)
        for index, (model, recording, by_minute, rivals) in enumerate(session):
            if index in held_out:
                counts = by_minute.sum(axis=1, keepdims=True)
                tally = self._tally(index, model, recording, counts, rivals)
                yield replace(tally, by_minute=by_minute)

    def _tally(
        self, index: int, model: Model, recording: Recording, counts: Floats, rivals: list[Floats]
    ) -> Tally:
        """`counts` is (correct or counted, stretch of one label, window length)."""
        plan, trial, decoder = self.plan, self.trials[index], unwrapped(self.plan.decoder)
        # A classifier can be right or wrong about a whole stretch at once, and a permutation about
        # a whole trial. The within-trial control pretends not to know, as its users do.
        in_runs = plan.control == controls.PERMUTED
        if self.hears or in_runs:
            counts = counts.sum(axis=1, keepdims=True)
        switches = plan.switch_every and self.hears and trial.n_talkers == 2
        return Tally(
            correct=counts[0],
            counted=counts[1],
            errs_in_runs=in_runs or not (self.hears or plan.control == controls.WITHIN_TRIAL),
            inflated=self.inflated,
            guessable=1 / trial.n_talkers if self.hears else self._guessable(),
            stratum=trial.only_label if self.stratified else None,
            channels=None if decoder is plan.decoder else model.channels,
            electrode_weights=electrode_weights(decoder, model, recording)
            if plan.with_weights
            else None,
            rivals=rivals[int(np.argmin(plan.windows))] if switches else None,
        )

    def _guessable(self) -> float:
        """What always answering the commonest class scores."""
        classes = {label for trial in self.trials for label in trial.labelled}
        seconds = [sum(trial.labelled.get(label, 0) for trial in self.trials) for label in classes]
        return 1 / len(classes) if self.stratified else max(seconds) / sum(seconds)


def _by_stretch(scored: Scored) -> Floats:
    """The windows that were right, and those that counted, (2, n_stretches)."""
    stretch = np.repeat(np.arange(len(scored.lengths)), scored.lengths)
    return np.array([np.bincount(stretch, scored.correct, len(scored.lengths)), scored.lengths])
