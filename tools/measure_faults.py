"""What each fault does to `edgeaad run`, in real time (Linux). Run it with PYTHONPATH=tests.

The board is an emulated Cyton+Daisy or an LSL stream on loopback, the DSP is virtual, and the sound
devices are a private PulseAudio server's. The engine has the default three branches, and learns.

Neutral is from the fault until the DSP's target is 0 dB; with a sound device, which the emulated
EEG does not hear, until neutral is handed to the link. Back is from the repair until `run` says so.
The LSL case needs a network namespace of its own:
`unshare -rn sh -c 'ip link set lo up && python tools/measure_faults.py'`.
"""

import argparse
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import soundfile

from edgeaad import Whitened
from edgeaad.simulation.cyton import CytonEmulator
from edgeaad.simulation.dsp import VirtualDsp
from support.fault_bench import Run, Socket, facing_board
from support.sound_server import SoundServer
from support.streaming import AUDIO_FS, plain_listener
from support.waiting import wait_until

# With no decision due, the only gains that are set are neutral ones.
TELL_OF_GAINS = """
import sys
from edgeaad.dsp import SerialDsp
SerialDsp.set_gains = lambda *_: print("gains set", file=sys.stderr)
"""
AWAY_SECONDS = 4
LONGEST_HOP = 60
TRIAL = plain_listener(120)
Action = Callable[[], object]


wait_for = partial(wait_until, timeout=90)


def measure(
    name: str, run: Run, neutral: Action | None, fault: Action, repair: Action | None
) -> None:
    """Without `repair`, `run` is to put it right by itself."""
    returns, start = run.said("is back"), time.monotonic()
    fault()
    if neutral:
        wait_for(neutral)
    delay = f"{time.monotonic() - start:.2f} s" if neutral else "-"
    load = run.load(AWAY_SECONDS if repair else 1)
    if repair:
        start = time.monotonic()
        repair()
    wait_for(lambda: run.said("is back") > returns)
    print(f"{name:32} neutral {delay:6}  load {load:3.0%}  back {time.monotonic() - start:.1f} s")


def once_steering(dsp: Socket) -> Action:
    """Waits for steering, and returns the test of its having ended."""
    wait_for(lambda: min(dsp.device.target_db) < -6)
    return lambda: not any(dsp.device.target_db)


def interrupt(name: str, run: Run, verbose: bool) -> None:
    start = time.monotonic()
    status = run.end()
    print(f"{name:32} Ctrl-C: status {status} in {time.monotonic() - start:.2f} s")
    if verbose:
        print(*run.errors)


def start_run(stack: ExitStack, folder: Path, **options: object) -> tuple[Run, Socket]:
    dsp = stack.enter_context(Socket(folder / "dsp"))
    dsp.plug(VirtualDsp())
    return stack.enter_context(Run(dsp=dsp.link, **{"prelude": ""} | options)), dsp


def start_steering(stack: ExitStack, folder: Path, **board: object) -> tuple[Run, Socket]:
    """For a board that streams TRIAL from its start."""
    files = {"audio": folder / "talkers.wav", "model": folder / "seed.eaad"}
    return start_run(stack, folder, state=folder / "state.eaad", **files, **board)


def cyton(driver: str, fault: str, stack: ExitStack, folder: Path) -> Run:
    def plug() -> None:
        board.plug(CytonEmulator([TRIAL.eeg], daisy=True))

    board = stack.enter_context(Socket(folder / "board"))
    plug()
    run, dsp = start_steering(stack, folder, board="cyton-daisy", port=board.link, driver=driver)
    if fault == "unplugged":
        measure(f"{driver}: {fault}", run, once_steering(dsp), board.unplug, plug)
        measure("DSP: unplugged", run, None, dsp.unplug, lambda: dsp.plug(VirtualDsp()))
    else:
        measure(f"{driver}: {fault}", run, once_steering(dsp), lambda: board.send(b"v"), None)
    board.unplug()
    plug()
    time.sleep(1.5 if driver == "brainflow" else 0.5)  # into the reconnection
    return run


def sound(kind: str, stack: ExitStack, folder: Path) -> Run:
    server = stack.enter_context(SoundServer())
    board = stack.enter_context(facing_board())
    options = {"board": "cyton-daisy", "port": board.port, "driver": "serial"}
    if kind.startswith("input"):
        options |= {"audio": "listener"}
    else:
        options |= {"audio": folder / "talkers.wav", "play": "speaker"}
    run, _ = start_run(
        stack,
        folder,
        hop=LONGEST_HOP,
        prelude=TELL_OF_GAINS,
        environment=server.variables,
        **options,
    )
    wait_for(board.started.is_set)
    time.sleep(3)
    sent = run.said("gains set")
    if kind.endswith("killed"):
        fault, repair = server.kill, partial(server.start, renumbered=True)
    else:
        fault, repair = (
            partial(server.process.send_signal, s) for s in (signal.SIGSTOP, signal.SIGCONT)
        )
    measure(f"sound {kind}", run, lambda: run.said("gains set") > sent, fault, repair)
    fault()
    time.sleep(6)  # into the reconnection
    return run


def lsl(stack: ExitStack, folder: Path) -> Run:
    from support.lsl import outlet

    ended, outlets = threading.Event(), []

    def send() -> None:
        wait_for(lambda: outlets[0].have_consumers())
        sent, start = 0, time.monotonic()
        while not ended.wait(0.04):
            due = int((time.monotonic() - start) * TRIAL.fs)
            [sender.push_chunk(TRIAL.eeg[sent:due]) for sender in outlets]
            sent = due

    def serve() -> None:
        outlets.append(outlet("ears", [(name, "EEG", "uV") for name in TRIAL.channels]))

    serve()
    threading.Thread(target=send).start()
    stack.callback(ended.set)
    run, dsp = start_steering(stack, folder, board="lsl", port="ears")
    measure("LSL: closed", run, once_steering(dsp), outlets.clear, serve)
    outlets.clear()
    time.sleep(2)  # into the search
    return run


CASES = {
    **{
        f"{driver}-{fault}": partial(cyton, driver, fault)
        for fault in ("unplugged", "power-cycled")
        for driver in ("serial", "brainflow")
    },
    **{
        kind: partial(sound, kind)
        for kind in ("input-killed", "input-frozen", "output-killed", "output-frozen")
    },
    "lsl": lsl,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="all by default")
    parser.add_argument("--verbose", action="store_true", help="show what `run` said")
    args = parser.parse_args()
    seed = Whitened().fit([plain_listener(60, seed) for seed in (1, 2)])
    for case in args.case or CASES:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            seed.save(folder / "seed.eaad")
            soundfile.write(folder / "talkers.wav", TRIAL.audio, AUDIO_FS)
            interrupt(case, CASES[case](stack, folder), args.verbose)


if __name__ == "__main__":
    main()
