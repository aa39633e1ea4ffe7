"""Recordings, data sets and audio on disk."""
