"""edgeaad's own recording, as `Recording.save` or `numpy.savez` writes it."""

import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.errors import InputError
from edgeaad.files.readers.hints import Hints
from edgeaad.files.recording import FORMAT_VERSION, MAX_BYTES, Recording

# All that numpy and zipfile raise on a file that is not what it should be.
DAMAGE = ValueError, EOFError, OSError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error


def read(path: Path, hints: Hints) -> Recording:
    try:
        return Recording(**_read_arrays(path))
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"it is damaged or is not a recording, which is an .npz file of plain arrays ({error})"
        ) from error


def _read_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        members = archive.zip.infolist() if archive.zip else []
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise InputError(f"it unpacks to over {MAX_BYTES >> 30} GiB; split it")
        if not np.array_equal(archive.get("format_version", FORMAT_VERSION), FORMAT_VERSION):
            raise InputError("its format needs a newer edgeaad")
        if missing := [name for name in ("eeg", "fs", "channels") if name not in archive]:
            raise InputError(f"a recording needs the arrays {', '.join(missing)}")
        return {key.name: archive[key.name] for key in fields(Recording) if key.name in archive}
