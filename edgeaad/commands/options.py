"""Options that several commands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from edgeaad.dsp import SerialDsp
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.files.channels import find_channels
from edgeaad.files.model import Model, load_model


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",") if name.strip()]
    if not found:
        raise argparse.ArgumentTypeError("give names with commas between them")
    return found


def add_channels_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channels", type=names, metavar="A,B,…", help="use only these channels")


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("decoding").add_argument
    add(
        "--model", type=Path, metavar="FILE", help="without one, the listener is learned unlabelled"
    )
    add("--adapt", action="store_true", help="go on learning from the model, without labels")
    add("--hop", type=float, metavar="S", help="seconds between decisions (default 1)")
    add("--states", type=int, metavar="N", help="more is steadier and slower (default 16)")
    add("--limit-db", type=float, metavar="DB", help="most that a talker is lowered (default 12)")
    add("--slew", type=float, metavar="DB/S", help="fastest change of a gain (default 6)")
    add(
        "--audio-delay",
        type=float,
        metavar="S",
        help="how much later the EEG arrives than the audio (default: the model's)",
    )
    add_channels_option(parser)


def open_engine(
    args: argparse.Namespace, channels: Sequence[str], fs: float, n_talkers: int | None
) -> tuple[Engine, list[int]]:
    """The engine for EEG with these channels, and the columns that it takes, in its order.

    `n_talkers` is that of the audio, and None or 0 if there is none.
    """
    chosen = [channels[i] for i in find_channels(channels, args.channels or channels)]
    model = load_model(args.model) if args.model else Model.blank(chosen)
    try:
        find_channels(chosen, model.channels)
    except InputError as error:
        raise InputError(f"{args.model} was trained on other channels: {error}") from error
    engine = Engine(
        model,
        fs,
        n_talkers=n_talkers if n_talkers and model.needs_audio else None,
        adapt=args.adapt,
        audio_delay=args.audio_delay,
        hop=args.hop,
        n_states=args.states,
        limit_db=args.limit_db,
        slew_db_per_s=args.slew,
    )
    return engine, find_channels(channels, model.channels)


def open_dsp(port: str, engine: Engine) -> SerialDsp:
    """The link, which falls to neutral if a few decisions in a row fail to come."""
    return SerialDsp(port, engine.n_talkers, hold=3 * max(engine.hop, 1))
