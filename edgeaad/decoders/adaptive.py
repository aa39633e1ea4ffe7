"""The engine's own adaptation, run over recordings."""

from collections.abc import Iterator, Sequence

from edgeaad.decoders.reconstruction import LabelFree
from edgeaad.decoders.scoring import open_stream
from edgeaad.decoders.validation import VALIDATION_WINDOW
from edgeaad.engine import Engine
from edgeaad.engine.inputs import Counts
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording


class AdaptiveReconstruction(LabelFree[Recording]):
    """What the live engine would know after these recordings, in order, with no labels.

    It starts from nothing, or from the `prior`, which is any model that hears the audio.
    """

    adapts = True

    def summarise(self, recording: Recording) -> Recording:
        self._check_talkers(recording)
        return recording

    def start(self, channels: Sequence[str]) -> Model:
        return self._prior_on(channels) or Model(tuple(channels), self.branch_for(channels))

    def build(
        self, channels: Sequence[str], summaries: Sequence[Recording], window: float
    ) -> Model:
        known: Engine | Model = self.start(channels)
        for trial in summaries:
            known, stream = next_trial(known, trial, VALIDATION_WINDOW)
            known.track(stream)
        if not isinstance(known, Engine) or (model := known.model).weights is None:
            raise InputError("adapting from nothing takes over a minute of usable EEG and audio")
        return model


def next_trial(
    known: Engine | Model, trial: Recording, window: float
) -> tuple[Engine, Iterator[Counts]]:
    """An engine that goes on adapting from the last trial's, or from a model, and the stream.

    Trials that are alike share an engine, or those under a minute would teach nothing.
    """
    model = known.model if isinstance(known, Engine) else known
    engine, stream = open_stream(model, trial, window, adapt=True)
    if isinstance(known, Engine) and (known.fs, known.n_talkers) == (engine.fs, engine.n_talkers):
        engine = known
    engine.start_trial()
    return engine, stream
