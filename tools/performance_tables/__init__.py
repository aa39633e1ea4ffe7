"""The tables that performance.py prints."""
