"""A data set: a folder per listener, with a recording per trial."""

from pathlib import Path

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath


def find_recordings(path: StrPath) -> list[Path]:
    """`path` itself if it is a file, or else every recording below it, in order of name."""
    root = Path(path)
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise InputError(f"there is no file or folder {root}")
    # Hidden files are other programs' by-products, such as macOS's ._trial1.npz.
    found = [
        file
        for file in sorted(root.rglob("*.[nN][pP][zZ]"))
        if not any(part.startswith(".") for part in file.relative_to(root).parts)
    ]
    if not found:
        raise InputError(f"{root} holds no recordings (.npz files)")
    return found


def find_listeners(dataset: StrPath) -> dict[str, list[Path]]:
    """Each listener's recordings, by the folder's name. One listener's folder will do too."""
    root = Path(dataset)
    listeners: dict[str, list[Path]] = {}
    for file in find_recordings(root):
        inside = root in file.parent.parents
        name = file.relative_to(root).parts[0] if inside else file.parent.resolve().name
        listeners.setdefault(name, []).append(file)
    return listeners
