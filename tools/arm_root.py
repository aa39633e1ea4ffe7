"""An arm64 Debian system in a folder, whose programs run under qemu-user, with no network.

It lives in namespaces of its own, binfmt_misc included, so nothing is mounted or registered for the
rest of this machine. That takes root, Linux 6.7 and qemu-user-static.
"""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arm_packages import BASE_SYSTEM, Archive, unpack
from c_builds import output_of

BINFMT = Path("/usr/lib/binfmt.d/qemu-aarch64.conf")
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
    "QEMU_CPU": "cortex-a53",  # the Zero 2 W's and the Pi 3's
}
TIMEOUT_SECONDS = 180


def unpack_system(archive: Archive, folder: Path) -> None:
    """dpkg is only told of the packages, since configuring them under emulation takes minutes."""
    debs = archive.fetch(archive.closure(*BASE_SYSTEM))
    for name in ("bin", "sbin", "lib"):
        (folder / "usr" / name).mkdir(parents=True)
        (folder / name).symlink_to(f"usr/{name}")
    database = folder / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    (database / "info/format").write_text("1\n")

    def add(package: str) -> str:
        unpack(debs[package], folder)
        control = output_of("dpkg-deb", "--field", debs[package])
        qualifier = ":arm64" if "\nMulti-Arch: same\n" in control else ""
        (database / "info" / f"{package}{qualifier}.list").touch()
        return f"{control}Status: install ok installed\n\n"

    with ThreadPoolExecutor(2) as pool:
        (database / "status").write_text("".join(pool.map(add, debs)))
    (folder / "usr/local/bin").mkdir(parents=True)
    certificate = next((folder / "usr/share/ca-certificates").rglob("*.crt"))
    shutil.copy(certificate, folder / "etc/ssl/certs/ca-certificates.crt")  # or requests fails
    for name in ("passwd", "group"):
        shutil.copy(folder / f"usr/share/base-passwd/{name}.master", folder / "etc" / name)


def run_isolated(command: Sequence[str | Path]) -> int:
    """Run a command of this machine's in new namespaces, where it may make an `ArmRoot`."""
    isolate = "unshare --mount --net --pid --fork --kill-child --mount-proc"
    script = f'echo >&0; read _; exec {isolate} "$@" </dev/null'
    ours, theirs = socket.socketpair()
    unshare = ["unshare", "--user", "sh", "-c", script, "sh", *command]
    with ours, subprocess.Popen(unshare, stdin=theirs) as process:
        theirs.close()
        if ours.recv(1):  # only a parent can give a user namespace more than one user
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{process.pid}/{name}").write_text("0 0 65536\n")
            ours.send(b"\n")
        return process.wait()


class ArmRoot:
    """What `unpack_system` made, from within `run_isolated`."""

    def __init__(self, folder: Path) -> None:
        if os.getpid() != 1:
            sys.exit("an ArmRoot must be made within run_isolated")
        self.folder = folder
        (folder / "dev/pts").mkdir()
        for name in ("null", "zero", "full", "random", "urandom", "pts"):
            (folder / "dev" / name).touch()
            output_of("mount", "--bind", f"/dev/{name}", folder / "dev" / name)
        (folder / "dev/ptmx").symlink_to("pts/ptmx")
        output_of("mount", "-t", "proc", "proc", folder / "proc")
        handlers = folder / "proc/sys/fs/binfmt_misc"
        output_of("mount", "-t", "binfmt_misc", "binfmt_misc", handlers)
        (handlers / "register").write_text(BINFMT.read_text().strip())

    def __truediv__(self, path: str) -> Path:
        return self.folder / path.lstrip("/")

    def start(
        self, *command: str, environment: Mapping[str, str] | None = None
    ) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [shutil.which("chroot") or "chroot", self.folder, *command],
            env={**ENVIRONMENT, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """If it ends with another status, the tool fails."""
        process = self.start(*command)
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
        if process.returncode != status:
            sys.exit(f"{output}{errors}status {process.returncode}: {' '.join(command)}")
        return subprocess.CompletedProcess(command, status, output, errors)
