"""Samples in, decisions out."""

from edgeaad.engine.decision import Decision, Track
from edgeaad.engine.engine import Engine
from edgeaad.engine.tracker import Tracker

__all__ = ["Decision", "Engine", "Track", "Tracker"]
