"""Decoders: recordings in, a model for the engine out."""

from typing import Any

from edgeaad.decoders.base import Decoder
from edgeaad.decoders.csp import Csp
from edgeaad.decoders.reconstruction import StimulusReconstruction
from edgeaad.files.recording import Recording

__all__ = ["DECODERS", "Csp", "Decoder", "StimulusReconstruction", "default_decoder"]

DECODERS: dict[str, type[Decoder[Any]]] = {"sr": StimulusReconstruction, "csp": Csp}


def default_decoder(recording: Recording) -> str:
    """The best general choice for a recording's labels.

    Envelopes come first, because direction decoders also learn eye gaze and the trial itself.
    """
    has_talkers = recording.n_talkers and recording.attended is not None
    return "csp" if recording.direction is not None and not has_talkers else "sr"
