"""`edgeaad train`: recordings in, a model out."""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from edgeaad.commands.progress import progress_bar
from edgeaad.commands.reading import add_reading_options
from edgeaad.commands.training import add_decoder_options, check_labels, load_trials, make_decoders
from edgeaad.decoders import DECODERS, Stanet, estimate_delay
from edgeaad.decoders.selection import unwrapped
from edgeaad.decoders.validation import Validation
from edgeaad.errors import InputError
from edgeaad.evaluation.chain import with_best_chain
from edgeaad.evaluation.trials import Progress
from edgeaad.files.atomic import check_writable
from edgeaad.files.dataset import find_recordings
from edgeaad.files.model import Model, is_model


def delay(text: str) -> float | None:
    return None if text.lower() == "auto" else float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="recordings, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the model to write")
    add("--decoder", choices=DECODERS, help="default: the best for the recordings' labels")
    add("--window", type=float, default=1.0, metavar="S", help="the --hop to fit csp or rgc for")
    add(
        "--audio-delay",
        type=delay,
        default=0.0,
        metavar="S",
        help="how much later the EEG was recorded than the audio, or auto to estimate it",
    )
    add(
        "--steer-unproven",
        action="store_true",
        help="let a direction model steer though it has not beaten chance on held-out trials",
    )
    add_decoder_options(parser)
    add_reading_options(parser, audio=True, labels=True)


def main(args: argparse.Namespace) -> None:
    check_writable(args.output)
    if args.output.exists() and args.output.stat().st_size and not is_model(args.output):
        raise InputError(f"{args.output} exists and is not a model; choose another name")
    # A recording named twice would be validated on itself.
    paths = list({f.resolve(): f for path in args.paths for f in find_recordings(path)}.values())
    if len(paths) > 1 and (args.audio or args.labels):
        raise InputError(
            "--audio and --labels go with one recording; for several, put trial.wav and "
            "trial.labels.csv beside each trial.txt"
        )
    trials = load_trials(paths, args)
    audio_delay = estimate_delay(trials) if args.audio_delay is None else args.audio_delay
    ((name, decoder),) = make_decoders(
        args.decoder and [args.decoder], args, trials[0], audio_delay
    ).items()
    check_labels(paths, trials, decoder)
    decoder.steer_unproven = args.steer_unproven
    with progress_bar() as show:
        if show and isinstance(trainer := unwrapped(decoder), Stanet):
            trainer.progress = _counting_networks(show)
        decoder.fit(trials, args.window)
    model = with_best_chain(decoder.model_, decoder.validation_)
    model.save(args.output)
    report = {
        "model": str(args.output),
        "decoder": name,
        "channels": model.channels,
        "minutes": sum(trial.duration for trial in trials) / 60,
        "audio_delay": audio_delay,
        **_findings(model, decoder.validation_),
    }
    print(json.dumps(report) if args.json else "\n".join(_describe(report, model)))


def _counting_networks(show: Progress) -> Callable[[int, int], None]:
    """The model comes first, and then one for each fold that validates it."""
    fold = -1

    def progress(n_done: int, n_steps: int) -> None:
        nonlocal fold
        fold += n_done == 0
        show(f"validating, fold {fold}" if fold else "training", n_done, n_steps)

    return progress


def _findings(model: Model, held_out: Validation | None) -> dict[str, Any]:
    names, branch = ("accuracy", "n_windows", "n_trials", "strength", "beats_chance"), model.branch
    chain = {"hop": branch.best_hop_ms / 1000, "states": branch.best_n_states}
    return {
        "validation": held_out and {name: getattr(held_out, name) for name in names},
        "best_chain": chain if branch.best_hop_ms else None,
    }


def _describe(report: dict[str, Any], model: Model) -> Iterator[str]:
    size = f"{len(model.channels)} channels, from {report['minutes']:.1f} minutes"
    yield f"Wrote {report['model']}: {report['decoder']} on {size}."
    if model.instruments:
        yield f"It knows {', '.join(model.instruments)}."
    if delay := report["audio_delay"]:
        yield f"The EEG comes {delay:+.2f} s after the audio; the model allows for that."
    held_out = report["validation"]
    if not held_out:
        needs = "several labelled recordings, to leave out in turn"
        needs = needs if model.needs_audio else "two or more trials of each direction"
        yield f"Not validated: that takes {'labelled ensembles' if model.instruments else needs}."
        return
    yield f"Held out: {held_out['accuracy']:.1%} of {held_out['n_windows']} 1 s windows right."
    if not held_out["beats_chance"]:
        effect = "may be slow to steer" if model.needs_audio else "may steer by drift"
        effect = "will not steer" if model.branch.unproven else effect
        yield f"That is not clearly above chance, so the model {effect}: record more trials."
    if chain := report["best_chain"]:
        yield f"--best-chain decides every {chain['hop']:g} s, {chain['states']} states."
