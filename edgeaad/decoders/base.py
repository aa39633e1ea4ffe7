"""What all decoders share: fitting in two steps, held-out checks, prediction and saving."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from typing import Generic, Self, TypeVar

import numpy as np

from edgeaad.decoders.features import Labels, stretches
from edgeaad.engine import Engine, Track
from edgeaad.engine.inputs import Counts, stream_of
from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats
from edgeaad.native.steering import check_window
from edgeaad.significance import FEWEST_TRIALS, threshold_of_runs

log = logging.getLogger(__name__)

Summary = TypeVar("Summary")
Loader = Callable[[], Recording]
VALIDATION_FOLDS = 5
VALIDATION_WINDOW = 1.0
CLEAR_Z = 2


@dataclass(frozen=True, eq=False)
class Scored:
    """The labelled windows of a recording on which the engine had evidence."""

    correct: Labels
    evidence: Floats
    rivals: Floats  # (n, 2): the attended talker's score, and the best other one
    lengths: list[int]  # how many of them lie in each unbroken stretch of one label


@dataclass(frozen=True, eq=False)
class Validation:
    """How a model did on 1 s windows of recordings that it had not seen."""

    accuracy: float
    n_windows: int
    n_trials: int  # unbroken stretches of one label
    strength: float  # mean over RMS of the gate's evidence; 0 unless clearly above that
    beats_chance: bool
    rivals: Floats = field(repr=False)


class Decoder(ABC, Generic[Summary]):
    """Each recording is summarised once, so that cross-validation repeats only the cheap step."""

    model_: Model
    validation_: Validation | None
    needs_audio = True  # it chooses among the talkers that it hears, not among learned classes
    depends_on_window = False
    adapts = False  # it goes on learning, without labels, while it is scored

    @abstractmethod
    def labels(self, recording: Recording) -> Labels:
        """The labels that this decoder learns, or an error that says what is missing."""

    @abstractmethod
    def summarise(self, recording: Recording) -> Summary:
        """All that fitting needs of one recording."""

    def summarise_lazily(self, load: Loader) -> Summary:
        """The same. A decoder that comes back to the recording may keep `load` in its place."""
        return self.summarise(load())

    @abstractmethod
    def build(self, channels: Sequence[str], summaries: Sequence[Summary], window: float) -> Model:
        """A model for decisions on windows of this many seconds."""

    def fit(self, recordings: Iterable[Recording] | Recording, window: float = 1.0) -> Self:
        """Fit `model_` on the first recording's channels.

        With several recordings, `validation_` is measured too, and the model carries it as prior
        evidence, so that it starts steering sooner. A direction model that fails never steers.
        """
        check_window(window)
        trials = same_channels([recordings] if isinstance(recordings, Recording) else recordings)
        summaries = [self.summarise(trial) for trial in trials]
        model = self.build(trials[0].channels, summaries, window)
        self.validation_ = self._validate(trials, summaries, model)
        branch = model.branch
        if found := self.validation_:
            unproven = not (model.needs_audio or found.beats_chance)
            branch = replace(branch, strength=found.strength, unproven=unproven)
        few_trials = not found or found.n_trials < FEWEST_TRIALS
        if few_trials and not model.needs_audio and not branch.unproven:
            log.warning(
                "with under %d trials held out, the model may steer by drift, not attention",
                FEWEST_TRIALS,
            )
        self.model_ = replace(model, branch=branch)
        return self

    def predict(self, recording: Recording, window: float = 1.0) -> Labels:
        """The best talker or direction in each window on its own; -1 where there is no evidence."""
        engine, stream = open_stream(self._fitted(), recording, window)
        return answers(engine, engine.track(stream))

    def save(self, path: StrPath) -> None:
        self._fitted().save(path)

    def score(self, model: Model, recording: Recording, window: float) -> Scored:
        return self.score_windows(model, recording, [window])[0]

    def score_windows(
        self, model: Model, recording: Recording, windows: Sequence[float]
    ) -> list[Scored]:
        """For each length. Windows start afresh at each change of label, so that each lies wholly
        inside one."""
        opened = [open_stream(model, recording, window, adapt=self.adapts) for window in windows]
        (first, stream), others = opened[0], [engine for engine, _ in opened[1:]]
        tracked = [
            (label, first.track_with(others, stretch))
            for label, stretch in stretches(stream, self.labels(recording))
        ]
        return [
            _scored(first, [(label, tracks[k]) for label, tracks in tracked])
            for k in range(len(windows))
        ]

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise InputError("the decoder has no model yet: call fit first")
        return self.model_

    def _validate(
        self, trials: list[Recording], summaries: list[Summary], whole: Model
    ) -> Validation | None:
        scored, chances = [], []
        for others, held_out in validation_folds([t.stimulus for t in trials], summaries):
            try:
                model = self.build(trials[0].channels, others, VALIDATION_WINDOW)
            except InputError:  # the rest lack a class, or have no usable samples
                continue
            if model.branch.n_classes < whole.branch.n_classes:  # they lack the highest direction
                continue
            scored += [self.score(model, trials[i], VALIDATION_WINDOW) for i in held_out]
            chances += [1 / talkers_of(trials[i], whole) for i in held_out]
        return validation_of(scored, chances, errs_in_runs=not whole.needs_audio)


def validation_of(
    scored: Sequence[Scored], chances: Sequence[float], *, errs_in_runs: bool = False
) -> Validation | None:
    """`chances` is the accuracy of guessing in each of the held-out recordings. A decoder that
    `errs_in_runs` beats chance too easily by windows, so whole stretches must bear it out."""
    evidence = np.concatenate([np.empty(0), *(part.evidence for part in scored)])
    if not evidence.any():
        return None
    n, accuracy = len(evidence), float(np.concatenate([part.correct for part in scored]).mean())
    strength = float(evidence.mean() / np.sqrt(np.mean(evidence**2)))
    chance = float(np.average(chances, weights=[len(part.correct) for part in scored]))
    beats_chance = accuracy > chance + CLEAR_Z * sqrt(chance * (1 - chance) / n)
    strength = strength if strength * sqrt(n) > CLEAR_Z else 0.0
    rivals = np.concatenate([part.rivals for part in scored])
    runs = [run for part in scored for run in np.split(part.correct, np.cumsum(part.lengths))]
    leads = np.array([run.sum() - chance * len(run) for run in runs if len(run)]) / n
    if errs_in_runs and leads.min() <= 0:
        beats_chance &= accuracy > threshold_of_runs(chance, leads)
    return Validation(accuracy, n, len(leads), strength, beats_chance, rivals)


def _scored(engine: Engine, labelled: Iterable[tuple[int, Track]]) -> Scored:
    correct, evidence, rivals = [], [], [np.empty((0, 2))]
    for label, track in labelled:
        chosen = answers(engine, track)
        counted = (chosen != UNKNOWN) & (label != UNKNOWN)
        correct.append(chosen[counted] == label)
        evidence.append(track.evidence[counted])
        if engine.needs_audio:
            rivals.append(rivals_of(track.scores[counted], label))
    lengths = [len(part) for part in correct]
    return Scored(
        np.concatenate(correct), np.concatenate(evidence), np.concatenate(rivals), lengths
    )


def rivals_of(scores: Floats, attended: int) -> Floats:
    """(n, 2): the attended talker's score, and the best other one."""
    heard = _silence_as_0(scores)
    own = heard[:, attended].copy()
    heard[:, attended] = -np.inf
    return np.column_stack((own, heard.max(axis=1)))


