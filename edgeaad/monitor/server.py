"""Serves the page and its feed, at a cost that no client can raise."""

import base64
import errno
import hashlib
import json
import logging
import os
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from io import BytesIO
from ipaddress import IPv4Address, IPv6Address, ip_address
from socketserver import ThreadingTCPServer
from typing import Any

from edgeaad.dsp import Dsp
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.monitor.feed import Feed

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
MAX_CLIENTS = 16
CLIENT_TIMEOUT_SECONDS = 5.0
SECONDS_BETWEEN_REQUESTS = 0.02  # the server shares an interpreter with the decision loop
MAX_REQUEST_BYTES = 16384
POLL_SECONDS = 0.1

_REMEDIES: dict[int | None, str] = {
    errno.EADDRINUSE: "the port is in use; stop the other run, or choose another port",
    errno.EACCES: "permission denied; choose a port above 1023",
    errno.EADDRNOTAVAIL: "this machine has no such address; give one of its own, or 0.0.0.0",
}


def _parse_host(host: str) -> IPv4Address | IPv6Address:
    return ip_address(LOOPBACK if host.lower() == "localhost" else host.strip("[]"))


def _parse_address(address: str) -> tuple[IPv4Address | IPv6Address, int]:
    host, _, port = address.rpartition(":")
    with suppress(ValueError):
        if 0 <= int(port) < 2**16:
            return _parse_host(host or LOOPBACK), int(port)
    raise InputError(
        f"the monitor's address must be PORT or IP:PORT, such as 8350 or 0.0.0.0:8350, "
        f"not {address}"
    )


def _names_loopback(host_header: str) -> bool:
    """On any port, since an SSH tunnel may have its own."""
    try:
        return _parse_host(re.sub(r":\d+$", "", host_header)).is_loopback
    except ValueError:
        return False


def _content_policy(page: str) -> str:
    """Allows the page's own script and style, and its feed."""
    rules = ["default-src 'none'", "connect-src 'self'", "img-src data:"]
    rules += [f"{name} 'none'" for name in ("base-uri", "form-action", "frame-ancestors")]
    for tag, text in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL):
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return "; ".join([*rules, "require-trusted-types-for 'script'"])


class Server(ThreadingTCPServer):
    """Takes `address`, `[HOST:]PORT`, at once, and answers from `watch` to the end of its block."""

    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # on Windows it would let two runs share the port
    request_queue_size = 4 * MAX_CLIENTS
    feed: Feed

    def __init__(self, address: str) -> None:
        host, port = _parse_address(address)
        self.is_private = host.is_loopback
        self.page = (files("edgeaad.monitor") / "page.html").read_text("utf-8")
        self.content_policy = _content_policy(self.page)
        self._clients: deque[socket.socket] = deque()
        self._thread = threading.Thread(
            target=self.serve_forever, args=[POLL_SECONDS], name="monitor", daemon=True
        )
        self.address_family = socket.AF_INET if host.version == 4 else socket.AF_INET6
        try:
            super().__init__((str(host), port), _Handler)
        except OSError as error:
            remedy = _REMEDIES.get(error.errno, error.strerror)
            raise InputError(f"cannot serve the monitor on {address}: {remedy}") from error
        name = socket.gethostname() if host.is_unspecified else str(host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self.server_address[1]}/"

    def watch(self, engine: Engine, dsp: Dsp | None) -> Feed:
        """Start answering, and return the feed to which the caller adds each decision."""
        self.feed = Feed(engine, dsp)
        self._thread.start()
        log.info("the monitor is at %s", self.url)
        if not self.is_private:
            log.warning("anyone on the network can see the monitor: it has no password")
        return self.feed

    def __exit__(self, *exception: object) -> None:
        if self._thread.is_alive():
            self.shutdown()
        self._drop_clients(keep=0)
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._drop_clients(keep=MAX_CLIENTS - 1)
        self._clients.append(request)
        super().process_request(request, client_address)
        time.sleep(SECONDS_BETWEEN_REQUESTS)

    def _drop_clients(self, keep: int) -> None:
        """The oldest go, so that clients that stall can neither pile up nor lock others out."""
        self._clients = deque(client for client in self._clients if client.fileno() >= 0)
        while len(self._clients) > keep:
            with suppress(OSError):
                self._clients.popleft().shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a client of the monitor failed", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = CLIENT_TIMEOUT_SECONDS

    def setup(self) -> None:
        """Parse only so many bytes: http.server on its own would take megabytes of headers."""
        super().setup()
        head = b""
        with self.rfile as stream:
            while line := stream.readline(MAX_REQUEST_BYTES - len(head)):
                head += line
                if line.isspace():
                    break
        self.rfile = BytesIO(head)

    def do_GET(self) -> None:
        # A foreign name means that some site has pointed its own name at this machine.
        if self.server.is_private and not _names_loopback(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost")
        elif self.path == "/":
            self._send("text/html; charset=utf-8", self.server.page)
        elif query := re.fullmatch(r"/feed(?:\?after=([0-9]{1,15}))?", self.path):
            self._send("application/json", json.dumps(self.server.feed.after(int(query[1] or 0))))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self) -> None:
        self.send_header("Content-Security-Policy", self.server.content_policy)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def version_string(self) -> str:
        return "edgeaad"

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: the terminal belongs to the decisions."""
