"""Debian's arm64 packages, fetched by an apt with its own state. It takes no root, and leaves this
machine's packages and lists alone.
"""

import subprocess
import sys
from pathlib import Path

from c_builds import output_of

SUITE, PYTHON = "trixie", "3.13"  # those of Raspberry Pi OS
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# A small part of Raspberry Pi OS Lite: whatever these do not bring, the bundle does.
BASE_SYSTEM = ("?essential", "apt", "cloud-init", "python3", "systemd", "udev")
# Read after this machine's own settings, whose proxies still hold but whose hooks must not run.
SETTINGS = """
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "arm64";
APT::Architectures "arm64";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::GzipIndexes "false";
Acquire::Languages "none";
Dir::Cache "{folder}";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "{folder}/empty";
Dir::State "{folder}";
Dir::State::status "/dev/null";
"""


def configured_mirror() -> str:
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    if not mirrors or not KEYRING.exists():
        sys.exit(
            "this machine's apt knows no Debian mirror: on Debian run `sudo apt-get update`; "
            "elsewhere install debian-archive-keyring, and give --mirror"
        )
    return mirrors.split()[0]


class Archive:
    """Keeps its lists and downloads in `folder`."""

    def __init__(self, folder: Path, mirror: str | None = None) -> None:
        self._folder = folder.resolve()
        for name in ("lists/partial", "archives/partial", "empty"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        source = f"deb [signed-by={KEYRING}] {mirror or configured_mirror()} {SUITE} main\n"
        (folder / "sources.list").write_text(source)
        (folder / "apt.conf").write_text(SETTINGS.format(folder=self._folder))
        self._apt("update", "--error-on=any")
        self._apt("autoclean")  # leaves one version of each package

    def closure(self, *wanted: str) -> set[str]:
        """The packages that these need, on a system that has none."""
        plan = self._apt("install", "--simulate", *wanted).splitlines()
        return {line.split()[1] for line in plan if line.startswith("Inst ")}

    def fetch(self, packages: set[str]) -> dict[str, Path]:
        folder = self._folder / "archives"
        self._apt("download", *packages, folder=folder)
        return {package: next(folder.glob(f"{package}_*.deb")) for package in sorted(packages)}

    def _apt(self, *arguments: str, folder: Path | None = None) -> str:
        command = ["apt-get", "-q", "--config-file", self._folder / "apt.conf", *arguments]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}apt-get {arguments[0]} failed")
        return result.stdout


def unpack(deb: Path, folder: Path) -> None:
    output_of("dpkg-deb", "--extract", deb, folder)
