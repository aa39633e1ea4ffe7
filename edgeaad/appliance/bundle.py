"""The offline bundle: a zip of one folder, which holds all that a Pi needs and `install.sh`.

SHA256SUMS lists the other files, so that the Pi can check them with `sha256sum`.
"""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from edgeaad.errors import InputError
from edgeaad.files.atomic import replacing

DEFAULT_PATH = Path("dist/edgeaad-pi.zip")
BUILD_COMMAND = "python tools/pi_bundle.py"
FOLDER = "edgeaad"
LISTING = "SHA256SUMS"
FORMAT = b"1\n"
MAX_BYTES = 512 * 2**20

# Names that FAT can hold, and that stay inside the folder.
_ENTRY = re.compile(r"^[0-9a-f]{64}  ((?:\w+/)?\w[\w.+-]*)$", re.MULTILINE | re.ASCII)


def listed_names(listing: bytes) -> list[str]:
    return _ENTRY.findall(listing.decode("latin-1"))


def write_bundle(path: Path, files: Mapping[str, bytes]) -> None:
    files = {**files, "FORMAT": FORMAT}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in {**files, LISTING: _listing(files)}.items():
            archive.writestr(f"{FOLDER}/{name}", data)
    path.chmod(0o644)  # it holds nobody's data


def read_bundle(path: Path) -> dict[str, bytes]:
    """The checked files by their names in the folder, with the listing last."""
    if not path.is_file():
        raise InputError(
            f"there is no bundle {path}: build one with `{BUILD_COMMAND}` in edgeaad's folder, "
            "and give it as --bundle"
        )
    try:
        return _unpack(path)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError) as error:
        raise InputError(
            f"{path} is damaged, or is not a bundle for this version of edgeaad ({error}): "
            f"build one with `{BUILD_COMMAND}`"
        ) from error


def _unpack(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_BYTES >> 20} MiB")
        listing = archive.read(f"{FOLDER}/{LISTING}")
        files = {name: archive.read(f"{FOLDER}/{name}") for name in listed_names(listing)}
    if files.get("FORMAT") != FORMAT:
        raise ValueError("it has another format")
    if _listing(files) != listing:
        raise ValueError(f"its files do not match {LISTING}")
    return files | {LISTING: listing}


def _listing(files: Mapping[str, bytes]) -> bytes:
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return "".join(lines).encode()
