"""The engine's own adaptation, run over recordings."""

from collections.abc import Sequence

from edgeaad.decoders.base import VALIDATION_WINDOW, open_stream
from edgeaad.decoders.reconstruction import LabelFree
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
        return self._prior_on(channels) or Model(tuple(channels), self._branch(channels))

    def build(
        self, channels: Sequence[str], summaries: Sequence[Recording], window: float
    ) -> Model:
        # Trials that are alike share an engine, or those under a minute would teach nothing.
        model, engine = self.start(channels), None
        for trial in summaries:
            fresh, stream = open_stream(
                engine.model if engine else model, trial, VALIDATION_WINDOW, adapt=True
            )
            if not engine or (engine.fs, engine.n_talkers) != (fresh.fs, fresh.n_talkers):
                engine = fresh
            engine.start_trial()
            engine.track(stream)
        if not engine or engine.model.weights is None:
            raise InputError("adapting from nothing takes over a minute of usable EEG and audio")
        return engine.model
