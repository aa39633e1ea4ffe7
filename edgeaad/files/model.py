"""Models on disk."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, replacing
from edgeaad.native.model import Kind, NativeModel

MAX_MODEL_BYTES = 64 * 2**20  # the largest possible model has 5 MiB


class Model(NativeModel):
    """A decoder with its own preprocessing and channel names."""

    @property
    def needs_audio(self) -> bool:
        return self.branch.kind == Kind.RECONSTRUCTION

    def with_delay(self, delay: float) -> Self:
        """The same model for a rig whose EEG arrives `delay` seconds later than its audio."""
        front_end = replace(self.branch.front_end, delay=delay)
        return replace(self, branch=replace(self.branch, front_end=front_end))

    def save(self, path: StrPath) -> None:
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    def __repr__(self) -> str:
        return f"<Model: {self.branch.kind.name.lower()} from {' '.join(self.channels)}>"


def load_model(path: StrPath) -> Model:
    if not Path(path).is_file():
        raise InputError(f"there is no model {path}; `edgeaad train` makes one")
    with Path(path).open("rb") as file:
        data = file.read(MAX_MODEL_BYTES)
    try:
        return Model.from_bytes(data)
    except InputError as error:
        raise InputError(f"{path}: {error}; use a file that `edgeaad train` wrote") from error


def is_model(path: StrPath) -> bool:
    try:
        load_model(path)
    except InputError:
        return False
    return True
