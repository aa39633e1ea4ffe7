"""A live, read-only web page about a run."""

from edgeaad.monitor.server import Server

__all__ = ["Server"]
