"""The manual names only what exists, and its examples are well formed.

tools/test_manual.py goes on to run them, which takes longer.
"""

import json
import pkgutil
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest

from edgeaad import InputError
from edgeaad.commands import COMMANDS, make_parser
from edgeaad.commands.config import apply_config
from edgeaad.files.labels import read_labels
from support.listeners import easy_model, easy_trial
from support.manual import PAGES, ROOT, blocks, command_lines, listings, prose, spans

DOCS = ROOT / "docs"
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page))):
        scheme, _, path, _, anchor = urlsplit(unquote(link))
        target = page.parent / path if path else page
        if not scheme and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


def refused_commands(page):
    """The prose may leave out a command's operands, and a synopsis has placeholders."""
    in_prose = [shlex.split(span) for span in spans(page) if span.startswith("edgeaad ")]
    for words in command_lines(page) + in_prose:
        if words[0] == "edgeaad":
            filled = [re.sub(r"^[A-Z]$", "2", word.strip("[]…")) for word in words[1:]]
            argv = list(filter(None, filled))
            try:
                with suppress(SystemExit):  # --help
                    make_parser(argv).parse_args(argv)
            except InputError as error:
                if not (words in in_prose and "are required" in str(error)):
                    yield f"{shlex.join(words)}: {error}"


def wrong_uses_of_tools(page):
    """By a tool's text, since importing it would need the peers."""
    for line in [*map(shlex.join, command_lines(page)), *spans(page)]:
        if use := re.search(r"(tools/\w+\.py)(.*)", line):
            source = (ROOT / use[1]).read_text("utf-8") if (ROOT / use[1]).exists() else ""
            modes = re.match(r" '?([a-z|]+)\b", use[2])
            words = OPTION.findall(use[2]) + (modes[1].split("|") if modes else [])
            if not line.startswith("pytest"):
                yield from (f"{use[1]} {word}" for word in words if word not in source)


@cache
def text_of(*patterns):
    paths = (path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file())
    return "\n".join(path.read_text("utf-8") for path in paths)


def unknown_names(page):
    text = page.read_text("utf-8")
    for path in re.findall(r"(?<![\w/])(?:boards|csrc|docs|examples|tests|tools)/[\w./-]*\w", text):
        if not (ROOT / path).exists():
            yield path

    in_c = set(re.findall(r"\w+", text_of("csrc/**/*", "CMakeLists.txt")))
    yield from set(re.findall(r"\b(?:eaad|EAAD)_\w+(?![\w*])", text)) - in_c

    options = set(OPTION.findall(text_of("edgeaad/commands/*.py", "tools/*.py")))
    for span in spans(page):
        if span.startswith(("--", *COMMANDS)):
            yield from set(OPTION.findall(span)) - options
        if name := re.match(r"edgeaad\.(?!(?:h|pc|toml|service|zip)$)[\w.]+", span):
            try:
                pkgutil.resolve_name(name[0])
            except (ImportError, AttributeError):
                yield name[0]


CHECKS = broken_links, refused_commands, wrong_uses_of_tools, unknown_names


@each_page
def test_its_links_commands_and_names_are_real(page):
    assert [fault for check in CHECKS for fault in check(page)] == []


def test_each_kind_of_fault_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The `.npz` file\n[1](a.md#the-npz-file) [2](#gone) [3](b.md) `[4](code)`\n"
        "`edgeaad train`, `--hop`, `--hops`, `edgeaad.Motor`, `eaad_motor`, `tools/motor.py`\n\n"
        "    edgeaad mesd --tau 1 --p 0.6 && edgeaad train \\\n        data  # no -o\n"
        "    python tools/kills.py --seed 1 --gently\n"
    )
    links, commands, tools, names = (list(check(page)) for check in CHECKS)
    assert links == ["#gone", "b.md"]
    assert [command.partition(":")[0] for command in commands] == ["edgeaad train data"]
    assert tools == ["tools/kills.py --gently"]
    assert names == ["tools/motor.py", "eaad_motor", "--hops", "edgeaad.Motor"]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w-]+\.md)\)", prose(PAGES[0])))
    assert listed == {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}


def test_the_python_examples_run_in_order(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(listings(DOCS / "python.md", "python")), {})
    assert " ok 1 " in capsys.readouterr().out  # the stream's listener attends to talker 1


@pytest.mark.parametrize(
    "text",
    [
        *(pytest.param(text, id=page.name) for page in PAGES for text in listings(page, "toml")),
        pytest.param(text_of("boards/pi/edgeaad.toml"), id="the Pi's"),
    ],
)
def test_run_takes_each_config_file(text, tmp_path):
    (tmp_path / "bench.toml").write_text(text, "utf-8")
    args = make_parser(["run"]).parse_args(["run"])
    defaults = dict(vars(args))
    apply_config(tmp_path / "bench.toml", args.parser, args)
    assert vars(args) != defaults


def test_the_file_of_labels_reads(tmp_path):
    (text,) = (text for _, text in blocks(DOCS / "files.md") if text.startswith("start,"))
    (tmp_path / "cues.csv").write_text(text)
    assert set(read_labels(tmp_path / "cues.csv", 200, 1)["attended"]) == {-1, 0, 1}


def shown_json(page, key):
    """The page's lines of JSON that have this key."""
    lines = (line for _, text in blocks(DOCS / page) for line in text.splitlines())
    return [json.loads(line) for line in lines if line.startswith(f'{{"{key}"')]


def test_a_decision_has_the_fields_that_are_shown(cli, tmp_path):
    easy_model().save(tmp_path / "listener.eaad")
    easy_trial(2).save(tmp_path / "trial.npz")
    output = cli("replay", "trial.npz", "--model", "listener.eaad", "--json").stdout
    fields = list(json.loads(output.splitlines()[0]))
    assert [list(decision) for decision in shown_json("running.md", "t")] == [fields]
    (reply,) = shown_json("serve.md", "decisions")
    assert [*reply["decisions"][0], "link", "accuracy"] == fields


def test_serve_converses_as_shown():
    requests = b""
    for request in (shown := shown_json("serve.md", "eeg")):
        requests += json.dumps(request).encode() + b"\n"
        for layout in request.values():
            if "rows" in layout:
                requests += np.zeros((layout["rows"], 2), layout["type"]).tobytes()
    command = [sys.executable, "-m", "edgeaad", "serve", "--fs=125", "--electrodes=T7,T8"]
    requests += b'{"eeg": [1, 2]}\n'
    output = subprocess.check_output([*command, "--audio-fs=16000"], input=requests)
    hello, *replies, refusal = map(json.loads, output.splitlines())
    assert [hello | {"audio_fs": None}] == shown_json("serve.md", "protocol")
    assert replies == [{"decisions": []}] * len(shown) != []
    assert [refusal] == shown_json("serve.md", "error")
