"""A Raspberry Pi's boot partition, and the changes that make it an appliance.

Raspberry Pi Imager's settings are in cloud-init's user-data, which is never written. Ours are in
vendor-data, which cloud-init reads from the same place.
"""

import codecs
import logging
import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from edgeaad.appliance import bundle
from edgeaad.errors import InputError
from edgeaad.files.atomic import replacing

log = logging.getLogger(__name__)

TEMPLATES = files("edgeaad") / "boards" / "pi"
PROFILES = tomllib.loads((TEMPLATES / "profiles.toml").read_text("utf-8"))
MAX_SETTINGS_BYTES = 2**20
WRITE_THE_CARD = "write the card with the newest Raspberry Pi OS Lite (64-bit)"
MOUNT_TO_WRITE = "check that the card is unlocked and mounted for you to write, and run this again"

BEGIN, END = b"# begin edgeaad provision", b"# end edgeaad provision"
_OUR_LINES = re.compile(rb"^%b\b.*?^%b\b[^\n]*\n?" % (BEGIN, END), re.MULTILINE | re.DOTALL)
_SERIAL_CONSOLE = re.compile(rb"(?:console|kgdboc)=(?:serial0|ttyAMA0|ttyS0)(?:,.*)?")
_COMMENT = re.compile(rb"(?<!\S)#.*")
_IMAGERS_CONSOLE = re.compile(rb"^\s+(?:serial|console):\s*true\b", re.MULTILINE)

Contents = dict[str, bytes | None]  # by name on the card; None is a file that must not be there


class Change(NamedTuple):
    action: str  # add, change or remove
    name: str
    data: bytes


class Card:
    """The mounted boot partition. Only `apply` writes to it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not folder.is_dir():
            raise InputError(
                f"{folder} is not a folder: mount the card, and give its boot partition (bootfs)"
            )
        for name in ("config.txt", "cmdline.txt"):
            if not self._has(name):
                raise InputError(
                    f"{folder} has no {name}, so it is not a Raspberry Pi's boot partition: "
                    "give the folder where the card's bootfs is mounted"
                )

    def settings(self, profile: str) -> Contents:
        """The UART on, the serial console off, and an edgeaad.toml unless there is one."""
        contents: Contents = {
            "config.txt": with_profile(self._read("config.txt"), profile),
            "cmdline.txt": without_serial_console(self._read("cmdline.txt")),
        }
        if not self._has("edgeaad.toml"):
            contents["edgeaad.toml"] = (TEMPLATES / "edgeaad.toml").read_bytes()
        return contents

    def first_boot(self, bundle_path: Path) -> Contents:
        """The bundle in place of any earlier one, and then what makes cloud-init install it."""
        self._check_system()
        vendor_data = (TEMPLATES / "vendor-data").read_bytes()
        self._check_cloud_init(vendor_data)
        listing = f"{bundle.FOLDER}/{bundle.LISTING}"
        earlier = bundle.listed_names(self._read(listing)) if self._has(listing) else []
        bundled: Contents = {**bundle.read_bundle(bundle_path)}
        bundled = dict.fromkeys(set(earlier) - bundled.keys()) | bundled
        contents = {f"{bundle.FOLDER}/{name}": data for name, data in bundled.items()}
        return contents | {"vendor-data": vendor_data}

    def changes(self, contents: Mapping[str, bytes | None]) -> list[Change]:
        """What it takes to get these contents, in their order, if the card can take them."""
        changes, needed, largest = [], 0, 0
        for name, data in contents.items():
            old = self._path(name).read_bytes() if self._has(name) else None
            if data != old:
                action = "remove" if data is None else "add" if old is None else "change"
                changes.append(Change(action, name, data or b""))
                needed += len(data or b"") - len(old or b"")
                largest = max(largest, len(data or b""))  # is there twice while it is replaced
        if changes and not os.access(self._folder, os.W_OK):
            raise InputError(f"cannot write to {self._folder}: {MOUNT_TO_WRITE}")
        if (short := needed + largest - shutil.disk_usage(self._folder).free) > 0:
            raise InputError(f"{self._folder} is too full: free {short // 10**6 + 1} MB on it")
        return changes

    def apply(self, change: Change) -> None:
        path = self._path(change.name)
        try:
            if change.action == "remove":
                path.unlink()
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = path.stat().st_mode if path.exists() else 0o644  # the service reads its settings
            with replacing(path) as file:
                file.write(change.data)
                with suppress(OSError):  # FAT has no modes
                    os.fchmod(file.fileno(), mode)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}; {MOUNT_TO_WRITE}") from error

    def _check_system(self) -> None:
        if any(self._folder.glob("kernel7*.img")):
            raise InputError(f"{self._folder} holds a 32-bit system: {WRITE_THE_CARD}")
        for name in ("user-data", "meta-data"):
            if not self._has(name):
                raise InputError(
                    f"{self._folder} has no {name}, so its system does not start with cloud-init: "
                    f"{WRITE_THE_CARD}"
                )

    def _check_cloud_init(self, ours: bytes) -> None:
        lines = ours.splitlines()
        signature, command = lines[1], lines[-1].strip()
        if self._has("vendor-data") and signature not in self._read("vendor-data"):
            raise InputError(
                f"{self._path('vendor-data')} is not edgeaad's: move its settings to user-data, "
                "and delete it"
            )
        user_data = _COMMENT.sub(b"", self._read("user-data"))
        if re.search(rb"^bootcmd\s*:", user_data, re.MULTILINE) and command not in user_data:
            raise InputError(
                f"the bootcmd in {self._path('user-data')} would replace edgeaad's: "
                f"add the item `{command.decode()}` to it"
            )
        if _IMAGERS_CONSOLE.search(user_data):
            log.warning(
                "user-data switches the serial console on, and it would talk to a DSP on GPIO 14 "
                "and 15: set `serial: {console: false, hardware: true}` there"
            )

    def _path(self, name: str) -> Path:
        path = self._folder / name
        linked = path.resolve() != self._folder.resolve() / name
        if linked or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is not a plain file on the card: remove it")
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(f"{path.parent} is not a folder: move it away")
        return path

    def _has(self, name: str) -> bool:
        return self._path(name).exists()

    def _read(self, name: str) -> bytes:
        with self._path(name).open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
        if len(data) > MAX_SETTINGS_BYTES or b"\0" in data:
            raise InputError(f"{self._path(name)} is not a small file of text: save it as UTF-8")
        return data


def with_profile(config: bytes, profile: str) -> bytes:
    """config.txt with the profile's lines at its end, or in place of an earlier profile's."""
    settings = (line.encode() for line in PROFILES[profile]["config"])
    lines = [BEGIN + f" --profile {profile}".encode(), b"[all]", *settings, END, b""]
    ours = (b"\r\n" if b"\r\n" in config else b"\n").join(lines)
    if config.count(BEGIN) != len(_OUR_LINES.findall(config)):
        raise InputError(f"config.txt has lost the line `{END.decode()}`: put it back")
    if BEGIN in config:
        return _OUR_LINES.sub(ours, config)
    return config + (b"" if config.endswith(b"\n") else b"\n") + ours


def without_serial_console(cmdline: bytes) -> bytes:
    """cmdline.txt, of which the firmware reads only the first line."""
    line, *rest = re.split(rb"(\r?\n)", cmdline.removeprefix(codecs.BOM_UTF8), maxsplit=1)
    kept = [word for word in line.split(b" ") if not _SERIAL_CONSOLE.fullmatch(word)]
    return b" ".join(kept) + b"".join(rest)
