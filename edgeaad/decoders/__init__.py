"""Decoders: recordings in, a model for the engine out."""

from typing import Any

from edgeaad.decoders.adaptive import AdaptiveReconstruction
from edgeaad.decoders.base import Decoder
from edgeaad.decoders.cca import Cca
from edgeaad.decoders.csp import Csp
from edgeaad.decoders.delay import estimate_delay
from edgeaad.decoders.music import Music, is_solo
from edgeaad.decoders.reconstruction import StimulusReconstruction
from edgeaad.decoders.riemannian import Rgc
from edgeaad.decoders.selection import BestChannels
from edgeaad.decoders.stanet import Stanet
from edgeaad.decoders.unsupervised import UnsupervisedReconstruction
from edgeaad.decoders.whitened import AdaptiveWhitened, Whitened
from edgeaad.files.recording import UNKNOWN, Recording

__all__ = [
    "DECODERS",
    "AdaptiveReconstruction",
    "AdaptiveWhitened",
    "BestChannels",
    "Cca",
    "Csp",
    "Decoder",
    "Music",
    "Rgc",
    "Stanet",
    "StimulusReconstruction",
    "UnsupervisedReconstruction",
    "Whitened",
    "default_decoder",
    "estimate_delay",
]

DECODERS: dict[str, type[Decoder[Any]]] = {
    "whitened": Whitened,
    "whitened-adaptive": AdaptiveWhitened,
    "sr": StimulusReconstruction,
    "sr-unsupervised": UnsupervisedReconstruction,
    "sr-adaptive": AdaptiveReconstruction,
    "cca": Cca,
    "csp": Csp,
    "rgc": Rgc,
    "stanet": Stanet,
    "music": Music,
}


def default_decoder(recording: Recording) -> str:
    """The best general choice for a recording's labels.

    Envelopes come first, because direction decoders also learn eye gaze and the trial itself.
    """
    if is_solo(recording):
        return "music"
    has_attended, has_direction = (
        labels is not None and labels.max() > UNKNOWN
        for labels in (recording.attended, recording.direction)
    )
    if has_attended and recording.n_talkers:
        return "whitened"
    return "csp" if has_direction else "whitened-adaptive"
