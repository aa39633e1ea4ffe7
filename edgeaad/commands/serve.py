"""`edgeaad serve`: the engine for a host in any language. docs/serve.md defines the protocol."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from numpy.typing import NDArray

from edgeaad.commands.keeping import Keeper, add_keeping_options
from edgeaad.commands.options import add_engine_options
from edgeaad.commands.serve_requests import (
    MAX_BINARY_BYTES,
    MAX_LINE_BYTES,
    PROTOCOL,
    RequestReader,
    as_array,
)
from edgeaad.commands.signals import ending_on_signals
from edgeaad.engine import Decision
from edgeaad.errors import InputError
from edgeaad.files.channels import find_channels
from edgeaad.files.electrodes import electrode_names
from edgeaad.files.model import load_model
from edgeaad.native.envelope import Envelope

MAX_REQUEST_SECONDS = 600  # which bounds the reply
MAX_AUDIO_PEAK = 16  # a float mix may pass full scale, but this is 16-bit counts sent as floats
NO_DECISIONS = '{"decisions": []}'
READ_BYTES = 2**16  # all that a pipe holds; Python would take 4 KiB at a time

_to_json = json.JSONEncoder(check_circular=False).encode


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--fs", type=float, required=True, metavar="HZ", help="the rate of the EEG")
    add("--audio-fs", type=float, metavar="HZ", help="the rate of the audio, if audio is sent")
    add("--talkers", type=int, choices=(2, 3, 4), help="how many there are (default 2)")
    add("--electrodes", metavar="A,B,…", help="the EEG's columns (default: the model's channels)")
    add_engine_options(parser)
    add_keeping_options(parser, record=False)


def main(args: argparse.Namespace) -> None:
    with ending_on_signals(), ExitStack() as stack:
        service = _Service(args, stack)
        stdin = stack.enter_context(os.fdopen(sys.stdin.fileno(), "rb", READ_BYTES, closefd=False))
        requests = RequestReader(stdin, service.widths)
        _send(service.hello())
        while True:
            try:
                request = requests.read()
            except InputError as error:
                _send({"error": str(error), "fatal": True})
                raise
            if request is None:
                return
            service.answer(request)


def _send(message: dict[str, Any] | str) -> None:
    line = message if isinstance(message, str) else _to_json(message)
    sys.stdout.buffer.write(f"{line}\n".encode())
    sys.stdout.buffer.flush()


def _channels(args: argparse.Namespace) -> Sequence[str]:
    if args.electrodes:
        return electrode_names(args.electrodes)
    if args.model:
        return load_model(args.model).channels
    raise InputError("give a --model, or name the EEG's columns with --electrodes A,B,…")


class _Service:
    def __init__(self, args: argparse.Namespace, stack: ExitStack) -> None:
        self._channels, self._audio_fs = _channels(args), args.audio_fs
        n_talkers = args.talkers or len(args.instruments or ()) or 2
        if args.audio_fs is not None:
            Envelope(args.audio_fs, n_talkers, args.fs)  # refuses a bad rate before the hello
        self._keeper = Keeper(args, stack, self._channels, args.fs, n_talkers)
        self._engine = self._keeper.engine
        if self._engine.n_features > 1 and args.audio_fs is None:
            raise InputError("this model needs each instrument's audio: give its rate, --audio-fs")
        columns = list(find_channels(self._channels, self._engine.channels))
        self._columns = None if columns == list(range(len(self._channels))) else columns
        n_talkers = self._engine.n_talkers
        self.widths = {"eeg": len(self._channels), "envelopes": n_talkers, "audio": n_talkers}

    def hello(self) -> dict[str, Any]:
        return {
            "protocol": PROTOCOL,
            "channels": list(self._channels),
            "fs": self._engine.fs,
            "audio_fs": self._audio_fs,
            "n_talkers": self._engine.n_talkers,
            "needs_audio": self._engine.needs_audio,
            "hop": self._engine.hop,
            "max_line_bytes": MAX_LINE_BYTES,
            "max_binary_bytes": MAX_BINARY_BYTES,
            "max_seconds": MAX_REQUEST_SECONDS,
        }

    def answer(self, request: dict[str, Any]) -> None:
        try:
            decisions = self._decide(request)
        except InputError as error:
            _send({"error": str(error), "fatal": False})
        else:
            _send({"decisions": [d.to_dict() for d in decisions]} if decisions else NO_DECISIONS)
            if decisions:
                self._keeper.decided(decisions[-1])

    def _decide(self, request: dict[str, Any]) -> list[Decision]:
        """A request that is refused leaves the engine as it was."""
        if request.keys() == {"new_trial"} and request["new_trial"] is True:
            self._engine.start_trial()
            return []
        if "eeg" not in request or not request.keys() <= self.widths.keys():
            raise InputError(
                'a request has "eeg", with "envelopes" or "audio", or else is {"new_trial": true}'
            )
        arrays = {name: as_array(name, request[name], self.widths[name]) for name in request}
        if len(arrays["eeg"]) > MAX_REQUEST_SECONDS * self._engine.fs:
            raise InputError(f"a request holds {MAX_REQUEST_SECONDS} s at most: split it")
        if "audio" in arrays:
            self._check_audio(arrays["audio"])
        if self._columns:
            arrays["eeg"] = arrays["eeg"][:, self._columns]
        return self._engine.process(**arrays, audio_fs=self._audio_fs)

    def _check_audio(self, audio: NDArray[Any]) -> None:
        if self._audio_fs is None:
            raise InputError("audio needs its rate: start `edgeaad serve` with --audio-fs")
        if audio.dtype.kind == "f" and (abs(audio) > MAX_AUDIO_PEAK).any():
            raise InputError(
                "audio as text or floats has a full scale of 1, and this would be clipped: divide "
                "16-bit samples by 32768, or send them as binary int16"
            )
