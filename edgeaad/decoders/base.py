"""What all decoders share: fitting in two steps, prediction and saving."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Generic, Self, TypeVar

from edgeaad.decoders.features import Labels
from edgeaad.decoders.scoring import Scored, answers, open_stream, score_windows, talkers_of
from edgeaad.decoders.validation import (
    VALIDATION_WINDOW,
    Validation,
    cut_at_changes,
    validation_folds,
    validation_of,
)
from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.steering import check_window
from edgeaad.significance import FEWEST_TRIALS

log = logging.getLogger(__name__)

Summary = TypeVar("Summary")
Loader = Callable[[], Recording]
NO_RECORDINGS = "give one or more Recordings; edgeaad.load_recording reads one"


class Decoder(ABC, Generic[Summary]):
    """Each recording is summarised once, so that cross-validation repeats only the cheap step."""

    model_: Model
    validation_: Validation | None
    needs_audio = True  # it chooses among the talkers that it hears, not among learned classes
    depends_on_window = False
    adapts = False  # it goes on learning, without labels, while it is scored
    steer_unproven = False  # set it to let a direction model steer whatever validation shows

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
        evidence, so that it starts steering sooner. A direction model steers only if it passes,
        for which a lone recording's stretches of one label serve as trials.
        """
        check_window(window)
        trials = same_channels(recordings)
        summaries = [self.summarise(trial) for trial in trials]
        model = self.build(trials[0].channels, summaries, window)
        found = self._validate(trials, summaries, model)
        if not (found or model.needs_audio):
            parts = [part for t in trials for part in cut_at_changes(t, self.labels(t))]
            summaries.clear()
            found = self._validate(parts, list(map(self.summarise, parts)), model)
        return self._keep(model, found)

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
        return score_windows(model, recording, self.labels(recording), windows, adapt=self.adapts)

    def _keep(self, model: Model, found: Validation | None) -> Self:
        unproven = not (model.needs_audio or self.steer_unproven or (found and found.beats_chance))
        few_trials = not found or found.n_trials < FEWEST_TRIALS
        if unproven and not found:
            log.warning("no trial could be held out, so the model will not steer")
        elif few_trials and not (model.needs_audio or unproven):
            log.warning(
                "with under %d trials held out, the model may steer by drift, not attention",
                FEWEST_TRIALS,
            )
        branch = replace(model.branch, strength=found.strength if found else 0.0, unproven=unproven)
        self.model_, self.validation_ = replace(model, branch=branch), found
        return self

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise InputError("the decoder has no model yet: call fit first")
        return self.model_

    def _validate(
        self, trials: list[Recording], summaries: list[Summary], whole: Model
    ) -> Validation | None:
        scored, chances, stimuli = [], [], [trial.stimulus for trial in trials]
        n_directions = 0 if whole.needs_audio else whole.branch.n_classes
        for others, held_out in validation_folds(stimuli, summaries, n_directions):
            try:
                model = self.build(trials[0].channels, others, VALIDATION_WINDOW)
            except InputError:  # the rest lack a class, or have no usable samples
                continue
            if model.branch.n_classes < n_directions:  # they lack the highest
                continue
            scored += [self.score(model, trials[i], VALIDATION_WINDOW) for i in held_out]
            chances += [1 / talkers_of(trials[i], whole) for i in held_out]
        return validation_of(scored, chances, n_directions)


def same_channels(recordings: Iterable[Recording] | Recording) -> list[Recording]:
    """The recordings, each with the first one's channels in the first one's order."""
    trials = [recordings] if isinstance(recordings, Recording) else list(recordings)
    if not trials or not all(isinstance(trial, Recording) for trial in trials):
        raise InputError(NO_RECORDINGS)
    return [trial.pick(trials[0].channels) for trial in trials]
