"""Tells the user when a board's samples come in lumps."""

import logging

from edgeaad.native.aligner import Clock

log = logging.getLogger(__name__)

LUMP_SECONDS = 0.2


class LumpWarning:
    """Warns once."""

    def __init__(self) -> None:
        self._warned = False

    def watch(self, eeg: Clock) -> None:
        if eeg.burst >= LUMP_SECONDS and not self._warned:
            self._warned = True
            log.warning(
                "the EEG comes in lumps %.1f s apart, which delays every decision: with an FTDI "
                "dongle, set its latency timer to 1 ms (`edgeaad doctor` says how)",
                eeg.burst,
            )
