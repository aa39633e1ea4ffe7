"""Build the offline bundle that `edgeaad provision` puts on a Raspberry Pi's card.

It holds this checkout as an aarch64 wheel, the wheels that it needs, PortAudio and the service's
files. Run it on Debian, with edgeaad and gcc-aarch64-linux-gnu installed.
"""

import argparse
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from arm_packages import BASE_SYSTEM, PYTHON, Archive, unpack
from c_builds import ROOT, output_of
from edgeaad.appliance.bundle import DEFAULT_PATH, write_bundle

COMPILER = "aarch64-linux-gnu-gcc"
LIBRARIES = ("libportaudio2",)
INSTALLERS = ("installer>=1", "pip")  # pip is for those who add an extra later
PLATFORMS = [f"manylinux_2_{minor}_aarch64" for minor in range(17, 42)] + ["manylinux2014_aarch64"]
APT_FOLDER = ROOT / "build" / "pi" / "apt"
PIP = (sys.executable, "-m", "pip", "--quiet")


def build_wheel(archive: Archive, wheels: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        for deb in archive.fetch({f"libpython{PYTHON}-dev"}).values():
            unpack(deb, Path(name))
        headers = Path(name, "usr/include")
        cmake = {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": "aarch64",
            "CMAKE_C_COMPILER": COMPILER,
            # The Pi's headers come before those of this Python, which CMake finds.
            "CMAKE_C_FLAGS": f"-I{headers}/python{PYTHON} -I{headers}",
        }
        settings = [f"--config-settings=cmake.define.{key}={value}" for key, value in cmake.items()]
        settings.append("--config-settings=wheel.tags=cp311-abi3-linux_aarch64")
        output_of(*PIP, "wheel", "--no-deps", "--wheel-dir", wheels, *settings, ROOT)


def download_wheels(wheels: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["audio"]
    # pip would judge BrainFlow's marker by this machine, and not by the Pi.
    needed = [requirement for requirement in needed if not requirement.startswith("brainflow")]
    target = [f"--python-version={PYTHON}", *(f"--platform={name}" for name in PLATFORMS)]
    output_of(*PIP, "download", "--only-binary=:all:", *target, "-d", wheels, *needed, *INSTALLERS)


def build(archive: Archive, output: Path) -> None:
    templates = ROOT / "boards" / "pi"
    files = {f"system/{path.name}": path for path in (templates / "system").iterdir()}
    files["install.sh"] = templates / "install.sh"
    missing = archive.closure(*BASE_SYSTEM, *LIBRARIES) - archive.closure(*BASE_SYSTEM)
    files |= {f"debs/{package}.deb": deb for package, deb in archive.fetch(missing).items()}
    with tempfile.TemporaryDirectory() as wheels:
        build_wheel(archive, Path(wheels))
        download_wheels(Path(wheels))
        files |= {f"wheels/{path.name}": path for path in Path(wheels).iterdir()}
        contents = {name: path.read_bytes() for name, path in files.items()}
    output.parent.mkdir(parents=True, exist_ok=True)
    write_bundle(output, contents | {"PYTHON": f"python{PYTHON}\n".encode()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=DEFAULT_PATH, help="default: %(default)s")
    add("--mirror", metavar="URL", help="of Debian (default: the one that this machine uses)")
    args = parser.parse_args()
    if not (shutil.which("apt-get") and shutil.which(COMPILER)):
        sys.exit("this needs Debian, with `sudo apt install gcc-aarch64-linux-gnu`")
    print("Fetching and cross-compiling, which takes a minute or two.", flush=True)
    build(Archive(APT_FOLDER, args.mirror), args.output)
    print(f"{args.output}: {args.output.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
