"""Options that several commands share."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeaad.dsp import Dsp, OpenMha, SerialDsp, is_openmha
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.files.channels import find_channels
from edgeaad.files.model import Model, load_model
from edgeaad.native.steering import METHODS


def names(text: str) -> list[str]:
    found = [name.strip() for name in text.split(",") if name.strip()]
    if not found:
        raise argparse.ArgumentTypeError("give names with commas between them")
    return found


def integers(text: str) -> list[int]:
    return [int(name) for name in names(text)]


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number of seconds above 0, not {text}")


def add_channels_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channels", type=names, metavar="A,B,…", help="use only these channels")


def add_engine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("decoding").add_argument
    add(
        "--model", type=Path, metavar="FILE", help="without one, the listener is learned unlabelled"
    )
    add("--adapt", action="store_true", help="go on learning from the model, without labels")
    add("--hop", type=float, metavar="S", help="seconds between decisions (default 1)")
    add("--tracker", choices=METHODS, help="how scores become a belief (default bayes)")
    add("--dwell", type=float, metavar="S", help="bayes: more is steadier and slower (default 95)")
    add("--states", type=int, metavar="N", help="markov: the same (default 16)")
    add(
        "--best-chain", action="store_true", help="markov, with the model's best --hop and --states"
    )
    add("--limit-db", type=float, metavar="DB", help="most that a talker is lowered (default 12)")
    add("--slew", type=float, metavar="DB/S", help="fastest change of a gain (default 6)")
    add(
        "--audio-delay",
        type=float,
        metavar="S",
        help="how much later the EEG arrives than the audio (default: the model's)",
    )
    add(
        "--directions",
        type=integers,
        metavar="D,D,…",
        help="for a direction model, where each talker is (default 0,1,…)",
    )
    add(
        "--instruments",
        type=names,
        metavar="A,B,…",
        help="for a music model, the one in each channel of the audio",
    )
    add_channels_option(parser)


def chosen_channels(args: argparse.Namespace, channels: Sequence[str]) -> list[str]:
    return [channels[i] for i in find_channels(channels, args.channels or channels)]


def starting_model(args: argparse.Namespace, channels: Sequence[str]) -> Model:
    """The --model, which must fit EEG with these channels, or else one that knows nothing."""
    chosen = chosen_channels(args, channels)
    model = load_model(args.model) if args.model else Model.blank(chosen)
    try:
        find_channels(chosen, model.channels)
    except InputError as error:
        raise InputError(f"{args.model} was trained on other channels: {error}") from error
    return model


def engine_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `Engine` that the options give."""
    settings = {
        "adapt": args.adapt or None,
        "audio_delay": args.audio_delay,
        "directions": args.directions,
        "instruments": args.instruments,
        "best_chain": args.best_chain or None,
        "hop": args.hop,
        "method": args.tracker,
        "dwell": args.dwell,
        "n_states": args.states,
        "limit_db": args.limit_db,
        "slew_db_per_s": args.slew,
    }
    return {name: value for name, value in settings.items() if value is not None}


def make_engine(model: Model, fs: float, n_talkers: int | None, settings: dict[str, Any]) -> Engine:
    """`n_talkers` is that of the audio, and None or 0 if there is none."""
    n_talkers = n_talkers if n_talkers and model.needs_audio else None
    return Engine(model, fs, n_talkers=n_talkers, **settings)


def open_dsp(address: str, engine: Engine) -> Dsp:
    """The link, which falls to neutral if a few decisions in a row fail to come."""
    link = OpenMha if is_openmha(address) else SerialDsp
    return link(address, engine.n_talkers, hold=3 * max(engine.hop, 1))
