"""Models on disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, replacing
from edgeaad.native.binding import Int64
from edgeaad.native.learner import Learner
from edgeaad.native.model import Branch, Kind, NativeModel

MAX_MODEL_BYTES = 64 * 2**20  # several times the largest possible model


class Model(NativeModel):
    """A decoder with its own preprocessing and channel names."""

    @property
    def needs_audio(self) -> bool:
        return self.branch.kind.hears

    def with_delay(self, delay: float) -> Self:
        """The same model for a rig whose EEG arrives `delay` seconds later than its audio."""
        companions = tuple(part.with_delay(delay) for part in self.companions)
        return replace(self, branch=self.branch.with_delay(delay), companions=companions)

    def find_instruments(self, names: Sequence[str] | None, n_inputs: int | None) -> list[int]:
        """The model's number for each name, without regard to case."""
        known = self.instruments
        if not known:
            raise InputError("only a music model knows instruments: train with --decoder music")
        choice = f"the model knows {', '.join(map(repr, known))}"
        if not names or isinstance(names, str) or n_inputs not in (None, len(names)):
            raise InputError(
                "name the instrument in each channel of the audio, with --instruments or the "
                f"recording's `sources`; {choice}"
            )
        numbers = {name.casefold(): number for number, name in enumerate(known)}
        if missing := [name for name in names if name.casefold() not in numbers]:
            raise InputError(f"there was no solo of {missing[0]!r} to learn from; {choice}")
        return [numbers[name.casefold()] for name in names]

    def as_seed(self) -> Self:
        """What adaptation starts from: this model, with a self-taught branch if it has a whitened
        one; or the reconstruction in a CCA's statistics."""
        if len(self.companions) == 1:
            self_taught = self.blank(self.channels).companions[-1]
            return replace(self, companions=(*self.companions, self_taught))
        if self.branch.kind != Kind.CCA or self.statistics is None:
            return self
        branch = replace(self.branch, kind=Kind.RECONSTRUCTION)
        return self.from_statistics(self.channels, branch, self.statistics)

    @classmethod
    def from_statistics(cls, channels: Sequence[str], branch: Branch, statistics: Int64) -> Self:
        """The reconstruction that the engine's own solver finds."""
        learner = Learner(len(channels), branch.n_lags, reference=branch.reference)
        learner.restore(statistics)
        return cls(tuple(channels), branch, learner.solve(), statistics=statistics)

    def save(self, path: StrPath) -> None:
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    def __repr__(self) -> str:
        kinds = ", ".join(part.branch.kind.name.lower() for part in self.parts)
        return f"<Model: {kinds} from {' '.join(self.channels)}>"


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
