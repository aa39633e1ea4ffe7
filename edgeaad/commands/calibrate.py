"""`edgeaad calibrate`: from a new listener to a model, with its held-out accuracy."""

import argparse
import json
import logging
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from edgeaad.calibration import CHECK_SECONDS, REST_SECONDS, Session, Trial, plan
from edgeaad.commands import run
from edgeaad.commands.devices import (
    add_device_options,
    complete_options,
    count_talkers,
    open_dsp_audio,
    open_eeg,
    open_talkers,
)
from edgeaad.commands.options import add_channels_option, chosen_channels, open_dsp, seconds
from edgeaad.commands.signals import ending_on_signals
from edgeaad.decoders import DECODERS
from edgeaad.dsp import require_answer
from edgeaad.engine import Engine
from edgeaad.errors import InputError
from edgeaad.evaluation.chain import with_best_chain
from edgeaad.evaluation.crossval import cross_validate
from edgeaad.files.atomic import check_writable
from edgeaad.files.channels import find_channels
from edgeaad.files.load import load_recording
from edgeaad.files.model import Model
from edgeaad.files.readers.journal import Header
from edgeaad.live import LiveLoop
from edgeaad.significance import FEWEST_TRIALS
from edgeaad.sources.stimulus import LoopedFile, SwappingPlayback

log = logging.getLogger(__name__)

DEFAULT_TRIALS = 12
SHORTEST_TRIAL_SECONDS, LONGEST_TRIAL_SECONDS = 5, 3600
WINDOWS = 1, 5, 10
SIDES = "LEFT", "RIGHT"


def configure(parser: argparse.ArgumentParser) -> None:
    add_device_options(parser)
    add = parser.add_argument
    add("--dsp", metavar="PORT", help="a DSP that the audio passes through, to hold at neutral")
    add("-o", "--output", type=Path, metavar="FILE", help="the model to write; must be new")
    add("--folder", type=Path, help="for the trials; new or empty (default: the model's, -trials)")
    add(
        "--trials",
        type=int,
        metavar="N",
        help=f"how many (default {DEFAULT_TRIALS}; csp twice that)",
    )
    add("--seconds", type=seconds, metavar="S", help="of each trial (default 60; csp half that)")
    add("--seed", type=int, metavar="N", help="for the order of the trials (default 0)")
    add(
        "--decoder",
        choices=("whitened", "sr", "csp"),
        help="csp learns the side, the others the talker (default whitened)",
    )
    add("--audio-delay", type=float, metavar="S", help="how much later the EEG arrives (default 0)")
    add_channels_option(parser)


def main(args: argparse.Namespace) -> None:
    complete_options(args, ignoring=_options_of_run())
    _check_options(args)
    session = bad_channels = None
    try:
        with ending_on_signals(), ExitStack() as stack:
            session, loop = _assemble(args, stack)
            bad_channels = _conduct(session, loop, bool(args.audio))
        if session is None or bad_channels is None:
            raise KeyboardInterrupt  # SIGTERM, which must not pass for success either
        _say(args, "That was the last trial. Training…")
        report = _train(args, session.paths) | {"bad_channels": bad_channels}
    except BaseException:
        if session and session.paths[0].exists():
            log.warning("the trials so far are in %s, for `edgeaad train`", args.folder)
        raise
    print(json.dumps(report) if args.json else _worded(report))


def _options_of_run() -> set[str]:
    """So that one config file can describe the bench to both commands."""
    parser = argparse.ArgumentParser()
    run.configure(parser)
    return set(vars(parser.parse_args([])))


def _check_options(args: argparse.Namespace) -> None:
    if args.output is None:
        raise InputError("say where the model goes, such as -o listener.eaad")
    check_writable(args.output)
    if args.output.exists():
        raise InputError(f"{args.output} exists, and is never overwritten: name a new model")
    args.folder = args.folder or args.output.with_name(f"{args.output.stem}-trials")
    if args.folder.resolve() == args.output.resolve():
        raise InputError(f"{args.output} cannot be both the model and the --folder")
    if args.folder.exists() and (not args.folder.is_dir() or any(args.folder.iterdir())):
        raise InputError(f"{args.folder} is in use, and is never overwritten: name a new --folder")
    pieces = 2 if args.decoder == "csp" else 1  # its test of chance counts trials, not time
    args.seconds = args.seconds or 60 / pieces
    if not SHORTEST_TRIAL_SECONDS <= args.seconds <= LONGEST_TRIAL_SECONDS:
        raise InputError(f"--seconds must be {SHORTEST_TRIAL_SECONDS} to {LONGEST_TRIAL_SECONDS}")
    args.decoder = args.decoder or "whitened"
    args.trials = DEFAULT_TRIALS * pieces if args.trials is None else args.trials
    if args.decoder == "csp" and args.trials < FEWEST_TRIALS:
        raise InputError(f"csp needs {FEWEST_TRIALS} or more --trials to show that it beats chance")
    if args.decoder != "csp" and not args.audio:
        raise InputError(
            f"{args.decoder} needs the talkers' audio: add --audio FILE --play DEVICE, or use "
            "--decoder csp"
        )


