"""Pack the Tympan sketch, and the C files that it needs, as a ZIP library for the Arduino IDE."""

import argparse
import re
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATH = ("boards/dsp", "csrc/include", "csrc/src", "csrc/kernels")
SOURCES = (
    *("dsp_end.c", "receiver.c", "envelope.c", "downsampler.c", "gammatone.c", "fixed.c", "isa.c"),
    "audio/isa_portable.c",
)
PROPERTIES = """name=edgeaad
version={version}
author=edgeaad
maintainer=edgeaad
sentence=Lets edgeaad steer the gains of two talkers.
paragraph=Untested on hardware.
category=Signal Input/Output
url=
architectures=*
includes=dsp_end.h
"""


def with_headers(names):
    """Each file and all that it includes, by its name under the library's one include folder."""
    found, waiting = {}, [(Path(), name) for name in names]
    while waiting:
        beside, name = waiting.pop()
        places = [(ROOT / top, at / name) for at in (beside, Path()) for top in INCLUDE_PATH]
        top, path = next((top, path) for top, path in places if (top / path).exists())
        if path not in found:
            found[path] = top / path
            included = re.findall(r'^#include "(.+)"', found[path].read_text("utf-8"), re.MULTILINE)
            waiting += [(path.parent, header) for header in included]
    return found


def pack(output):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    sketch = ROOT / "boards/dsp/tympan/Steering.ino"
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edgeaad/library.properties", PROPERTIES.format(version=version))
        archive.write(ROOT / "LICENSE", "edgeaad/LICENSE")
        archive.write(sketch, f"edgeaad/examples/{sketch.stem}/{sketch.name}")
        for name, path in sorted(with_headers(SOURCES).items()):
            archive.write(path, f"edgeaad/src/{name.as_posix()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=argparse.FileType("xb"), default="edgeaad.zip")
    with parser.parse_args().output as file:
        pack(file)
    print(f"wrote {file.name}")
