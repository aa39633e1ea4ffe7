"""What the commands ask of a link, whatever is at its far end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

from edgeaad.errors import InputError

ANSWER_SECONDS = 5.0
NO_ANSWER_REMEDY = (
    "check that it is the DSP's port and not the board's, that the DSP is on, and that its "
    "firmware speaks the link protocol"
)


class Dsp(ABC):
    """Any thread may call any method. Leaving a `with` block closes it."""

    @abstractmethod
    def set_gains(self, gains_db: Iterable[float]) -> None: ...

    @property
    @abstractmethod
    def state(self) -> str: ...

    @property
    @abstractmethod
    def round_trip(self) -> float | None: ...

    @abstractmethod
    def wait_connected(self, timeout: float) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def require_answer(dsp: Dsp, address: str) -> None:
    if not dsp.wait_connected(ANSWER_SECONDS):
        raise InputError(f"no DSP answers on {address}: {NO_ANSWER_REMEDY}")
