"""What `train` and `evaluate` share: choosing a decoder and loading its trials."""

import argparse
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

from edgeaad.commands.options import add_channels_option
from edgeaad.commands.reading import load
from edgeaad.decoders import DECODERS, BestChannels, Decoder, default_decoder
from edgeaad.decoders.csp import FILTER_BANK
from edgeaad.decoders.unsupervised import LABELLINGS, STARTS
from edgeaad.errors import InputError
from edgeaad.files.dataset import AUDIO_SUFFIXES, LABELS_SUFFIXES
from edgeaad.files.model import load_model
from edgeaad.files.recording import Recording
from edgeaad.native.features import FEATURES


def band(text: str) -> tuple[float, float]:
    low, high = map(float, text.split("-"))
    return low, high


def add_decoder_options(parser: argparse.ArgumentParser) -> None:
    """The decoders' settings. Each command has its own --decoder and --audio-delay."""
    add_channels_option(parser)
    group = parser.add_argument_group("the decoder's settings")
    add = group.add_mutually_exclusive_group().add_argument
    add("--band", type=band, metavar="LOW-HIGH", help="in Hz (default: sr 1-9, csp 12-30)")
    add("--filter-bank", action="store_true", help="csp in 14 bands from 1 to 30 Hz")
    add = group.add_argument
    add("--best-channels", type=int, metavar="K", help="keep the K most useful electrodes")
    add("--prior", type=Path, metavar="FILE", help="a model for learning unlabelled to start from")
    add("--start", choices=STARTS, help="sr-unsupervised's first decoder (default sum)")
    add("--feature", choices=FEATURES, help="what music hears of each stem (default gammatone)")
    add("--own-solos-only", action="store_true", help="music learns each instrument on its own")
    add("--epochs", type=int, metavar="N", help="how long stanet trains")
    add("--adapt-bias", action="store_true", help="csp recentres itself on each new listener")
    add("--labelling", choices=LABELLINGS, help="how sr-unsupervised labels (default unbiased)")


def make_decoders(
    names: Sequence[str] | None, args: argparse.Namespace, first: Recording, audio_delay: float
) -> dict[str, Decoder[Any]]:
    """The named decoders, or else the best one for the `first` recording.

    Each takes the settings that it knows. One that none of them knows is refused.
    """
    names = list(dict.fromkeys(names or [default_decoder(first)]))
    options: dict[str, dict[str, Any]] = {
        "--band": {"band": args.band, "bands": args.band and [args.band]},
        "--filter-bank": {"bands": FILTER_BANK if args.filter_bank else None},
        "--audio-delay": {"audio_delay": audio_delay},
        "--prior": {"prior": args.prior and load_model(args.prior)},
        "--feature": {"feature": args.feature},
        "--own-solos-only": {"own_solos_only": args.own_solos_only},
        "--epochs": {"epochs": args.epochs},
        "--adapt-bias": {"adapt_bias": args.adapt_bias},
        "--start": {"start": args.start},
        "--labelling": {"labelling": args.labelling},
    }
    settings: dict[str, dict[str, Any]] = {name: {} for name in names}
    for option, forms in options.items():
        takers = [(name, key) for name in names for key in forms if key in _settings_of(name)]
        if any(forms.values()) and not takers:
            raise InputError(f"{option} does not apply to the {' or '.join(names)} decoder")
        for name, key in takers:
            if forms[key]:
                settings[name][key] = forms[key]
    decoders = {name: DECODERS[name](**settings[name]) for name in settings}
    if args.best_channels is None:
        return decoders
    if "music" in decoders:
        raise InputError("--best-channels does not apply to the music decoder: use --channels")
    return {name: BestChannels(decoder, args.best_channels) for name, decoder in decoders.items()}


def _settings_of(name: str) -> set[str]:
    """The keywords that a decoder's constructor, or one that it hands them on to, takes."""
    constructors = [
        vars(cls)["__init__"] for cls in DECODERS[name].mro() if "__init__" in vars(cls)
    ]
    return {key for constructor in constructors for key in signature(constructor).parameters}


def load_trials(paths: Sequence[Path], args: argparse.Namespace) -> list[Recording]:
    """The recordings, on the chosen channels or else the first one's."""
    first = load(paths[0], args, channels=args.channels)
    return [first, *(load(path, args, channels=first.channels) for path in paths[1:])]


def check_labels(paths: Sequence[Path], trials: Sequence[Recording], decoder: Decoder[Any]) -> None:
    """Name the file that lacks what the decoder learns from."""
    for path, trial in zip(paths, trials, strict=True):
        try:
            decoder.labels(trial)
        except InputError as error:
            raise InputError(f"{path}: {error}{_remedy(path, trial)}") from error


def _remedy(path: Path, trial: Recording) -> str:
    unlabelled = trial.attended is None and trial.direction is None
    missing = [AUDIO_SUFFIXES[0]] * (not trial.n_talkers) + [LABELS_SUFFIXES[0]] * unlabelled
    names = " and ".join(path.stem + suffix for suffix in missing)
    return f" (found no {names} beside it)" if missing else ""
