"""`evaluate` beyond its defaults, and its report."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from edgeaad import load_model
from edgeaad.commands import main
from support.browser import CHROMIUM, browser_tab
from support.listeners import CHANNELS, easy_trials
from support.waiting import wait_until

MARKUP = "<img src=x onerror=document.title='run'>"
NAMES = (CHANNELS[0], MARKUP, *CHANNELS[2:])


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for listener in ("one", MARKUP):
        Path("set", listener).mkdir(parents=True)
        for i, trial in enumerate(easy_trials()):
            replace(trial, channels=NAMES).save(Path("set", listener, f"trial{i}.npz"))


def evaluated(capsys, *options):
    assert main(["evaluate", "set", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out)


def test_decoders_side_by_side_in_processes_score_as_each_does_alone(capsys):
    both = evaluated(capsys, "--decoder=sr,csp", "--windows=1", "--jobs=2")
    alone = evaluated(capsys, "--decoder=csp", "--windows=1")
    assert (both["decoder"], both["accuracy"]) == ("sr", both["decoders"]["sr"]["accuracy"])
    assert both["decoders"]["csp"]["listeners"] == alone["listeners"]


def test_train_and_evaluate_choose_the_best_channels(capsys):
    options = "--decoder=csp", "--best-channels=2"
    assert evaluated(capsys, *options, "--windows=1")["best_channels"] == {"T7": 1, "T8": 1}
    assert main(["train", "set/one", *options, "-o", "m.eaad"]) == 0
    assert load_model("m.eaad").channels == ("T7", "T8")


def test_a_terminal_gets_a_progress_bar_that_is_wiped(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["evaluate", "set", "--decoder=sr", "--switches"]) == 0
    out, err = capsys.readouterr()
    assert "1/2 sr" in err
    assert err.endswith("\r\x1b[K")
    assert "No switch test: it takes 360 s" in out


def test_a_report_replaces_only_a_report(capsys):
    Path("notes.html").write_text("<!doctype html>\nmine")
    assert main(["evaluate", "set", "--report=notes.html"]) == 2
    assert "is not a report" in capsys.readouterr().err
    assert Path("notes.html").read_text().endswith("mine")
    for window in (1, 2):
        evaluated(capsys, "--decoder=sr", f"--windows={window}", "--report=r.html")
    assert ">2 s<" in Path("r.html").read_text()


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is absent")
def test_the_report_stands_alone_and_shows_names_as_text(capsys, tmp_path):
    options = "--decoder=sr,sr-adaptive", "--control=mismatched-audio", "--switches=40"
    found = evaluated(capsys, *options, "--report=r.html")
    with browser_tab(tmp_path / "profile") as tab:
        tab.open((tmp_path / "r.html").as_uri(), width=360)
        wait_until(lambda: tab.texts("h2") == ["sr", "sr-adaptive"], timeout=60)
        assert tab.evaluate("[document.title, document.images.length]") == ["set", 0]
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert {MARKUP, "mismatched-audio", "markov-chain"} <= set(tab.texts("th"))
        assert f"{found['switches']['moving-mean']['delay']:.1f} s" in tab.texts("td")
        assert tab.texts("td")[0].startswith(f"{found['accuracy'][0]:.1%}*")
        assert tab.texts(".weights span")[0] == MARKUP  # the electrode that responds most
        assert len(tab.texts("svg")) == 3
        urls = [sent["request"]["url"] for sent in tab.seen("Network.requestWillBeSent")]
        assert all(url.endswith("r.html") or url.startswith("data:") for url in urls)
        assert not tab.seen("Log.entryAdded")
