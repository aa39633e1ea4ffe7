"""`edgeaad mesd`: the minimal expected switch duration of an accuracy curve."""

import argparse
import dataclasses
import json
import logging

from edgeaad.commands.options import numbers
from edgeaad.evaluation.mesd import mesd

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tau", type=numbers, required=True, metavar="S,S,…", help="window lengths in seconds")
    add("--p", type=numbers, required=True, metavar="P,P,…", help="their accuracies, from 0 to 1")
    add("--n-min", type=int, default=5, help="fewest gain states (default %(default)s)")
    add(
        "--confidence",
        type=float,
        default=0.8,
        help="share of time that the gain must stay above the comfort level (default %(default)s)",
    )
    add("--comfort", type=float, default=0.65, help="relative gain to reach (default %(default)s)")


def main(args: argparse.Namespace) -> None:
    result = mesd(args.tau, args.p, args.n_min, args.confidence, args.comfort)
    if result.n_dropped:
        log.warning(
            "%d of %d accuracies are not above 0.5; leaving them out flatters the decoder",
            result.n_dropped,
            len(args.p),
        )
    if result.at_boundary:
        log.warning("the best window is at an end of the curve; a better one may lie beyond it")
    if args.json:
        print(json.dumps(dataclasses.asdict(result)))
    else:
        print(
            f"MESD {result.mesd:.2f} s, with {result.n_states} gain states and "
            f"{result.tau_opt:.3g} s windows at {result.p_opt:.1%} accuracy"
        )
