"""`edgeaad info`: what a recording, a model or an audio file holds."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeaad.commands.options import add_channels_option
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.files.audio import open_audio
from edgeaad.files.dataset import AUDIO_SUFFIXES
from edgeaad.files.model import Model, is_model, load_model
from edgeaad.files.readers import find_format
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.files.text import printable

UNITS = {
    **dict.fromkeys(["fs", "audio_fs"], "Hz"),
    **dict.fromkeys(["duration", "audio_duration", "longest_gap", "audio_delay"], "s"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="EEG in any supported format, a model, or audio")
    parser.add_argument(
        "--attention",
        type=Path,
        metavar="RECORDING",
        help="for a stanet model, how much it attends to each electrode in this EEG",
    )
    add_channels_option(parser)
    add_reading_options(parser, audio=True, labels=True)


def main(args: argparse.Namespace) -> None:
    path = args.file
    format_ = find_format(path) if path.is_file() else None
    if args.attention:
        facts = _describe_attention(load_model(path), args)
    elif not format_ and path.suffix.lower() in AUDIO_SUFFIXES:
        facts = _describe_audio(path)
    elif not format_ and (path.suffix.lower() == ".eaad" or is_model(path)):
        facts = _describe_model(load_model(path))
    else:
        recording = load(path, args, channels=args.channels)
        facts = {"format": format_ and format_.name, **describe_recording(recording)}
    show({"file": str(path), **facts}, args.json)


def describe_recording(recording: Recording) -> dict[str, Any]:
    r = recording
    lost = np.isnan(r.eeg).any(axis=1)
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
    gaps = edges[1::2] - edges[::2]
    return {
        "kind": "recording",
        "fs": r.fs,
        "channels": r.channels,
        "n_samples": len(r.eeg),
        "duration": r.duration,
        "lost_samples": int(gaps.sum()),
        "gaps": len(gaps),
        "longest_gap": int(gaps.max(initial=0)) / r.fs,
        "n_talkers": r.n_talkers,
        "sources": r.sources,
        "tags": r.tags,
        "audio_fs": r.audio_fs,
        "audio_duration": len(r.audio) / r.audio_fs if r.audio is not None and r.audio_fs else None,
        "attended": _seconds_by_label(r.attended, r.fs),
        "direction": _seconds_by_label(r.direction, r.fs),
    }


def _seconds_by_label(labels: NDArray[Any] | None, fs: float) -> dict[int, float] | None:
    if labels is None:
        return None
    counts = np.bincount(labels[labels != UNKNOWN]).tolist()
    return {label: count / fs for label, count in enumerate(counts) if count}


def _describe_model(model: Model) -> dict[str, Any]:
    return {
        "kind": "model",
        "decoder": "whitened" if model.companions else model.branch.kind.name.lower(),
        "branches": [part.branch.kind.name.lower() for part in model.parts],
        "channels": model.channels,
        "needs_audio": model.needs_audio,
        "instruments": model.instruments or None,
        "fs": model.branch.front_end.rate,
        "bands": [f"{low:g}-{high:g}" for low, high in model.branch.front_end.bands],
        "reference": model.branch.reference.name.lower(),
        "audio_delay": model.branch.front_end.delay if model.needs_audio else None,
        "unproven": model.branch.unproven,
    }


def _describe_attention(model: Model, args: argparse.Namespace) -> dict[str, Any]:
    from edgeaad.decoders.stanet import Stanet  # the decoders would slow every other use

    weights = Stanet.electrode_weights(model, load(args.attention, args, channels=model.channels))
    by_channel = dict(zip(model.channels, weights.round(3).tolist(), strict=True))
    ranked = {name: by_channel[name] for name in sorted(by_channel, key=lambda n: -by_channel[n])}
    worded = [f"{name} {weight:.2f}" for name, weight in ranked.items()]
    return {**_describe_model(model), "attention": ranked if args.json else worded}


def _describe_audio(path: Path) -> dict[str, Any]:
    with open_audio(path) as file:
        return {
            "kind": "audio",
            "format": f"{file.format} {file.subtype}",
            "fs": file.samplerate,
            "n_talkers": file.channels,
            "n_samples": file.frames,
            "duration": file.frames / file.samplerate,
        }


def show(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(facts))
        return
    for name, value in facts.items():
        if value is not None:
            line = f"{name.replace('_', ' '):16}{_worded(value)} {UNITS.get(name, '')}"
            print(printable(line).rstrip())


def _worded(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:g}"
        case dict():
            return ", ".join(f"{label} for {seconds:g} s" for label, seconds in value.items())
        case list() | tuple():
            return ", ".join(value)
    return str(value)
