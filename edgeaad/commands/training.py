"""What `train` and `evaluate` share: choosing a decoder and loading its trials."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeaad.commands.options import add_channels_option
from edgeaad.commands.reading import load
from edgeaad.decoders import (
    DECODERS,
    Csp,
    Decoder,
    default_decoder,
)
from edgeaad.decoders.csp import FILTER_BANK
from edgeaad.errors import InputError
from edgeaad.files.dataset import AUDIO_SUFFIXES, LABELS_SUFFIXES
from edgeaad.files.recording import Recording


def band(text: str) -> tuple[float, float]:
    low, high = map(float, text.split("-"))
    return low, high


def add_decoder_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--decoder", choices=DECODERS, help="default: the best for the recordings' labels")
    add_channels_option(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--band", type=band, metavar="LOW-HIGH", help="in Hz (default: sr 1-9, csp 12-30)")
    add("--filter-bank", action="store_true", help="csp in 14 bands from 1 to 30 Hz")


def choose_decoder(
    args: argparse.Namespace, first: Recording, audio_delay: float
) -> tuple[str, Decoder[Any]]:
    """The decoder that was asked for, or else the best one for the `first` recording."""
    name = args.decoder or default_decoder(first)
    if name == "csp":
        bands = FILTER_BANK if args.filter_bank else [args.band] if args.band else None
        return name, Csp(bands=bands)
    if args.filter_bank:
        raise InputError("--filter-bank needs --decoder csp")
    backward: Any = DECODERS[name]
    return name, backward(band=args.band, audio_delay=audio_delay)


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
