"""`edgeaad replay`: the live engine on a recording. It never reads the labels."""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path

from edgeaad.commands.display import DecisionDisplay
from edgeaad.commands.options import add_engine_options, open_dsp, open_engine
from edgeaad.commands.reading import add_reading_options, load
from edgeaad.engine.inputs import stream_of
from edgeaad.errors import InputError

HANDSHAKE_S = 5.0


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, help="a file of EEG, in any supported format")
    add("--dsp", metavar="PORT", help="also send the gains to a DSP")
    add("--realtime", action="store_true", help="take as long as the recording did")
    add_engine_options(parser)
    add_reading_options(parser, audio=True)


def main(args: argparse.Namespace) -> None:
    recording = load(args.recording, args, labels=False)
    engine, columns = open_engine(args, recording.channels, recording.fs, recording.n_talkers)
    if engine.needs_audio and not recording.n_talkers:
        raise InputError(
            f"{args.recording} has no envelopes or audio: give --audio, or a direction model"
        )
    recording = recording.pick([recording.channels[column] for column in columns])

    with ExitStack() as stack:
        dsp = stack.enter_context(open_dsp(args.dsp, engine)) if args.dsp else None
        if dsp and not dsp.wait_connected(HANDSHAKE_S):
            raise InputError(f"no DSP answers on {args.dsp}; check the port and its firmware")
        display = stack.enter_context(DecisionDisplay(args.json, live=args.realtime))
        start = time.monotonic()
        for block in stream_of(recording, engine.needs_audio):
            for decision in engine.process_counts(*block):
                if args.realtime:
                    time.sleep(max(start + decision.t - time.monotonic(), 0))
                if dsp:
                    dsp.set_gains(decision.gains_db)
                display.show(decision, link=dsp.state if dsp else "none")
