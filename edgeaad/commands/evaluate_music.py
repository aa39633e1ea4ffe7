"""`edgeaad evaluate --decoder music`, which trains on solos and so leaves nothing out."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from edgeaad.commands.progress import progress_bar
from edgeaad.decoders import Decoder, Music
from edgeaad.decoders.base import Loader
from edgeaad.errors import InputError
from edgeaad.evaluation.music import evaluate_music
from edgeaad.evaluation.tables import Row, aligned
from edgeaad.files.text import printable
from edgeaad.native.features import FEATURES

# --report implies --switches, so it must be named first.
FOR_SPEECH = "control", "side_information", "allow_recurring_audio", "report", "switches"
COLUMNS = "trials", "F1", "right", "chance", "p", "shuffled", "attended", "others", "mixture"
NOTES = """\
Trained on each listener's solos; one decision for each trial of an ensemble. F1 is the mean over
instruments. p is how often guessing does as well, and shuffled is how much is right with the EEG
shuffled. The last three are mean correlations."""


def main(
    args: argparse.Namespace,
    decoders: Mapping[str, Decoder[Any]],
    listeners: Mapping[str, Sequence[Loader]],
) -> None:
    decoder = decoders["music"]
    assert isinstance(decoder, Music)
    if len(decoders) > 1:
        raise InputError("music is tested in a way of its own: evaluate other decoders apart")
    given = [name for name in FOR_SPEECH if getattr(args, name)]
    if refused := given + ["split"] * (args.split != "trial"):
        raise InputError(f"--{refused[0].replace('_', '-')} does not apply to the music decoder")
    features = [args.feature] if args.feature else list(FEATURES)
    with progress_bar() as progress:
        report = evaluate_music(decoder, features, listeners, args.windows, progress)
    if args.json:
        leading = {"decoder": "music", "feature": decoder.feature, **report[decoder.feature]}
        print(json.dumps(leading | {"windows": args.windows, "features": report}))
    else:
        print(as_text(report, args.windows))


def as_text(report: Mapping[str, dict[str, Any]], windows: Sequence[float]) -> str:
    by_window = [["windows right", *(f"{window:g} s" for window in windows)]] + [
        [feature, *(f"{share:.1%}" for share in found["accuracy"])]
        for feature, found in report.items()
    ]
    tables = [[[name, *COLUMNS], *_rows(found["subsets"])] for name, found in report.items()]
    return "\n\n".join([*map(aligned, [*tables, by_window]), NOTES])


def _rows(subsets: Mapping[str, dict[str, Any]]) -> Iterator[Row]:
    for name, found in subsets.items():
        yield [
            printable(name),
            str(found["n_trials"]),
            *(f"{found[share]:.0%}" for share in ("f1", "accuracy", "chance")),
            f"{found['p']:.1g}",
            f"{found['shuffled']['accuracy']:.0%}",
            *(f"{correlation:.3f}" for correlation in found["correlations"].values()),
        ]
