"""The error that users are meant to read."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        module = module.partition(".")[0]
        raise InputError(
            f"this needs {module}: run `pip install {module}`, "
            f"or `pip install '.[{extra}]'` in edgeaad's folder"
        ) from error
