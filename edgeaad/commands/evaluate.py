"""`edgeaad evaluate`: decoders side by side, on trials or listeners that they have not seen."""

import argparse
import json
import signal
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from edgeaad.commands import evaluate_music
from edgeaad.commands.options import numbers
from edgeaad.commands.progress import progress_bar
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.commands.training import add_decoder_options, check_labels, make_decoders
from edgeaad.decoders import DECODERS, Decoder
from edgeaad.errors import InputError
from edgeaad.evaluation.controls import CONTROLS
from edgeaad.evaluation.crossval import SPLITS, evaluate
from edgeaad.evaluation.report import check_report_path, write_report
from edgeaad.evaluation.switching import SWITCH_EVERY_S
from edgeaad.evaluation.tables import as_text
from edgeaad.files.dataset import find_listeners
from edgeaad.files.recording import Recording


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        given = list(dict.fromkeys(name.strip() for name in text.split(",")))
        for name in given:
            if name not in choices:
                listed = ", ".join(choices)
                raise argparse.ArgumentTypeError(f"invalid choice: {name!r} (choose from {listed})")
        return given

    return names


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="a folder per listener, with a recording per trial")
    add(
        "--decoder",
        type=some_of(DECODERS),
        action="extend",
        metavar="NAME,…",
        help=f"any of {', '.join(DECODERS)} (default: the best for the recordings' labels)",
    )
    add("--windows", type=numbers, default=[1, 5, 10], metavar="S,S,…", help="default: 1,5,10")
    add("--split", choices=SPLITS, default="trial", help="what to leave out (default: trial)")
    add(
        "--control",
        type=some_of(CONTROLS),
        action="extend",
        metavar="NAME,…",
        help=f"also run any of {', '.join(CONTROLS)} (the last is inflated)",
    )
    add("--side-information", action="store_true", help="take the prior from the other listeners")
    add("--allow-recurring-audio", action="store_true", help="train on held-out audio; it may leak")
    add(
        "--switches",
        type=float,
        nargs="?",
        const=SWITCH_EVERY_S,
        metavar="S",
        help=f"compare trackers when attention switches every S seconds ({SWITCH_EVERY_S:g})",
    )
    add("--report", type=Path, metavar="FILE.html", help="write a page of plots and tables")
    add("--jobs", type=int, default=1, metavar="N", help="listeners at once (default: 1)")
    add("--audio-delay", type=float, default=0.0, metavar="S", help="as for train, but not auto")
    add_decoder_options(parser)
    add_reading_options(parser)


def main(args: argparse.Namespace) -> None:
    if args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}")
    if args.report:
        check_report_path(args.report)
        args.switches = SWITCH_EVERY_S if args.switches is None else args.switches
    paths = find_listeners(args.dataset)
    first = _load(next(iter(paths.values()))[0], args, ())
    decoders = make_decoders(args.decoder, args, first, args.audio_delay)
    listeners = {
        name: [partial(_load, path, args, list(decoders.values())) for path in own]
        for name, own in paths.items()
    }
    if "music" in decoders:
        evaluate_music.main(args, decoders, listeners)
        return
    with progress_bar() as progress, _workers(min(args.jobs, len(listeners))) as executor:
        evaluation = evaluate(
            decoders,
            listeners,
            args.windows,
            split=args.split,
            controls=args.control or (),
            side_information=args.side_information,
            allow_recurring_audio=args.allow_recurring_audio,
            electrode_weights=bool(args.report),
            switch_every=args.switches,
            executor=executor,
            progress=progress,
        )
    if args.json:
        whole = asdict(evaluation)
        name, leading = next(iter(whole["decoders"].items()))
        print(json.dumps({"decoder": name, **leading, **whole}))
    else:
        print(as_text(evaluation))
    if args.report:
        write_report(evaluation, args.report, args.dataset.resolve().name)


def _load(path: Path, args: argparse.Namespace, decoders: Sequence[Decoder[Any]]) -> Recording:
    recording = load(path, args, channels=args.channels)
    for decoder in decoders:
        check_labels([path], [recording], decoder)
    return recording


@contextmanager
def _workers(n: int) -> Iterator[Executor | None]:
    if n == 1:
        yield None
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Ctrl-C reaches the workers too, and is to end them without a traceback each.
    quiet = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    try:
        with ProcessPoolExecutor(n, get_context("spawn"), quiet) as executor:
            yield executor
    except BrokenExecutor as error:
        raise InputError("a worker was killed, perhaps for lack of memory; lower --jobs") from error
