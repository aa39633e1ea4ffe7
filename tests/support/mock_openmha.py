"""A stand-in for openMHA's control port on loopback, with one gain plugin of two channels."""

import socket
import socketserver
import threading
import time
from contextlib import suppress

VARIABLE = "mha.attention.gains"


class _Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.clients.append(self.connection)
        with suppress(OSError):
            for line in self.rfile:
                reply = self.server.answer(line.decode().strip()).encode()
                self.wfile.write(reply[:5])  # TCP may split a reply anywhere
                self.wfile.write(reply[5:])

    disable_nagle_algorithm = True


class MockOpenMha(socketserver.ThreadingTCPServer):
    """Like the real one, it sets gains at once, refuses those out of range, and keeps them."""

    def __init__(self, gains=(0.0, 0.0), lowest=-16):
        super().__init__(("127.0.0.1", 0), _Conversation)
        self.url = f"openmha://127.0.0.1:{self.server_address[1]}/{VARIABLE}"
        self.gains, self.lowest, self.history, self.clients = list(gains), lowest, [], []

    def answer(self, command):
        if command == f"{VARIABLE}?val":
            return f"[{' '.join(f'{gain:g}' for gain in self.gains)}]\n(MHA:success)\n"
        name, _, value = command.partition("=")
        if name != VARIABLE:
            return "(mha_parser) Invalid entry\n(MHA:failure)\n"
        gains = [float(word) for word in value.strip("[]").split()]
        if len(gains) != 2 or any(gain < self.lowest or gain > 16 for gain in gains):
            return "(gain) Wrong number of gains, or out of range\n(MHA:failure)\n"
        self.gains = gains
        self.history.append((time.monotonic(), *gains))
        return "(MHA:success)\n"

    def hang_up(self):
        for client in self.clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.hang_up()
        self.server_close()
