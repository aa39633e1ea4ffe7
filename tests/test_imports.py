"""The package keeps to the rules of docs/architecture.md. Imports inside functions count too."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
(ORDER,) = (
    re.findall(r"`(\w+)`", row)
    for row in re.findall(
        "In the order of imports:(.*)", (ROOT / "docs" / "architecture.md").read_text("utf-8")
    )
)
CFFI = re.compile(r"(cffi|_cffi_backend|edgeaad\._core|edgeaad\..*\.(ffi|lib))(\.|$)")


def modules():
    """Each file but the package's two front doors, with its subpackage or its own name."""
    for path in sorted((ROOT / "edgeaad").rglob("*.py")):
        place = path.relative_to(ROOT)
        if not place.parts[1].startswith("__"):
            yield place, place.parts[1].removesuffix(".py")


def imports(place):
    for node in ast.walk(ast.parse((ROOT / place).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), ".".join(place.parts[:-1]))
            yield from (f"{base}.{alias.name}" for alias in node.names)


def test_the_order_of_imports_names_every_part():
    assert sorted({part for _, part in modules()}) == sorted(ORDER), "see docs/architecture.md"


def test_each_part_imports_only_those_before_it():
    upward = [
        f"{place} imports {name}"
        for place, part in modules()
        for name in imports(place)
        if name.startswith("edgeaad.")
        and name.split(".")[1] not in ("_core", *ORDER[: ORDER.index(part) + 1])
    ]
    assert upward == []


def test_only_native_touches_cffi():
    touching = {part for place, part in modules() if any(map(CFFI.match, imports(place)))}
    assert touching == {"native"}


def test_the_list_of_commands_waits_for_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "edgeaad", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +([\w.]+)$", result.stderr, re.MULTILINE))
    assert "argparse" in loaded
    assert not loaded & {"numpy", "serial", "edgeaad._core"}
