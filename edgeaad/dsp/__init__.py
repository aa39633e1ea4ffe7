"""Where gains go: links to hearing-aid DSPs."""

from edgeaad.dsp.serial_dsp import SerialDsp

__all__ = ["SerialDsp"]
