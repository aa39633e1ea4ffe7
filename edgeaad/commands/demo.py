"""`edgeaad demo`: the whole live path, on a simulated listener."""

import argparse
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from edgeaad.commands.options import open_dsp
from edgeaad.commands.signals import ending_on_signals
from edgeaad.commands.timeline import add_simulation_options, music_strength, timeline_row
from edgeaad.decoders import Music, Whitened
from edgeaad.engine import Decision, Engine
from edgeaad.evaluation.following import Following, following
from edgeaad.files.atomic import check_new
from edgeaad.live import LiveLoop
from edgeaad.native.binding import Int16
from edgeaad.native.quantize import quantize_audio
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.music import MusicListener
from edgeaad.simulation.repertoire import Band, solos
from edgeaad.simulation.rig import Rig
from edgeaad.sources.audio import RecordedAudio
from edgeaad.sources.board import open_board

TRAINING_TRIALS, TRIAL_SECONDS = 10, 180
TRAINING_MINUTES = TRAINING_TRIALS * TRIAL_SECONDS // 60
STRETCH_SECONDS = 180  # the gains take most of a minute to follow a switch
DURATION = 4 * STRETCH_SECONDS
ROW_SECONDS = 20
DSP_ANSWER_SECONDS = 5.0
TALKERS, DUET = ("talker 0", "talker 1"), ("piano", "bass")
MUSIC_STRENGTH = 2.0  # at the calibrated one, the gains stay neutral for most of the demo

PATH = """\
Now a new trial of {minutes} minutes, sped up as much as {speed:g} times, down the live path:

  emulated Cyton+Daisy -> serial reader -> aligner -> engine -> serial link -> virtual DSP
  two synthetic {sources:-<27}^

These are the gains in the DSP. The arrow marks the {noun} that the listener attends to.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_simulation_options(parser, speed=80)
    parser.add_argument("--music", action="store_true", help="a duet instead of two talkers")


def main(args: argparse.Namespace) -> None:
    if args.mix:
        check_new(args.mix, args.force)
    strength = music_strength(args, MUSIC_STRENGTH)
    kind = partial(MusicListener, strength=strength) if args.music else Listener
    listener = kind(args.seed, args.preset)
    names, noun = (DUET, "instrument") if args.music else (TALKERS, "talker")
    rig = Rig(
        listener,
        DURATION,
        switch_every=STRETCH_SECONDS,
        speed=args.speed,
        audio=_duet() if args.music else None,
        audio_fs=Band.audio_fs if args.music else None,
        mix=args.mix,
    )

    def say(text: str) -> None:
        if not args.json:
            print(text, flush=True)

    say(f"The listener is simulated (preset {args.preset}, seed {args.seed}); no device is used.")
    if args.music:
        say(f"Their response to music is {strength:g} times the calibrated one (--strength).")
    say(f"Training a decoder on {TRAINING_MINUTES} minutes of their EEG.")
    engine = _trained_engine(listener)

    say(
        PATH.format(
            minutes=DURATION // 60, speed=args.speed, noun=noun, sources=f"{noun}s -> envelopes "
        )
    )
    attended, gains_db = [], []
    started = time.monotonic()
    with ending_on_signals(), ExitStack() as stack:
        for decision in _connect(rig, engine, stack):
            attended.append(rig.attended(decision.t - engine.hop / 2))
            gains_db.append(rig.dsp.gains_db)
            if attended[-2:-1] not in ([], attended[-1:]):
                say(f"        the listener turns to {names[attended[-1]]}")
            if decision.t % ROW_SECONDS < engine.hop:
                remark = "" if decision.status == "ok" else f"  {decision.status}"
                say(timeline_row(decision.t, attended[-1], gains_db[-1], names) + remark)
    if len(attended) * engine.hop < DURATION:  # terminated
        return

    result = following(np.array(attended), np.array(gains_db), engine.hop)
    elapsed = time.monotonic() - started
    say(_summary(result, elapsed, noun))
    if result.neutral > 0.5:
        say("This listener's EEG gives weak evidence, and without evidence the gains stay neutral.")
    if args.mix:
        say(f"What the listener heard is in {args.mix}.")
    if args.json:
        about = {"simulated": True, "preset": args.preset, "seed": args.seed}
        about |= {"instruments": DUET, "strength": strength} if args.music else {}
        timing = {"training_seconds": 60 * TRAINING_MINUTES, "duration": DURATION}
        series = {"attended": attended, "gains_db": gains_db}
        print(json.dumps(about | timing | {"speed": DURATION / elapsed} | vars(result) | series))


def _duet() -> Int16:
    """One part at a time is held as floats, which take twice the room."""
    return np.hstack([quantize_audio(Band().part(name, DURATION, 0)[:, None], 1) for name in DUET])


def _trained_engine(listener: Listener) -> Engine:
    if isinstance(listener, MusicListener):
        heard = solos(listener, Band(), DUET, TRAINING_TRIALS // len(DUET), TRIAL_SECONDS)
        decoder = Music()  # not `fit`, which also prepares for separation and so needs scipy
        model = decoder.build(listener.channels, list(map(decoder.summarise, heard)), 1.0)
        return Engine(model, listener.fs, instruments=DUET)
    trials = [listener.trial(TRIAL_SECONDS, attended=k % 2) for k in range(TRAINING_TRIALS)]
    return Engine(Whitened().fit(trials).model_, listener.fs, n_talkers=2)


def _connect(rig: Rig, engine: Engine, stack: ExitStack) -> Iterator[Decision]:
    """Wire the parts up as `edgeaad run` does, and start them."""
    stack.enter_context(rig)
    board = stack.enter_context(closing(open_board("cyton-daisy", rig.board.port, "serial")))
    dsp = stack.enter_context(open_dsp(rig.dsp.port, engine))
    dsp.wait_connected(DSP_ANSWER_SECONDS)
    audio = RecordedAudio(rig.audio(), rig.audio_fs, rig.n_talkers)
    return stack.enter_context(closing(LiveLoop(board, audio, engine, dsp).run(DURATION)))


def _summary(result: Following, elapsed: float, noun: str) -> str:
    special = {None: "missed", 0.0: "0 s (there already, by luck)"}
    delays = ", ".join(special.get(s) or f"{s:.0f} s" for s in result.switch_delays)
    return (
        f"\nMeasured on this simulated listener, over {DURATION // 60} minutes "
        f"that took {elapsed:.0f} s:\n"
        f"  the DSP favoured the attended {noun} {result.favoured:.0%} of the time, "
        f"the other {result.misled:.0%} and neither {result.neutral:.0%}\n"
        f"  time to follow each switch: {delays}"
    )
