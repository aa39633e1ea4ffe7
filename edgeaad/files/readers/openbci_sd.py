"""A Cyton's SD card: lines of hexadecimal counts, with neither the rate nor the gain."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files import text
from edgeaad.files.boards import DEFAULT_GAIN, MICROVOLTS_PER_COUNT, PIN_NAMES
from edgeaad.files.readers.hints import Hints
from edgeaad.files.readers.timeline import Rows, counted_steps, counter_step, follow_times, spread
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats

PLAIN = str.maketrans("abcdefoprst;\t", "ABCDEFOPRST,,", '" ')
SHAPE = str.maketrans("123456789ABCDEF", "0" * 15)
SAMPLE = re.compile(r"([0-9A-F]{2}(?:(?:,[0-9A-F]{6}){8}){1,2})(?:,[0-9A-F]{4}){0,3},*")
NOTE = re.compile(r"([0-9A-F]{1,8})(?:,[0-9A-F]{1,8})?,*")  # a value under a % line
DAMAGED_SAMPLE = re.compile(r"[0-9A-F]{1,2}(?:,[^,]+){8}")


class Card:
    """The samples of a file, and its pauses: their length in seconds, by the row that follows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.pauses: dict[int, float] = {}
        self._n_rows = self._row_chars = 0
        self._heading = ""
        self._stopped_ms: int | None = None

    def counts(self) -> Iterator[Floats]:
        """Blocks of rows: the counter, then each channel."""
        for first, block in text.blocks(self._path):
            plain = block.translate(PLAIN)
            samples = self._at_once(plain) or self._by_line(plain, block, first)
            if samples:
                yield _decode(samples)

    def _at_once(self, plain: str) -> list[str] | None:
        """None unless every line is a sample. Lines have few shapes, and each is checked once."""
        plain = plain.removesuffix("\n")
        if not all(map(self._is_sample, dict.fromkeys(plain.translate(SHAPE).split("\n")))):
            return None
        samples = [content[: self._row_chars] for content in plain.split("\n")]
        self._n_rows, self._heading = self._n_rows + len(samples), ""
        return samples

    def _by_line(self, plain: str, block: str, first: int) -> list[str]:
        lines, samples = plain.split("\n"), []
        for line, content in enumerate(lines, first):
            if self._is_sample(content):
                samples.append(content[: self._row_chars])
                self._n_rows, self._heading = self._n_rows + 1, ""
            elif content.strip(",") and not self._take_note(content):
                as_written = block.split("\n")[line - first]
                self._refuse(as_written, line, is_last=line == first + len(lines) - 1)
        return samples

    def _is_sample(self, content: str) -> bool:
        """The first sample sets the number of channels."""
        if not (found := SAMPLE.fullmatch(content)):
            return False
        self._row_chars = self._row_chars or found.end(1)
        return found.end(1) == self._row_chars

    def _take_note(self, content: str) -> bool:
        """False if the line is neither a title, nor a % line, nor a value under one."""
        if content.startswith("%"):
            self._heading = content
        elif self._heading and (found := NOTE.fullmatch(content)):
            if self._heading.startswith("%STOP"):
                self._stopped_ms = int(found[1], 16)
            elif self._heading.startswith("%START") and self._stopped_ms and self._n_rows:
                self.pauses[self._n_rows] = (int(found[1], 16) - self._stopped_ms) / 1000
        else:
            return not self._n_rows and not DAMAGED_SAMPLE.match(content)
        return True

    def _refuse(self, content: str, line: int, is_last: bool) -> None:
        if not is_last:
            raise InputError(
                f"line {line}, {text.quoted(content)}, is not a counter and six hexadecimal digits "
                "for each channel: use the card's own file, because spreadsheets change the digits"
            )
        text.warn_of_cut_line(self._path, line)


def _decode(samples: list[str]) -> Floats:
    octets = np.frombuffer(bytes.fromhex(" ".join(samples).replace(",", " ")), np.uint8)
    octets = octets.reshape(len(samples), -1)
    high, middle, low = octets[:, 1::3].view(np.int8), octets[:, 2::3], octets[:, 3::3]
    return np.column_stack(
        (octets[:, 0], high * np.float64(2**16) + middle * np.float64(2**8) + low)
    )


def read(path: Path, hints: Hints) -> Recording:
    if hints.fs is None:
        raise InputError(
            "an SD card's file does not hold its rate: add --fs, which is 250 with or without a "
            "Daisy unless the board was set to another"
        )
    card = Card(path)
    rows = Rows(card.counts(), timed=False)
    steps = counted_steps(rows.numbers, counter_step(rows.numbers))
    for row, seconds in card.pauses.items():
        if row <= len(steps):
            steps[row - 1] = 1 + max(round(seconds * hints.fs), 0)
    fs = follow_times(path, steps, None, 0, hints.fs, hints)
    eeg = spread(rows.eeg, steps)
    eeg *= MICROVOLTS_PER_COUNT * DEFAULT_GAIN / (hints.gain or DEFAULT_GAIN)
    return Recording(eeg, fs, PIN_NAMES[: eeg.shape[1]])
