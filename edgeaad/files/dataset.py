"""A data set: a folder per listener, with a recording per trial."""

from collections.abc import Sequence
from pathlib import Path

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath
from edgeaad.files.readers import FORMATS, TEXT_SUFFIXES, find_format

AUDIO_SUFFIXES = ".wav", ".flac", ".ogg"
LABELS_SUFFIXES = (".labels.csv",)


def find_beside(recording: Path, suffixes: Sequence[str]) -> Path | None:
    """The file with the recording's name and one of these suffixes, in small or capital letters."""
    names = [recording.stem + case for suffix in suffixes for case in (suffix, suffix.upper())]
    return next(filter(Path.is_file, map(recording.with_name, names)), None)


def find_recordings(path: StrPath) -> list[Path]:
    """`path` itself if it is a file, or else every recording below it, in order of name.

    Files that differ only in suffix are one trial, which would otherwise be validated on itself.
    The format that comes first in `FORMATS` stands for it.
    """
    root = Path(path)
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise InputError(f"there is no file or folder {root}")
    suffixes = [suffix for format_ in FORMATS for suffix in format_.suffixes]
    # Hidden files are other programs' by-products, such as macOS's ._trial1.npz.
    candidates = [
        file
        for file in sorted(root.rglob("*"))
        if file.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in file.relative_to(root).parts)
    ]
    trials: dict[Path, Path] = {}
    for file in sorted(candidates, key=lambda file: suffixes.index(file.suffix.lower())):
        if _is_trial(file):
            trials.setdefault(file.with_suffix(""), file)
    if not trials:
        raise InputError(f"{root} holds no recordings ({', '.join(dict.fromkeys(suffixes))})")
    return sorted(trials.values())


def _is_trial(file: Path) -> bool:
    """Text may be anyone's notes. With labels beside it, it is a trial, even if unreadable."""
    if not file.is_file() or file.name.lower().endswith(LABELS_SUFFIXES):
        return False
    if file.suffix.lower() not in TEXT_SUFFIXES:
        return True
    return bool(find_format(file) or find_beside(file, LABELS_SUFFIXES))


def find_listeners(dataset: StrPath) -> dict[str, list[Path]]:
    """Each listener's recordings, by the folder's name. One listener's folder will do too."""
    root = Path(dataset)
    listeners: dict[str, list[Path]] = {}
    for file in find_recordings(root):
        inside = root in file.parent.parents
        name = file.relative_to(root).parts[0] if inside else file.parent.resolve().name
        listeners.setdefault(name, []).append(file)
    return listeners
