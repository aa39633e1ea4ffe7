"""Auditory attention decoding from live EEG, steering a hearing-aid DSP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgeaad.decoders import (
        AdaptiveReconstruction,
        AdaptiveWhitened,
        BestChannels,
        Cca,
        Csp,
        Music,
        Rgc,
        Stanet,
        StimulusReconstruction,
        UnsupervisedReconstruction,
        Whitened,
        estimate_delay,
    )
    from edgeaad.engine import Decision, Engine, Tracker
    from edgeaad.errors import InputError
    from edgeaad.evaluation.crossval import cross_validate, evaluate
    from edgeaad.evaluation.mesd import mesd
    from edgeaad.files.load import load_recording
    from edgeaad.files.model import Model, load_model
    from edgeaad.files.recording import Recording
    from edgeaad.separation.mixture import Mixture

__all__ = [
    "AdaptiveReconstruction",
    "AdaptiveWhitened",
    "BestChannels",
    "Cca",
    "Csp",
    "Decision",
    "Engine",
    "InputError",
    "Mixture",
    "Model",
    "Music",
    "Recording",
    "Rgc",
    "Stanet",
    "StimulusReconstruction",
    "Tracker",
    "UnsupervisedReconstruction",
    "Whitened",
    "cross_validate",
    "estimate_delay",
    "evaluate",
    "load_model",
    "load_recording",
    "mesd",
]

# Names load on first use, so that a command imports only what it needs.
_HOMES = {
    "decoders": (
        "AdaptiveReconstruction",
        "AdaptiveWhitened",
        "BestChannels",
        "Cca",
        "Csp",
        "Music",
        "Rgc",
        "Stanet",
        "StimulusReconstruction",
        "UnsupervisedReconstruction",
        "Whitened",
        "estimate_delay",
    ),
    "engine": ("Decision", "Engine", "Tracker"),
    "errors": ("InputError",),
    "evaluation.crossval": ("cross_validate", "evaluate"),
    "evaluation.mesd": ("mesd",),
    "files.model": ("Model", "load_model"),
    "files.load": ("load_recording",),
    "files.recording": ("Recording",),
    "separation.mixture": ("Mixture",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
