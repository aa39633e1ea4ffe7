"""`--state` and `--record`. Their modules are imported only by a run that uses them."""

import argparse
import logging
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from edgeaad.commands.options import (
    chosen_channels,
    engine_settings,
    make_engine,
    seconds,
    starting_model,
)
from edgeaad.engine import Decision
from edgeaad.errors import InputError
from edgeaad.files.model import Model

if TYPE_CHECKING:
    from edgeaad.files.recorder import Recorder
    from edgeaad.files.state import StateFile
    from edgeaad.live import Step

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 60.0


def add_keeping_options(parser: argparse.ArgumentParser, record: bool = True) -> None:
    add = parser.add_argument_group("keeping").add_argument
    add("--state", type=Path, metavar="FILE", help="adapt, keep what is learned here, and resume")
    add("--save-every", type=seconds, metavar="S", help="seconds between saves of it (default 60)")
    parser.set_defaults(record=None)
    if record:
        add(
            "--record", type=Path, metavar="FILE", help="record to a new .eaadrec file, or a folder"
        )


class Keeper:
    """The run's `engine`, resumed from the state and recorded, as far as the options ask for it.

    `n_talkers` is 0 where there is no audio. The files are closed with `stack`.
    """

    def __init__(
        self,
        args: argparse.Namespace,
        stack: ExitStack,
        channels: Sequence[str],
        fs: float,
        n_talkers: int,
    ) -> None:
        _check_paths(args)
        self._state: StateFile | None = None
        self._recorder: Recorder | None = None
        self._save_every: float = args.save_every or SAVE_EVERY_SECONDS
        self._saved_at = self._decided_at = 0.0
        model, self._settings = starting_model(args, channels), engine_settings(args)
        if args.state:
            model = self._resume(args, stack, model, channels)
        self.engine = make_engine(model, fs, n_talkers, self._settings)
        stack.callback(self._save)
        if args.record:
            self._start_recording(args.record, stack, model, n_talkers)

    def record(self, step: "Step") -> None:
        if self._recorder:
            self._recorder.add(*step.block, [decision.to_dict() for decision in step.decisions])

    def decided(self, decision: Decision) -> None:
        """Call once the decision has gone out, so that a snapshot never delays it."""
        self._decided_at = decision.t
        if decision.t - self._saved_at >= self._save_every:
            self._save()

    def _save(self) -> None:
        if self._state and self._decided_at:  # a start that fails leaves the state as it was
            self._saved_at = self._decided_at
            self._state.save(self.engine.model)

    def _resume(
        self, args: argparse.Namespace, stack: ExitStack, seed: Model, channels: Sequence[str]
    ) -> Model:
        from edgeaad.files.state import StateFile

        self._state = stack.enter_context(closing(StateFile(args.state)))
        self._settings["adapt"] = True
        return self._state.resume(seed if args.model else None, chosen_channels(args, channels))

    def _start_recording(self, path: Path, stack: ExitStack, model: Model, n_talkers: int) -> None:
        from edgeaad.files.readers.journal import Header
        from edgeaad.files.recorder import Recorder

        if path.is_dir():
            path = _next_recording(path)
            log.info("recording to %s", path)
        header = Header(self.engine.fs, n_talkers, model, self._settings)
        self._recorder = stack.enter_context(closing(Recorder(path, header)))


def _next_recording(folder: Path) -> Path:
    """Numbered as well as dated, because a Pi without a network boots at the same time again."""
    found = (re.match(r"run-(\d+)-", path.name) for path in folder.iterdir())
    number = 1 + max((int(match[1]) for match in found if match), default=0)
    return folder / f"run-{number:04}-{time.strftime('%Y%m%d-%H%M')}.eaadrec"


def _check_paths(args: argparse.Namespace) -> None:
    if not args.state:
        if args.save_every:
            raise InputError("--save-every is for a state: add --state FILE")
        return
    for option in ("model", "record"):
        if (other := getattr(args, option)) and other.resolve() == args.state.resolve():
            raise InputError(f"--state and --{option} are both {other}: give each its own file")
