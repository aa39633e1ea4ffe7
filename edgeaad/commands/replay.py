"""`edgeaad replay`: the live engine on a recording. It never reads the labels."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from edgeaad.commands.display import DecisionDisplay
from edgeaad.commands.options import (
    add_engine_options,
    engine_settings,
    make_engine,
    open_dsp,
    starting_model,
)
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.dsp import require_answer
from edgeaad.engine import Engine, Tracker
from edgeaad.engine.inputs import Counts, stream_of
from edgeaad.errors import InputError
from edgeaad.files.atomic import check_writable
from edgeaad.files.channels import find_channels
from edgeaad.files.labels import write_labels
from edgeaad.files.readers.journal import Header, Journal, is_journal
from edgeaad.files.recording import UNKNOWN
from edgeaad.native.binding import Floats

SURE = 0.75  # a window believed less than this is left unlabelled
# Recorded settings that may not suit another model.
OF_THE_MODEL = {"adapt", "directions", "instruments"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, help="a file of EEG, in any supported format")
    add("--dsp", metavar="PORT", help="also send the gains to a DSP")
    add("--realtime", action="store_true", help="take as long as the recording did")
    add("--smooth", type=Path, metavar="FILE.csv", help="also write who was attended, in hindsight")
    add_engine_options(parser)
    add_reading_options(parser, audio=True)


def main(args: argparse.Namespace) -> None:
    engine, stream = _open(args)
    if args.smooth:
        _check_smoothing(args.smooth, engine)
    scores = []
    with ExitStack() as stack:
        dsp = stack.enter_context(open_dsp(args.dsp, engine)) if args.dsp else None
        if dsp:
            require_answer(dsp, args.dsp)
        display = stack.enter_context(DecisionDisplay(args.json, live=args.realtime))
        start = time.monotonic()
        for block in stream:
            for decision in engine.process_counts(*block):
                if args.realtime:
                    time.sleep(max(start + decision.t - time.monotonic(), 0))
                if dsp:
                    dsp.set_gains(decision.gains_db)
                display.show(decision, link=dsp.state if dsp else "none")
                if args.smooth:
                    scores.append(decision.scores or [None] * engine.n_talkers)
    if args.smooth:
        _write_smoothed(args.smooth, engine, np.array(scores, float), args.dwell)


def _check_smoothing(path: Path, engine: Engine) -> None:
    check_writable(path)
    if path.exists():
        raise InputError(f"{path} exists; choose another name")
    if not engine.needs_audio:
        raise InputError("--smooth needs a model that hears the audio: a direction's bias lasts")


def _write_smoothed(path: Path, engine: Engine, scores: Floats, dwell: float | None) -> None:
    tracker = Tracker(engine.n_talkers, engine.hop, dwell=dwell)
    track = tracker.smooth(scores.reshape(-1, engine.n_talkers))
    if not np.any(track.talker != UNKNOWN):
        raise InputError("the EEG does not measurably follow the talkers, so there are no labels")
    sure = track.p.max(axis=1) >= SURE
    write_labels(path, np.where(sure, track.talker, UNKNOWN), engine.hop)


def _open(args: argparse.Namespace) -> tuple[Engine, Iterator[Counts]]:
    """A live recording gives the very integers that its run saw, unless an option changes them."""
    journal = _open_journal(args.recording)
    if journal and not (args.audio or args.electrodes or args.fs):
        channels, n_talkers = journal.header.model.channels, journal.header.n_talkers
        engine = _engine(args, journal.header, channels, journal.header.fs, n_talkers)
        if engine.needs_audio and engine.n_features != journal.header.model.n_features:
            raise InputError("the run recorded other features than this model's: add its --audio")
        stream = journal.counts(find_channels(channels, engine.channels))
    else:
        recording = load(args.recording, args, labels=False)
        header, n_talkers = journal.header if journal else None, recording.n_talkers
        engine = _engine(
            args, header, recording.channels, recording.fs, n_talkers, recording.sources
        )
        stream = stream_of(
            recording.pick(engine.channels), engine.needs_audio, n_features=engine.n_features
        )
    if engine.needs_audio and not n_talkers:
        raise InputError(
            f"{args.recording} has no envelopes or audio: give --audio, or a direction model"
        )
    return engine, stream


def _open_journal(path: Path) -> Journal | None:
    try:
        return Journal(path) if is_journal(path) else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _engine(
    args: argparse.Namespace,
    run: Header | None,
    channels: Sequence[str],
    fs: float,
    n_talkers: int,
    sources: Sequence[str] | None = None,
) -> Engine:
    """With the model and settings of the recorded `run`, if any, wherever the options give none."""
    model, settings = starting_model(args, channels), dict(run.settings) if run else {}
    if args.model:
        settings = {name: settings[name] for name in settings.keys() - OF_THE_MODEL}
    elif run and model.channels == run.model.channels:
        model = run.model
    elif run and run.model.weights is not None:
        raise InputError("the recorded model needs the recorded channels: give a --model for these")
    if sources and model.instruments:
        settings["instruments"] = sources
    try:
        return make_engine(model, fs, n_talkers, settings | engine_settings(args))
    except TypeError as error:
        raise InputError(f"{args.recording} has settings for a newer edgeaad ({error})") from error
