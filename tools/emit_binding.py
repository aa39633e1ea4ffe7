"""Write the C source of `edgeaad._core`. Usage: emit_binding.py OUTPUT HEADER..."""

import re
import sys
from pathlib import Path

from cffi import FFI

DECLARATIONS = re.compile(r"/\* cdef begin \*/(.*)/\* cdef end \*/", re.DOTALL)


def main(output: str, *headers: str) -> None:
    ffi = FFI()
    for header in headers:
        (declarations,) = DECLARATIONS.findall(Path(header).read_text(encoding="utf-8"))
        ffi.cdef(declarations.replace("EAAD_API", ""))
    includes = "".join(f'#include "{Path(header).name}"\n' for header in headers)
    ffi.set_source("edgeaad._core", includes, compiler_verbose=False)
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
