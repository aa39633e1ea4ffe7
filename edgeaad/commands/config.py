"""A TOML file of a command's options, under the same names."""

import argparse
import os
import tomllib
from collections.abc import Set
from pathlib import Path
from typing import Any

from edgeaad.errors import InputError


def apply_config(
    path: Path,
    parser: argparse.ArgumentParser,
    args: argparse.Namespace,
    ignoring: Set[str] = frozenset(),
) -> None:
    """Fill in the options of `args` that the command line left out.

    `ignoring` names another command's options, which the file may hold too.
    """
    from_file = parser.parse_args([])
    for key, value in _read(path).items():
        if key.replace("-", "_") in ignoring - vars(from_file).keys():
            continue
        try:
            _parse_setting(parser, key.replace("_", "-"), value, from_file)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    for name, value in vars(from_file).items():
        if getattr(args, name) is parser.get_default(name):  # a typed value is another object
            setattr(args, name, value)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the config file {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(
            f'{path} must be TOML in UTF-8, with lines like board = "cyton": {error}'
        ) from error


def _parse_setting(
    parser: argparse.ArgumentParser, name: str, value: Any, into: argparse.Namespace
) -> None:
    words = _words(name, value)
    # A switch that is off has no words of its own, so its name is tried out and the result dropped.
    target = argparse.Namespace() if value is False else into
    if name in ("config", "help") or parser.parse_known_args(words, target)[1]:
        raise InputError(f"unknown key {name}; the keys are the options in `{parser.prog} --help`")


def _words(name: str, value: Any) -> list[str]:
    match value:
        case bool():
            return [f"--{name}"]
        case dict() if value:
            return [f"--{name}={key}={item}" for key, item in value.items()]
        case list():
            return [f"--{name}={','.join(map(str, value))}"]
    return [f"--{name}={os.path.expanduser(str(value))}"]  # noqa: PTH111 (not all are paths)
