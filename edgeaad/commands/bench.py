"""`edgeaad bench`: latency and load of the live path on this device."""

import argparse
import json
import math
import platform
import resource
import sys
from contextlib import ExitStack
from typing import Any

import numpy as np

from edgeaad.checks.latency import STOPPED_ANSWERING, Stopwatch, Timings
from edgeaad.commands.options import add_engine_options, engine_settings, seconds
from edgeaad.dsp import SerialDsp, require_answer
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.files.model import load_model
from edgeaad.live import POLL_SECONDS
from edgeaad.native.binding import Isa
from edgeaad.simulation.dsp import VirtualDsp

DEFAULT_CHANNELS = 16
DEFAULT_SECONDS, MAX_SECONDS = 600, 7200
DEADLINE_SECONDS = 30  # without --duration, so that a slow device answers within a minute too
MAX_LOAD = 0.5  # the rest of the core is for the devices' threads
BAR_WIDTH = 40
VERDICTS = {
    "within": "within the budget of {budget_us:g} µs at p99.",
    "over": "over the budget of {budget_us:g} µs at p99, but it keeps up with the signal.",
    "too-slow": "too slow to keep up safely. Try fewer channels or a lower audio rate.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--n-channels", type=int, metavar="N", help="default: the model's, or 16")
    add("--fs", type=int, default=125, metavar="HZ", help="of the EEG (default %(default)s)")
    add("--talkers", type=int, metavar="N", help="default: the model's, or 2")
    add("--audio-fs", type=int, default=16000, metavar="HZ", help="default: %(default)s")
    add("--duration", type=int, metavar="S", help="of signal (default 600, or what 30 s allow)")
    add("--realtime", action="store_true", help="wait between blocks, so that the caches cool")
    add("--dsp", metavar="PORT", help="time this DSP, at neutral gains (default: a virtual one)")
    add("--budget", type=seconds, default=0.001, metavar="S", help="end to end (default 0.001)")
    add("--isa", type=str.upper, choices=Isa.__members__, default="BEST", help="instruction set")
    add_engine_options(parser)


def main(args: argparse.Namespace) -> None:
    isa = Isa[args.isa].resolve()
    engine = _make_engine(args, isa)
    shortest = math.ceil(engine.hop) + 1
    if args.duration is not None and not shortest <= args.duration <= MAX_SECONDS:
        raise InputError(f"--duration must be {shortest} to {MAX_SECONDS} seconds")
    stopwatch = Stopwatch(engine, args.audio_fs, isa)
    with ExitStack() as stack:
        port = args.dsp or stack.enter_context(VirtualDsp(engine.n_talkers)).port
        dsp = stack.enter_context(SerialDsp(port, engine.n_talkers))
        require_answer(dsp, port)
        if not (hello := dsp.hello):
            raise InputError(STOPPED_ANSWERING)
        glide = hello.limit_db / hello.slew_db_per_s
        deadline = math.inf if args.duration else DEADLINE_SECONDS
        timings = stopwatch.run(dsp, args.duration or DEFAULT_SECONDS, deadline, args.realtime)
    report = {
        "machine": platform.machine(),
        "isa": isa.name.lower(),
        "branches": [part.branch.kind.name.lower() for part in engine.model.parts],
        "adapting": args.adapt or not args.model,
        "n_channels": len(engine.channels),
        "fs": args.fs,
        "n_talkers": engine.n_talkers,
        "audio_fs": args.audio_fs if engine.needs_audio else None,
        "dsp": args.dsp or "virtual",
        "realtime": args.realtime,
        **_summarise(timings, args.budget),
        "waiting": {"poll": POLL_SECONDS, "window": engine.hop, "glide": glide},
        "engine_bytes": engine.state_bytes,
        "peak_resident_bytes": _peak_resident_bytes(),
    }
    print(json.dumps(report) if args.json else _describe(report))