def _assemble(args: argparse.Namespace, stack: ExitStack) -> tuple[Session, LiveLoop]:
    """The engine is there to judge the electrodes; its gains go nowhere, so a DSP is neutral."""
    board, channels = open_eeg(args, stack)
    audio = open_talkers(args, stack, LoopedFile, SwappingPlayback)
    source = audio.recording if isinstance(audio, SwappingPlayback) else audio
    file = source if isinstance(source, LoopedFile) else None
    n_talkers = count_talkers(args, audio)
    if args.decoder == "csp" and n_talkers > 2:
        raise InputError(f"csp tells left from right: give two talkers, not {n_talkers}")
    trials = plan(args.trials, n_talkers or 2, bool(file) and n_talkers == 2, args.seed or 0)
    model = Model.blank(chosen_channels(args, channels)).with_delay(args.audio_delay or 0)
    engine = Engine(model, board.fs, n_talkers=n_talkers or None)
    dsp = stack.enter_context(open_dsp(args.dsp, engine)) if args.dsp else None
    if dsp:
        require_answer(dsp, args.dsp)
    talkers = audio or open_dsp_audio(args, dsp, board.fs)
    loop = LiveLoop(board, talkers, engine, None, find_channels(channels, model.channels))

    def cue(index: int, trial: Trial) -> None:
        if isinstance(audio, SwappingPlayback):
            audio.swapped = trial.swapped
        whom = f"the {SIDES[trial.side]}" if n_talkers <= 2 else f"channel {trial.side + 1}"
        _say(args, f"Trial {index + 1} of {len(trials)}: listen to the talker on {whom}")

    header = Header(board.fs, n_talkers, model, {})
    _make_folder(args.folder, stack)
    session = stack.enter_context(closing(Session(trials, args.seconds, header, args.folder, cue)))
    loop.watchers.append(lambda step: session.add(step.block))
    _introduce(args, session, file)
    return session, loop


def _make_folder(folder: Path, stack: ExitStack) -> None:
    def remove_if_empty() -> None:
        with suppress(OSError):
            folder.rmdir()

    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True)
        stack.callback(remove_if_empty)


def _introduce(args: argparse.Namespace, session: Session, file: LoopedFile | None) -> None:
    if file and not args.play:
        log.warning("there is no --play, so the listener hears nothing from this program")
    if args.audio and not file:
        log.warning("live talkers cannot trade sides, so each stays on the side of their input")
    if file and file.duration < session.duration:
        log.warning(
            "%s lasts %.0f s and the session %.0f s, so speech will be heard again, which can "
            "flatter the accuracy",
            *(args.audio, file.duration, session.duration),
        )
    _say(
        args,
        f"{len(session.paths)} trials, {session.duration / 60:.1f} minutes. Sit still and look "
        f"straight ahead. After each cue you have {REST_SECONDS} s to find the talker.\n"
        f"Checking the electrodes for {CHECK_SECONDS} s…",
    )


def _conduct(session: Session, loop: LiveLoop, with_audio: bool) -> dict[str, str]:
    """Warns of each electrode as it goes bad, and returns them all."""
    bad: dict[str, str] = {}
    with closing(loop.run(session.duration)) as decisions:
        for decision in decisions:
            if with_audio and decision.status == "no-audio" and round(decision.t) == CHECK_SECONDS:
                log.warning("the talkers cannot be heard: press Ctrl-C and check the audio")
            new = {name: fault for name, fault in decision.bad_channels.items() if name not in bad}
            if new and decision.status != "board-lost":
                bad |= new
                faults = ", ".join(f"{name} is {fault}" for name, fault in new.items())
                log.warning("%s: go on regardless, or press Ctrl-C and refit", faults)
    return bad


def _say(args: argparse.Namespace, text: str) -> None:
    """To the listener, with the terminal's bell."""
    stream = sys.stderr if args.json else sys.stdout
    print(text + "\a" * stream.isatty(), file=stream, flush=True)


def _train(args: argparse.Namespace, paths: list[Path]) -> dict[str, Any]:
    trials = [load_recording(path) for path in paths]
    delay = args.audio_delay or 0
    decoder = DECODERS[args.decoder](**({} if args.decoder == "csp" else {"audio_delay": delay}))
    decoder.fit(trials)
    curve = cross_validate(decoder, trials, [w for w in WINDOWS if 2 * w <= args.seconds])
    model = with_best_chain(decoder.model_, decoder.validation_)
    model.save(args.output)
    return {
        "model": str(args.output),
        "folder": str(args.folder),
        "decoder": args.decoder,
        "channels": model.channels,
        "n_trials": len(trials),
        **vars(curve),
        "chance": 1 / (trials[0].n_talkers or 2),
        "beats_chance": bool(decoder.validation_ and decoder.validation_.beats_chance),
    }


def _worded(report: dict[str, Any]) -> str:
    rows = zip(report["windows"], report["accuracy"], report["n_windows"], strict=True)
    effect = "will not steer" if report["decoder"] == "csp" else "may be slow to steer"
    verdict = (
        f"That beats chance. Use it with `edgeaad run --model {report['model']}`."
        if report["beats_chance"]
        else f"That is not clearly above chance, so the model {effect}: check the electrodes, and "
        "record more trials."
    )
    return "\n".join(
        [
            f"Wrote {report['model']}: {report['decoder']} on {len(report['channels'])} channels. "
            f"The trials are in {report['folder']}.",
            f"Right on trials left out in turn, where chance is {report['chance']:.0%}:",
            *(f"  {accuracy:6.1%} of {n} windows of {window:g} s" for window, accuracy, n in rows),
            verdict,
        ]
    )
