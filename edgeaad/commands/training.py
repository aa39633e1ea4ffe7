"""What `train` and `evaluate` share: choosing a decoder and loading its trials."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeaad.commands.options import add_channels_option
from edgeaad.decoders import DECODERS, Csp, Decoder, StimulusReconstruction, default_decoder
from edgeaad.decoders.csp import FILTER_BANK
from edgeaad.errors import InputError
from edgeaad.files.recording import Recording, load_recording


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


def choose_decoder(args: argparse.Namespace, first: Path) -> tuple[str, Decoder[Any]]:
    """The decoder that was asked for, or else the best one for the `first` recording."""
    name = args.decoder or default_decoder(load_recording(first))
    if name == "csp":
        bands = FILTER_BANK if args.filter_bank else [args.band] if args.band else None
        return name, Csp(bands=bands)
    if args.filter_bank:
        raise InputError("--filter-bank needs --decoder csp")
    return name, StimulusReconstruction(band=args.band)


def load_trials(
    paths: Sequence[Path], channels: Sequence[str] | None, decoder: Decoder[Any]
) -> list[Recording]:
    """The recordings, on `channels` or else the first one's; an error names the file at fault."""
    trials = []
    for path in paths:
        trials.append(load_recording(path, channels))
        channels = trials[0].channels
        try:
            decoder.labels(trials[-1])
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return trials