def validation_folds(
    stimuli: Sequence[str | None], summaries: Sequence[Summary]
) -> Iterator[tuple[list[Summary], list[int]]]:
    """The summaries to fit on, and which trials are held out. Those of a stimulus stay together."""
    groups: dict[object, int] = {}
    keys = [stimulus or index for index, stimulus in enumerate(stimuli)]
    folds = [groups.setdefault(key, len(groups)) % VALIDATION_FOLDS for key in keys]
    for fold in set(folds) if len(groups) > 1 else ():
        others = [summary for summary, its in zip(summaries, folds, strict=True) if its != fold]
        yield others, [index for index, its in enumerate(folds) if its == fold]


def same_channels(recordings: Iterable[Recording]) -> list[Recording]:
    """The recordings, each with the first one's channels in the first one's order."""
    trials = list(recordings)
    if not trials or not all(isinstance(trial, Recording) for trial in trials):
        raise InputError("give one or more Recordings; edgeaad.load_recording reads one")
    return [trial.pick(trials[0].channels) for trial in trials]


def open_stream(
    model: Model, recording: Recording, window: float, *, adapt: bool = False
) -> tuple[Engine, Iterator[Counts]]:
    """A new engine, and the recording as it takes it, which is without the labels."""
    n_talkers = talkers_of(recording, model) if model.needs_audio else None
    instruments = recording.sources if model.instruments else None
    engine = Engine(
        model, recording.fs, n_talkers=n_talkers, instruments=instruments, hop=window, adapt=adapt
    )
    return engine, stream_of(
        recording.pick(model.channels), model.needs_audio, n_features=engine.n_features
    )


def talkers_of(recording: Recording, model: Model | None) -> int:
    if model and not model.needs_audio:
        return model.branch.n_classes
    if not recording.n_talkers:
        raise InputError("the recording has no envelopes or audio, and this decoder needs them")
    return recording.n_talkers


def answers(engine: Engine, track: Track) -> Labels:
    return choices(track.scores) if engine.needs_audio else track.direction


def choices(scores: Floats) -> Labels:
    """As in the engine, a silent talker's score counts as 0 and a tie goes to the first."""
    return np.where(np.isnan(scores).all(axis=1), UNKNOWN, _silence_as_0(scores).argmax(axis=1))


def _silence_as_0(scores: Floats) -> Floats:
    return np.where(np.isnan(scores), 0, scores)
