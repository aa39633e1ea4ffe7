"""Thin wrappers of the C objects: they own the memory and check the arrays, and C does the rest.

No pointer leaves this package.
"""
