"""What each fault does to `edgeaad run`, in real time (Linux). Run it with PYTHONPATH=tests.

The board is an emulated Cyton+Daisy or an LSL stream on loopback, the DSP is virtual, and the sound
devices are a private PulseAudio server's. Neutral is from the fault until the DSP's target is 0 dB;
back is from the repair until `run` says so.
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

from edgeaad.simulation.dsp import VirtualDsp
from support import fault_bench
from support.fault_bench import Run, Socket, facing_board
from support.sound_server import SoundServer
from support.waiting import wait_until

AWAY_SECONDS = 4
PATIENCE_SECONDS = 90
Action = Callable[[], object]


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    wait_until(condition, PATIENCE_SECONDS)
    return time.monotonic() - start


def measure(name: str, run: Run, dsp: Socket, fault: Action, repair: Action | None) -> None:
    """Without `repair`, `run` is to put it right by itself."""
    seconds_until(lambda: min(dsp.device.target_db) < -1)
    returns, before = run.said("is back"), run.load(2)
    seconds_until(lambda: run.decisions[-1]["status"] == "ok" and any(dsp.device.target_db))
    device, start = dsp.device, time.monotonic()
    fault()
    if dsp.link.exists():
        seconds_until(lambda: not any(device.target_db))
    neutral = f"{time.monotonic() - start:.2f} s" if dsp.link.exists() else "-"
    away = run.load(AWAY_SECONDS if repair else 1)
    if repair:
        start = time.monotonic()
        repair()
    seconds_until(lambda: run.said("is back") > returns)
    back = time.monotonic() - start
    print(f"{name:32} neutral {neutral:6}  load {before:3.0%} -> {away:3.0%}  back {back:.1f} s")


def interrupt(name: str, run: Run, verbose: bool) -> None:
    start = time.monotonic()
    status = run.end()
    print(f"{name:32} Ctrl-C: status {status} in {time.monotonic() - start:.2f} s")
    if verbose:
        print(*run.errors)


def start_run(stack: ExitStack, folder: Path, hop: float, **options: object) -> tuple[Run, Socket]:
    dsp = stack.enter_context(Socket(folder / "dsp"))
    dsp.plug(VirtualDsp())
    return stack.enter_context(Run(hasty=False, dsp=dsp.link, hop=hop, **options)), dsp


def cyton(driver: str, stack: ExitStack, folder: Path, hop: float) -> Run:
    board = stack.enter_context(Socket(folder / "board"))
    board.plug(facing_board())
    options = {"board": "cyton-daisy", "port": board.link, "driver": driver}
    run, dsp = start_run(stack, folder, hop, model=folder / "direction.eaad", **options)
    measure(f"{driver}: unplugged", run, dsp, board.unplug, lambda: board.plug(facing_board()))
    measure(f"{driver}: power-cycled", run, dsp, lambda: board.send(b"v"), None)
    measure("DSP: unplugged", run, dsp, dsp.unplug, lambda: dsp.plug(VirtualDsp()))
    board.unplug()
    board.plug(facing_board())
    time.sleep(1.5 if driver == "brainflow" else 0.5)  # into the reconnection
    return run


def sound(kind: str, stack: ExitStack, folder: Path, hop: float) -> Run:
    server = stack.enter_context(SoundServer())
    common = {"board": "cyton-daisy", "driver": "serial", "model": folder / "listener.eaad"}
    common["environment"] = server.variables
    first, second = map(stack.enter_context, fault_bench.boards_in_step())
    options = {"port": first.port, "audio": folder / "talkers.wav", "play": "speaker"}
    if kind.startswith("input"):
        stack.enter_context(Run(hasty=False, **common, **options))
        options = {"port": second.port, "audio": "listener"}
    run, dsp = start_run(stack, folder, hop, **common, **options)
    if kind.endswith("killed"):
        fault, repair = server.kill, partial(server.start, renumbered=True)
    else:
        fault, repair = (
            partial(server.process.send_signal, s) for s in (signal.SIGSTOP, signal.SIGCONT)
        )
    measure(f"sound {kind}", run, dsp, fault, repair)
    fault()
    time.sleep(6)  # into the reconnection
    return run


def lsl(stack: ExitStack, folder: Path, hop: float) -> Run:
    from support.lsl import outlet

    trial, ended, outlets = fault_bench.facing(0, 120), threading.Event(), []

    def send() -> None:
        sent, start = 0, time.monotonic()
        while not ended.wait(0.04):
            due = int((time.monotonic() - start) * trial.fs)
            [sender.push_chunk(trial.eeg[sent:due]) for sender in outlets]
            sent = due

    def serve() -> None:
        outlets.append(outlet("ears", [(name, "EEG", "uV") for name in trial.channels]))

    serve()
    threading.Thread(target=send).start()
    stack.callback(ended.set)
    options = {"board": "lsl", "port": "ears", "model": folder / "direction.eaad"}
    run, dsp = start_run(stack, folder, hop, **options)
    measure("LSL: closed", run, dsp, outlets.clear, serve)
    outlets.clear()
    time.sleep(2)  # into the search
    return run


CASES = {
    **{driver: partial(cyton, driver) for driver in ("serial", "brainflow")},
    **{
        kind: partial(sound, kind)
        for kind in ("input-killed", "input-frozen", "output-killed", "output-frozen")
    },
    "lsl": lsl,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="all by default")
    parser.add_argument("--hop", type=float, default=1.0)
    parser.add_argument("--verbose", action="store_true", help="show what `run` said")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fault_bench.write_files(Path(folder))
        for case in args.case or CASES:
            with ExitStack() as stack:
                interrupt(case, CASES[case](stack, Path(folder), args.hop), args.verbose)


if __name__ == "__main__":
    main()