def _make_engine(args: argparse.Namespace, isa: Isa) -> Engine:
    model = load_model(args.model) if args.model else None
    n_channels = len(args.channels) if args.channels else args.n_channels
    if model is None and n_channels is None:
        n_channels = DEFAULT_CHANNELS
    shape = {"n_channels": n_channels, "n_talkers": args.talkers}
    return Engine(model, args.fs, isa=isa, **shape, **engine_settings(args))


def _peak_resident_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _summarise(timings: Timings, budget: float) -> dict[str, Any]:
    end_to_end, load = _spread(timings.end_to_end), sum(timings.processor) / timings.signal
    verdict = "within" if end_to_end["p99"] <= budget * 1e6 else "over"
    return {
        "duration": timings.signal,
        "stages_us": {name: _spread(times) for name, times in timings.stages.items() if times},
        "end_to_end_us": end_to_end,
        "processor_us": _spread(timings.processor),
        "histogram": _histogram(timings.end_to_end),
        "round_trip_us": _spread(timings.round_trip),
        "load": load,
        "budget_us": budget * 1e6,
        "verdict": verdict if load <= MAX_LOAD else "too-slow",
    }


def _spread(times: list[float]) -> dict[str, float]:
    """Each is a time that was measured, so with few of them p99 is the worst."""
    values = np.percentile(times, [50, 99, 100], method="higher") * 1e6
    return dict(zip(("p50", "p99", "worst"), values.round(1).tolist(), strict=True))


def _histogram(times: list[float]) -> list[dict[str, int]]:
    """Each bin is twice as wide as the last, so that one stall does not flatten the rest."""
    octaves = np.ceil(np.log2(np.maximum(np.array(times) * 1e6, 1))).astype(int)
    counts = np.bincount(octaves).tolist()
    return [{"up_to_us": 2**i, "count": counts[i]} for i in range(octaves.min(), len(counts))]


def _describe(report: dict[str, Any]) -> str:
    def row(name: str, spread: dict[str, float]) -> str:
        return f"  {name:<42}" + "".join(f"{value:8.0f}" for value in spread.values())

    def bar(up_to_us: int, count: int) -> str:
        return f"  up to {up_to_us:7} µs {count:6} {'#' * math.ceil(BAR_WIDTH * count / most)}"

    most = max(entry["count"] for entry in report["histogram"])
    waiting = report["waiting"]
    audio = f" at {report['audio_fs']} Hz" if report["audio_fs"] else ""
    lines = [
        f"{report['duration']:.0f} s of noise: {report['n_channels']} channels at {report['fs']} Hz"
        f", {report['n_talkers']} talkers{audio}",
        f"Decoder: {' + '.join(report['branches'])}{', adapting' if report['adapting'] else ''}. "
        f"Processor: {report['machine']}, with {report['isa']}.",
        "",
        f"{'Computing delay, µs':<44}     p50     p99   worst",
        *(row(name, spread) for name, spread in report["stages_us"].items()),
        row("end to end: last block to frame written", report["end_to_end_us"]),
        row("any block, by processor time alone", report["processor_us"]),
        row(f"round trip to the DSP ({report['dsp']})", report["round_trip_us"]),
        "",
        "Decisions by their delay from end to end",
        *(bar(**entry).rstrip() for entry in report["histogram"]),
        "",
        "Evidence delay, which no processor shortens",
        f"  A window lasts {waiting['window']:g} s, and its last block waits up to "
        f"{waiting['poll'] * 1000:g} ms to be read.",
        "  A change of attention takes many windows to show: `edgeaad evaluate` says how long.",
        f"  The DSP then glides over its whole range in {waiting['glide']:.2g} s.",
        "",
        f"Load: {report['load']:.2%} of one core. Memory: {report['engine_bytes'] / 1024:.0f} KiB "
        f"in the engine, {report['peak_resident_bytes'] / 1e6:.0f} MB in all.",
        f"Verdict: {VERDICTS[report['verdict']].format_map(report)}",
    ]
    return "\n".join(lines)
