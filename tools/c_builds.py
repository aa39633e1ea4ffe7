"""The builds of tests/c that the checking tools share, kept under build/c.

They need an x86-64 Linux with CMake, Ninja, gcc-aarch64-linux-gnu, qemu-user and libsimde-dev.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
QEMU = ("qemu-aarch64", "-cpu", "cortex-a53")
CORTEX_M4 = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb")
HOSTED_CORTEX_M4 = (  # with files, arguments and output by semihosting
    *(*CORTEX_M4, "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"),
    ROOT / "tests" / "c" / "cortex-m4" / "vectors.c",
)
QEMU_M4 = (
    *("qemu-system-arm", "-M", "mps2-an386"),
    *("-display", "none", "-nic", "none", "-semihosting"),
)

_CROSS = {
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_SYSTEM_PROCESSOR": "aarch64",
    "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
    "CMAKE_EXE_LINKER_FLAGS": "-static",
}
_PORTABLE_CROSS = _CROSS | {"CMAKE_SYSTEM_PROCESSOR": "generic"}
BUILDS = {
    "sanitized": {
        "CMAKE_BUILD_TYPE": "RelWithDebInfo",
        "CMAKE_C_FLAGS": "-fsanitize=address,undefined -fno-sanitize-recover=all",
    },
    "native": {},
    "simde": {"EAAD_EMULATE_X86": "ON"},
    "aarch64": _CROSS,
    "aarch64-scalar": _PORTABLE_CROSS | {"CMAKE_C_FLAGS": "-fno-tree-vectorize"},
    "aarch64-no-fpu": _PORTABLE_CROSS
    | {"CMAKE_C_FLAGS": "-mgeneral-regs-only", "EAAD_FLOAT": "OFF"},
}


def output_of(*command: str | Path) -> str:
    """What a command prints. If it fails, so does the tool."""
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}status {result.returncode}: {' '.join(map(str, command))}")
    return result.stdout


def build(name: str, target: str = "all") -> Path:
    """Bring one of BUILDS up to date, and return its folder."""
    folder = ROOT / "build" / "c" / name
    settings = {"CMAKE_BUILD_TYPE": "Release", "EAAD_STRICT": "ON"} | BUILDS[name]
    options = [f"-D{key}={value}" for key, value in settings.items()]
    output_of("cmake", "-S", ROOT / "tests" / "c", "-B", folder, "-G", "Ninja", *options)
    output_of("cmake", "--build", folder, "--target", target)
    return folder
