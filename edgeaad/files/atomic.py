"""Writing a file so that a failure leaves the old one whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from edgeaad.errors import InputError

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath) -> None:
    """Refuse a place where no file can be put, before any long work is done for it."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {target}: it is a folder or a device; name a file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: create the folder {target.parent} first")


def check_new(path: Path, force: bool) -> None:
    check_writable(path)
    if path.exists() and not force:
        raise InputError(f"{path} exists; choose another name, or add --force to replace it")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete.

    Only its owner can read it, because EEG, and what is learned from it, is health data.
    """
    check_writable(path)
    target = Path(path).resolve()
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
