"""`edgeaad bench`: latency and load of the adapting engine on this device."""

import argparse
import json
import time
from typing import Any

import numpy as np

from edgeaad.dsp import SerialDsp
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.native.binding import Isa
from edgeaad.native.envelope import Envelope
from edgeaad.simulation.dsp import VirtualDsp

BLOCKS_PER_SECOND = 25
LOOP_S = 7  # of noise, played over and over
MAX_DURATION_S = 86400
BUDGET_US = 1000
HANDSHAKE_S = 5


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--n-channels", type=int, default=16, metavar="N", help="default: %(default)s")
    add("--fs", type=int, default=125, metavar="HZ", help="of the EEG (default %(default)s)")
    add("--talkers", type=int, default=2, metavar="N", help="default: %(default)s")
    add("--audio-fs", type=int, default=16000, metavar="HZ", help="default: %(default)s")
    add("--duration", type=int, default=1200, metavar="S", help="of signal (default %(default)s)")
    add("--isa", type=str.upper, choices=Isa.__members__, default="BEST", help="instruction set")


def main(args: argparse.Namespace) -> None:
    if not 1 <= args.duration <= MAX_DURATION_S:
        raise InputError(f"--duration must be 1 to {MAX_DURATION_S} seconds")
    isa = Isa[args.isa].resolve()
    shape = {"n_channels": args.n_channels, "n_talkers": args.talkers, "audio_fs": args.audio_fs}
    engine = Engine(None, args.fs, isa=isa, **shape)
    Envelope(args.audio_fs, args.talkers, args.fs)  # refuses a bad rate before noise is made at it
    blocks = _noise_blocks(args)
    with VirtualDsp(args.talkers) as far_end, SerialDsp(far_end.port, args.talkers) as dsp:
        if not dsp.wait_connected(HANDSHAKE_S):
            raise InputError("the virtual DSP does not answer; is this device overloaded?")
        every_block, to_frame = _time_blocks(engine, dsp, blocks, args.duration * BLOCKS_PER_SECOND)
    report = {
        **shape,
        "fs": args.fs,
        "duration": args.duration,
        "isa": isa.name.lower(),
        "block_us": _spread(every_block),
        "block_to_frame_us": _spread(to_frame),
        "load": sum(every_block) / args.duration,
        "engine_bytes": engine.state_bytes,
    }
    print(json.dumps(report) if args.json else _describe(report))


def _noise_blocks(args: argparse.Namespace) -> list[tuple[Any, Any]]:
    """The engine does the same work whatever the signals hold, so noise will do."""
    rng = np.random.default_rng(0)
    eeg = rng.normal(0, 20, (LOOP_S * args.fs, args.n_channels))
    audio = rng.normal(0, 0.1, (LOOP_S * args.audio_fs, args.talkers)).astype(np.float32)
    cuts = np.arange(1, LOOP_S * BLOCKS_PER_SECOND)
    eeg_blocks = np.split(eeg, cuts * args.fs // BLOCKS_PER_SECOND)
    return list(
        zip(eeg_blocks, np.split(audio, cuts * args.audio_fs // BLOCKS_PER_SECOND), strict=True)
    )


def _time_blocks(
    engine: Engine, dsp: SerialDsp, blocks: list[tuple[Any, Any]], n_blocks: int
) -> tuple[list[float], list[float]]:
    """The seconds that each block took, and those of the blocks that ended with a frame."""
    every_block, to_frame = [], []
    for i in range(n_blocks):
        eeg, audio = blocks[i % len(blocks)]
        start = time.perf_counter()
        decisions = engine.process(eeg, audio=audio)
        for decision in decisions:
            dsp.set_gains(decision.gains_db)
        every_block.append(time.perf_counter() - start)
        if decisions:
            to_frame.append(every_block[-1])
            time.sleep(0.002)  # the frame is answered before the next one, as it is in real time
    return every_block, to_frame


def _spread(seconds: list[float]) -> dict[str, float]:
    values = np.percentile(seconds, [50, 99, 100]) * 1e6
    return dict(zip(("p50", "p99", "worst"), values.round(1).tolist(), strict=True))


def _describe(report: dict[str, Any]) -> str:
    def row(name: str, key: str) -> str:
        return f"{name:<38}" + "".join(f"{value:9.0f}" for value in report[key].values())

    verdict = "within" if report["block_to_frame_us"]["p99"] < BUDGET_US else "over"
    return f"""\
{report["duration"]} s of noise: {report["n_channels"]} channels at {report["fs"]} Hz, \
{report["n_talkers"]} talkers at {report["audio_fs"]} Hz, adapting, on {report["isa"]}

{"Computing time, µs":<38}      p50      p99    worst
{row("each block of 40 ms", "block_us")}
{row("a window's last block to frame written", "block_to_frame_us")}

That is {verdict} the budget of {BUDGET_US} µs at p99. Gathering evidence takes seconds more.
Load: {report["load"]:.3%} of one core. Engine memory: {report["engine_bytes"] / 1024:.0f} KiB."""
