"""`edgeaad provision`: make a freshly written Raspberry Pi card decode from its first boot."""

import argparse
import json
from pathlib import Path

from edgeaad.appliance import bundle
from edgeaad.appliance.card import PROFILES, Card, Change


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="BOOT_FOLDER", help="where the card's bootfs is mounted")
    add("--profile", required=True, choices=PROFILES, help="the model of Pi")
    add("--dry-run", action="store_true", help="check, and say what would change")
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--bundle",
        type=Path,
        default=bundle.DEFAULT_PATH,
        metavar="FILE",
        help=f"what `{bundle.BUILD_COMMAND}` builds (default %(default)s)",
    )
    add("--settings-only", action="store_true", help="for a Pi that has edgeaad already")


def main(args: argparse.Namespace) -> None:
    card = Card(args.folder)
    contents = card.settings(args.profile)
    if not args.settings_only:
        contents |= card.first_boot(args.bundle)
    changes = card.changes(contents)
    if not args.dry_run:
        for change in changes:
            card.apply(change)
    if args.json:
        actions = {change.name: change.action for change in changes}
        print(json.dumps({"profile": args.profile, "dry_run": args.dry_run, "changes": actions}))
    else:
        print(_describe(args, changes))


def _describe(args: argparse.Namespace, changes: list[Change]) -> str:
    lines = [f"{change.action:<7}{change.name}" for change in changes]
    if args.dry_run:
        return "\n".join([*lines, "This was a dry run, and nothing was written."])
    model = PROFILES[args.profile]["model"]
    lines.append(f"{args.folder} {'is now' if changes else 'was already'} set up for a {model}.")
    if not args.settings_only:
        lines += [
            f"Check {args.folder / 'edgeaad.toml'}, eject the card, and boot the Pi.",
            "If it booted before it was first provisioned, log in and run "
            f"`sudo sh /boot/firmware/edgeaad/install.sh {args.profile}`.",
        ]
    return "\n".join([*lines, "A worn board must be isolated from mains power."])
