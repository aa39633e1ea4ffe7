"""`edgeaad evaluate`: each listener's accuracy, leaving one trial out."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from edgeaad.commands.mesd import numbers
from edgeaad.commands.reading import add_reading_options
from edgeaad.commands.training import add_decoder_options, check_labels, load_trials, make_decoders
from edgeaad.decoders import DECODERS
from edgeaad.errors import InputError
from edgeaad.evaluation.crossval import Curve, cross_validate
from edgeaad.evaluation.mesd import mesd
from edgeaad.files.dataset import find_listeners
from edgeaad.files.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="a folder per listener, with a recording per trial")
    add("--decoder", choices=DECODERS, help="default: the best for the recordings' labels")
    add("--windows", type=numbers, default=[1, 5, 10], metavar="S,S,…", help="default: 1,5,10")
    add("--audio-delay", type=float, default=0.0, metavar="S", help="as for train, but not auto")
    add_decoder_options(parser)
    add_reading_options(parser)


def main(args: argparse.Namespace) -> None:
    listeners = find_listeners(args.dataset)
    windows = list(dict.fromkeys(map(float, args.windows)))
    results: dict[str, dict[str, Any]] = {}
    for listener, paths in listeners.items():
        trials = load_trials(paths, args)
        if not results:
            ((name, decoder),) = make_decoders(
                args.decoder and [args.decoder], args, trials[0], args.audio_delay
            ).items()
        check_labels(paths, trials, decoder)
        try:
            results[listener] = _result(cross_validate(decoder, trials, windows))
        except InputError as error:
            raise InputError(f"{listener}: {error}") from error
    mean = np.mean([result["accuracy"] for result in results.values()], axis=0).tolist()
    report = {"decoder": name, "windows": windows, "accuracy": mean, "listeners": results}
    print(json.dumps(report) if args.json else _table(report))


def _result(curve: Curve) -> dict[str, Any]:
    duration = mesd(curve.windows, curve.accuracy).mesd if max(curve.accuracy) > 0.5 else None
    return {"accuracy": curve.accuracy, "n_windows": curve.n_windows, "mesd": duration}


def _table(report: dict[str, Any]) -> str:
    def percentages(accuracy: list[float]) -> list[str]:
        return [f"{share:.1%}" for share in accuracy]

    rows = [[report["decoder"], *(f"{window:g} s" for window in report["windows"]), "MESD"]]
    for listener, result in report["listeners"].items():
        duration = "-" if result["mesd"] is None else f"{result['mesd']:.1f} s"
        rows.append([printable(listener), *percentages(result["accuracy"]), duration])
    rows.append(["mean", *percentages(report["accuracy"])])
    width = max(len(row[0]) for row in rows)
    return "\n".join(row[0].ljust(width) + "".join(c.rjust(10) for c in row[1:]) for row in rows)
