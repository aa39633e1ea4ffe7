"""Signals that end a command by unwinding it, so that its devices are left safe."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType


class _Terminated(BaseException):
    pass


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP end the block quietly, and SIGINT with KeyboardInterrupt as ever.

    Only the first counts, so that a second cannot cut the cleaning up short.
    """
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signals.append(signal.SIGHUP)
    ending = False

    def end(number: int, frame: FrameType | None) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt if number == signal.SIGINT else _Terminated

    previous = {number: signal.signal(number, end) for number in signals}
    try:
        with suppress(_Terminated):
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
