"""What has been learned about a listener, kept from one run to the next.

A state is a model file whose `origin` is not 0.
"""

import fcntl
import logging
import os
import zlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from edgeaad.errors import InputError
from edgeaad.files.atomic import StrPath, check_writable
from edgeaad.files.channels import find_channels
from edgeaad.files.disk import Worker, owner_only, sync_name
from edgeaad.files.model import Model, load_model

log = logging.getLogger(__name__)

FROM_NOTHING = 1  # the origin of a state that no model seeded


class StateFile:
    """Holds `path` against other runs until it is closed."""

    def __init__(self, path: StrPath) -> None:
        check_writable(path)
        self._name, self._path = path, Path(path).resolve()
        # One name for every draft, so that kills cannot leave more than one.
        self._draft = self._path.with_name(f".{self._path.name}.draft")
        self._lock_path = self._path.with_name(f".{self._path.name}.lock")
        self._lock = self._take_lock()
        self._newest: deque[Model] = deque(maxlen=1)
        self._failing = False
        self._writer = Worker(self._write_newest)

    def resume(self, seed: Model | None, channels: Sequence[str]) -> Model:
        """The model to go on from, for EEG with these channels. `seed` starts an absent state."""
        if seed is not None and not seed.as_seed().branch.kind.adapts:
            raise InputError("this kind of model learns nothing to keep: leave out --state")
        origin = FROM_NOTHING if seed is None else _origin(seed)
        if not self._path.exists():
            model = seed or Model.blank(channels)
            return replace(model, branch=replace(model.branch, origin=origin))
        state = self._load()
        if seed is not None and state.branch.origin != origin:
            raise InputError(
                f"the state {self._name} did not start from this model: leave out --model to go "
                "on with it, or name a new state"
            )
        self._check_channels(state, channels)
        return state

    def save(self, model: Model) -> None:
        """Returns at once. A model that is still waiting for the disk is dropped for this one."""
        self._newest.append(model)
        self._writer.wake()

    def close(self) -> None:
        if not self._writer.finish():
            log.warning("the disk does not answer, so %s may hold an earlier state", self._name)
            return  # with the lock held, since the write may yet happen
        _remove(self._draft)
        _remove(self._lock_path)
        self._lock.close()

    def _take_lock(self) -> BinaryIO:
        while True:
            try:
                lock = open(self._lock_path, "ab", opener=owner_only)  # noqa: SIM115
            except OSError as error:
                raise InputError(f"cannot write {self._name}: {error.strerror}") from error
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.close()
                raise InputError(
                    f"another run is using the state {self._name}: stop it, or name a new state"
                ) from None
            if os.fstat(lock.fileno()).st_nlink:  # or else its last holder has just removed it
                return lock
            lock.close()

    def _load(self) -> Model:
        try:
            state = load_model(self._path)
        except InputError as error:
            raise InputError(
                f"{self._name} is damaged or is not a state: move it away, or name a new state"
            ) from error
        if not state.branch.origin:
            raise InputError(
                f"{self._name} is a trained model, not a state: give it as --model, and name "
                "another file as --state"
            )
        return state

    def _check_channels(self, state: Model, channels: Sequence[str]) -> None:
        """A model may use some of the board's channels. A state without one has used them all."""
        try:
            find_channels(channels, state.channels)
            if state.branch.origin == FROM_NOTHING:
                find_channels(state.channels, channels)
        except InputError as error:
            raise InputError(
                f"the state {self._name} is of other channels ({','.join(state.channels)}): "
                "use those, or name a new state"
            ) from error

    def _write_newest(self) -> None:
        if not self._newest:
            return
        try:
            self._write(self._newest.pop().to_bytes())
        except OSError as error:
            _remove(self._draft)
            if not self._failing:
                log.warning(
                    "cannot save the state %s: %s; still trying", self._name, error.strerror
                )
            self._failing = True
        else:
            if self._failing:
                log.info("the state %s is being saved again", self._name)
            self._failing = False

    def _write(self, data: bytes) -> None:
        with open(self._draft, "wb", opener=owner_only) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        self._draft.replace(self._path)
        sync_name(self._path)


def _origin(seed: Model) -> int:
    return max(zlib.crc32(seed.to_bytes()), FROM_NOTHING + 1)


def _remove(path: Path) -> None:
    with suppress(OSError):  # a disk that has failed or turned read-only
        path.unlink()
