import json
import re
import socket
import sys
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from subprocess import PIPE, Popen
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import soundfile

from edgeaad import Engine
from edgeaad.dsp import SerialDsp
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.live import Step
from edgeaad.monitor import Server
from edgeaad.monitor.server import MAX_CLIENTS, _Handler
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import VirtualDsp
from support.browser import CHROMIUM, browser_tab
from support.streaming import AUDIO_FS, plain_listener
from support.waiting import wait_until

FS = 64
MARKUP = "<img src=x onerror=document.title='run'>"
CHANNELS = ("L1", "L2", "constructor", MARKUP)


class Run:
    """An engine on noise, one of whose channels is flat, and its monitor."""

    def __init__(self, port=0, dsp=None):
        self.engine = Engine(Model.blank(CHANNELS), FS, n_talkers=2)
        self.server = Server(str(port))
        self.feed = self.server.watch(self.engine, dsp)
        self.port = self.server.server_address[1]
        self._rng = np.random.default_rng(0)

    def advance(self, seconds):
        eeg = self._rng.normal(0, 10, (seconds * FS, 4)) * [1, 0, 1, 1]
        decisions = self.engine.process(eeg, self._rng.random((len(eeg), 2)))
        for decision in decisions:
            self.feed.add(decision)
        return decisions

    def request(self, path, method="GET", **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def news(self, after=0):
        return json.loads(self.request(f"/feed?after={after}")[1])


@pytest.fixture
def run():
    run = Run()
    with run.server:
        yield run


def test_the_feed_gives_the_last_three_minutes_in_short_replies(run):
    assert run.news()["decisions"] == []
    decisions = run.advance(400)
    first = run.news()
    second = run.news(first["decisions"][-1]["number"])
    assert (first["more"], second["more"]) == (True, False)
    served = first["decisions"] + second["decisions"]
    assert len(served) == 180
    for row, decision in zip(served, decisions[-180:], strict=True):
        assert row.items() >= decision.to_dict().items()


def test_latency_is_the_slowest_call_of_each_window(run):
    for n, seconds in ((FS // 2, 0.25), (FS // 2 + 8, 0.125), (FS, 0.0625)):
        decisions = run.engine.process(np.ones((n, 4)), np.ones((n, 2)))
        run.feed.time_step(Step(None, decisions, seconds))
        for decision in decisions:
            run.feed.add(decision)
    assert [row["latency"] for row in run.news()["decisions"]] == [0.25, 0.0625]


def test_it_is_read_only_and_private(run):
    assert run.server.server_address[0] == "127.0.0.1"
    for method in ("POST", "PUT", "DELETE"):
        assert run.request("/feed", method)[0] == 501
    for path in ("/server.py", "/../feed.py", "/feed?after=x", "/feed/"):
        assert run.request(path)[0] == 404
    for host in ("example.invalid", "localhost.example.invalid:80", "127.0.0.1.invalid", ""):
        assert run.request("/feed", Host=host)[0] == 403
    for host in ("localhost", "LOCALHOST:9000", "[::1]:9000", "[::1]"):
        assert run.request("/feed", Host=host)[0] == 200


def test_stalled_clients_neither_pile_up_nor_lock_others_out(run, capfd, monkeypatch):
    monkeypatch.setattr(_Handler, "timeout", None)  # so that only the limit can drop them
    before = threading.active_count()
    with ExitStack() as stack:
        for i in range(2 * MAX_CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", run.port)))
            client.sendall([b"", b"GET / HTTP/1.1\r\nHo", b"\xff" * 50_000][i % 3])
        run.advance(3)
        assert len(run.news()["decisions"]) == 3
        wait_until(lambda: threading.active_count() <= before + MAX_CLIENTS)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("address", ["", "http", "70000", "-1", "127.0.0.1", "a b:80"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="PORT or IP:PORT"):
        Server(address)


def test_a_port_in_use_is_refused_before_any_device_is_opened(run, refused):
    options = "--board", "cyton", "--port", "absent", "--monitor", f"localhost:{run.port}"
    assert "the port is in use" in refused("run", *options)


def test_run_serves_the_decisions_that_it_prints(tmp_path):
    trial = plain_listener(120)
    soundfile.write(tmp_path / "talkers.wav", trial.audio, AUDIO_FS)
    (tmp_path / "bench.toml").write_text("monitor = 0")
    with CytonEmulator([trial.eeg], daisy=True, speed=4) as board, VirtualDsp() as dsp:
        options = f"--board cyton-daisy --driver serial --port {board.port} --dsp {dsp.port} "
        options += "--audio talkers.wav --config bench.toml --json"
        command = [sys.executable, "-m", "edgeaad", "run", *options.split()]
        with Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as process:
            try:
                (url,) = re.findall(r"http://127.0.0.1:\d+/", process.stderr.readline())
                printed = [json.loads(process.stdout.readline()) for _ in range(3)]
                with build_opener(ProxyHandler({})).open(url + "feed", timeout=20) as response:
                    served = json.load(response)["decisions"]
            finally:
                process.terminate()
            assert process.wait(20) == 0
    for line, row in zip(printed[:2], served[:2], strict=True):
        assert (row["t"], row["scores"]) == (line["t"], line["scores"])
        assert row["latency"] > 0


@pytest.fixture
def tab(tmp_path):
    if not CHROMIUM:
        pytest.skip("Chromium is absent")
    with browser_tab(tmp_path) as tab:
        yield tab


def test_the_page_follows_a_run_on_a_phone_until_it_stops_and_then_the_next(tab):
    with VirtualDsp() as device, SerialDsp(device.port, 2) as dsp:
        wait_until(lambda: dsp.state == "connected")
        run = Run(dsp=dsp)
        with run.server:
            run.advance(130)
            tab.open(run.server.url, width=360)
            wait_until(lambda: tab.texts("#clock") == ["0:02:10"], timeout=60)
            run.advance(1)
            wait_until(lambda: tab.texts("#clock") == ["0:02:11"])

            assert tab.texts("#electrodes b") == list(CHANNELS)
            assert tab.texts("#electrodes span") == ["good", "flat", "good", "good"]
            assert (tab.texts("img"), tab.evaluate("document.title")) == ([], "edgeaad")
            assert tab.texts("#status") == ["Learning"]
            assert tab.texts("#link") == ["connected"]
            assert all(text.endswith(" ms") for text in tab.texts("#round-trip, #latency"))
            gains = tab.evaluate("document.querySelector('#gains .line').getAttribute('d')")
            assert gains.count("L") == 130
            assert tab.evaluate("document.documentElement.scrollWidth") == 360
            assert tab.seen("Runtime.exceptionThrown") + tab.seen("Log.entryAdded") == []
            urls = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
            assert all(url.startswith((run.server.url, "data:")) for url in urls)
            assert tab.evaluate("try { document.body.innerHTML = '<b>' } catch { 'refused' }") == (
                "refused"
            )
            wait_until(lambda: tab.texts("#connection") == ["stalled"])

    wait_until(lambda: tab.texts("#connection") == ["disconnected"])
    assert tab.evaluate("document.getElementById('alert').offsetHeight") > 0
    following = Run(run.port)
    with following.server:
        following.advance(2)
        wait_until(lambda: tab.texts("#clock, #link") == ["0:00:02", "none"])
