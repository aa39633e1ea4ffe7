"""The manual's pages, and the examples on them."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n((?s:.*?))^```|(?<=\n\n)((?: {4}.*\n|\n(?= {4}))+)", re.MULTILINE)
_PROGRAM = re.compile(
    r"(edgeaad|python3?|pip|pytest|cmake|export|sudo|systemctl|unzip|\.\S+|[A-Z]+=\S+)\s"
)


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def spans(page):
    """What the prose sets as code."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def blocks(page):
    """Each one's language and text. One that names none is `sh` if it starts with a program."""
    for language, fenced, indented in _BLOCK.findall(page.read_text("utf-8")):
        text = fenced or textwrap.dedent(indented)
        yield language or ("sh" if _PROGRAM.match(text) else "text"), text


def listings(page, wanted):
    return [text for language, text in blocks(page) if language == wanted]


def commands(script):
    """One by one, without comments. Only a quoted word may still hold a line break."""
    joined = re.sub(r"\s*\\\n\s*", " ", script)
    pieces = re.findall(r"""#.*|&&|((?:"[^"]*"|'[^']*'|(?!&&)[^\n#])+)""", joined)
    return [piece.strip() for piece in pieces if piece.strip()]


def command_lines(page):
    """The words of each command in a block, with `name.{a,b}` as two."""
    lines = (line for script in listings(page, "sh") for line in commands(script))
    return [shlex.split(re.sub(r"(\S+)\{(\S+),(\S+)\}", r"\1\2 \1\3", line)) for line in lines]
