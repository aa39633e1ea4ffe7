"""The formats that EEG is read from. Each is a module here with `read(path, hints) -> Recording`.

Only the reader of the file at hand is imported.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from edgeaad.files.readers.hints import Hints
from edgeaad.files.recording import Recording

HEAD_BYTES = 2**16


class Format(NamedTuple):
    name: str
    module: str
    suffixes: tuple[str, ...]  # of the files that a folder is searched for
    signature: bytes  # a regular expression, searched for in the first HEAD_BYTES

    def read(self, path: Path, hints: Hints) -> Recording:
        recording: Recording = import_module(f"{__name__}.{self.module}").read(path, hints)
        return recording


TEXT_SUFFIXES = ".txt", ".csv", ".tsv"
_LINE = rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])"

# The first signature that is found decides, whatever the file is called.
FORMATS = (
    Format("edgeaad recording", "npz", (".npz",), rb"\APK(?s:.*)\.npy"),
    Format("edgeaad live recording", "journal", (".eaadrec",), rb"\A\x89EAADREC"),
    Format("EDF", "edf", (".edf",), rb"\A0 {7}"),
    Format("BDF", "edf", (".bdf",), rb"\A\xffBIOSEMI"),
    Format("XDF", "xdf", (".xdf",), rb"\AXDF:"),
    Format("OpenBCI GUI text", "openbci_gui", TEXT_SUFFIXES, rb"(?i)% ?OpenBCI Raw|EXG Channel 0"),
    Format("OpenBCI SD card", "openbci_sd", TEXT_SUFFIXES,
           _LINE + rb'(?i:"?%ST(?:ART|OP) AT|[" ]*[0-9A-F]{2}(?:[",;\t ]+[0-9A-F]{6}\b){8})'),
    Format("BrainFlow CSV", "brainflow_csv", TEXT_SUFFIXES,
           _LINE + rb'(?:[" ]*+[-+]?\d[\d.Ee+\xc2\xa0-]*+[" ]*+[,;\t]){6}'),
)  # fmt: skip


def find_format(path: Path) -> Format | None:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return next((format_ for format_ in FORMATS if re.search(format_.signature, head)), None)
