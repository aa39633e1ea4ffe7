"""What a user can say about a file that the file does not say itself."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from edgeaad.errors import InputError

log = logging.getLogger(__name__)

CLOCK_TOLERANCE = 0.03  # a Cyton's oscillator is good to 2.5 %
MICROVOLTS_PER_UNIT = {
    **dict.fromkeys(("v", "volt"), 1e6),
    **dict.fromkeys(("mv", "millivolt"), 1e3),
    **dict.fromkeys(("uv", "μv", "microvolt"), 1.0),
    **dict.fromkeys(("nv", "nanovolt"), 1e-3),
}


def microvolts_per(unit: str) -> float | None:
    """None if `unit` is not one of voltage."""
    return MICROVOLTS_PER_UNIT.get(unit.strip().casefold().removesuffix("s"))


@dataclass(frozen=True)
class Hints:
    """`load_recording` explains the fields. A reader ignores those that it has no use for."""

    fs: float | None = None
    measure_fs: bool = False
    board: str | None = None
    gain: int | None = None
    unit: str | None = None
    stream: str | None = None
    channels: Sequence[str] | None = None
    with_audio: bool = False

    def __post_init__(self) -> None:
        if self.fs is not None and not 0 < self.fs < float("inf"):
            raise InputError("--fs must be a positive number, the rate in Hz")
        if self.gain not in (None, 1, 2, 4, 6, 8, 12, 24):
            raise InputError("--gain must be one of a Cyton's: 1, 2, 4, 6, 8, 12 or 24")
        if self.unit is not None and not microvolts_per(self.unit):
            raise InputError("--unit must be V, mV, uV or nV")

    def rate(self, stated: float) -> float:
        """The rate of a file that states one, which `fs` may correct but not contradict."""
        if self.fs and abs(self.fs - stated) > CLOCK_TOLERANCE * stated:
            raise InputError(
                f"it holds its own rate, {stated:g} Hz, and nothing is resampled: leave out --fs"
            )
        return self.fs or stated

    def scales(self, units: Sequence[str], source: object) -> list[float]:
        """µV per stored value of channels with these units, some of which may be blank."""
        stated = [microvolts_per(unit) for unit in units]
        if not all(stated) and not self.unit:
            log.warning("%s states no unit, and is read as µV: give --unit if it is not", source)
        return [scale or microvolts_per(self.unit or "") or 1.0 for scale in stated]
