"""Where gains go: links to hearing-aid DSPs."""

from edgeaad.dsp.base import Dsp, require_answer
from edgeaad.dsp.openmha import OpenMha, is_openmha
from edgeaad.dsp.serial_dsp import SerialDsp

__all__ = ["Dsp", "OpenMha", "SerialDsp", "is_openmha", "require_answer"]
