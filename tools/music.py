"""The figures of docs/music.md. The EEG is always simulated.

    python tools/music.py [--stems FOLDER] [--quick] [calibrate decoding separation speed scaling]

FOLDER holds real stems, named PIECE_INSTRUMENT.wav; without it the band is synthetic. A piece is
tested after training on the other pieces for its instruments or, if there are none, half of it
after training on the other half. Passages are played over and over, at 16 kHz. Needs the `music`
and `peers` extras.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from mir_eval.separation import bss_eval_sources
from scipy.signal import resample_poly
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from accuracy import standard_error
from calibrate_simulator import reconstruction_correlations
from edgeaad import Mixture, Model, Music, Recording
from edgeaad.commands.evaluate_music import as_text
from edgeaad.evaluation.music import evaluate_music, shuffled
from edgeaad.native.features import FEATURES
from edgeaad.native.music import unpack
from edgeaad.separation.mixture import N_ITERATIONS, PRIOR, Separation
from edgeaad.separation.nmf import Nmf
from edgeaad.simulation.band import AUDIO_FS, VOICES, play
from edgeaad.simulation.music import MusicListener

Stems = dict[str, np.ndarray]  # each (n_samples, 1 or 2)
SOLO_SECONDS = 900  # of each instrument
SONG_SECONDS, EXCERPT_SECONDS = 240, 24
STRENGTHS = 0.5, 1, 3, 8


@dataclass(frozen=True, eq=False)
class Passage:
    name: str
    solos: Stems
    parts: Stems


def passages_in(folder: Path) -> Iterator[Passage]:
    pieces: dict[str, Stems] = defaultdict(dict)
    for path in sorted(folder.glob("*_*.wav")):
        audio, fs = soundfile.read(path, always_2d=True)
        piece, _, instrument = path.stem.rpartition("_")
        pieces[piece][instrument.casefold()] = resample_poly(audio, AUDIO_FS, fs)
    for piece, stems in pieces.items():
        others = [o for o in pieces.values() if o is not stems and o.keys() == stems.keys()]
        if others:
            yield Passage(piece, {n: np.concatenate([o[n] for o in others]) for n in stems}, stems)
            continue
        first, second = (
            {name: np.array_split(stem, 2)[half] for name, stem in stems.items()} for half in (0, 1)
        )
        yield Passage(f"{piece}/1", second, first)
        yield Passage(f"{piece}/2", first, second)


def synthetic_passage(names: tuple[str, ...]) -> Passage:
    solos, parts = ({n: play(n, s, s)[:, None] for n in names} for s in (60, 6))
    return Passage("band", solos, parts)


def solos_of(listener: MusicListener, passage: Passage, seconds: float) -> list[Recording]:
    return [listener.hear({name: stem}, AUDIO_FS, seconds) for name, stem in passage.solos.items()]


def calibrate(passages: list[Passage], args: argparse.Namespace) -> None:
    """With the float64 decoder that calibrates speech, and a new listener for each stem."""
    stems = [item for passage in passages for item in passage.parts.items()]
    found = []
    for seed, (name, stem) in enumerate(stems):
        listener = MusicListener(seed, n_talkers=2)
        alone = np.column_stack([stem.mean(axis=1), np.zeros(len(stem))])
        seconds, n_trials = (60, 2) if args.quick else (240, 10)
        trials = [listener.trial(seconds, audio=alone, audio_fs=AUDIO_FS) for _ in range(n_trials)]
        twice = [replace(trial, envelopes=trial.envelopes[:, [0, 0]]) for trial in trials]
        found.append(reconstruction_correlations(twice)[60][:, 0].mean())
        print(f"{name} {found[-1]:.3f}", end="  ")
    error = standard_error(found)
    print(f"\nA solo's reconstruction correlation: {np.mean(found):.3f} ± {error:.3f}")


def decoding(passages: list[Passage], args: argparse.Namespace) -> None:
    """A listener for each passage attends to each instrument of every duet and trio."""
    windows = [1, 10] if args.quick else [1, 10, 30, 60]

    def line_ups(passage: Passage) -> list[tuple[tuple[str, ...], int]]:
        groups = [group for size in (2, 3) for group in combinations(passage.parts, size)]
        return [(group, attended) for group in groups for attended in range(len(group))]

    @lru_cache(1)
    def session(passage: Passage, seed: int) -> list[Recording]:
        listener = MusicListener(seed)
        return solos_of(listener, passage, args.solo_seconds) + [
            listener.hear(
                {name: passage.parts[name] for name in group},
                AUDIO_FS,
                windows[-1],
                attended=attended,
                tags=[f"piece={passage.name}"],
            )
            for group, attended in line_ups(passage)
        ]

    listeners = {
        f"listener {seed}": [
            partial(lambda *key, index: session(*key)[index], passage, seed, index=index)
            for index in range(len(passage.solos) + len(line_ups(passage)))
        ]
        for seed, passage in enumerate(passages, args.first_seed)
    }
    report = evaluate_music(Music(), list(FEATURES), listeners, windows)
    alone = evaluate_music(Music(own_solos_only=True), ["gammatone"], listeners, windows)
    print(as_text(report | {"gammatone, own solos only": alone["gammatone"]}, windows))


def sdr(target: np.ndarray, estimate: np.ndarray) -> float:
    """BSS Eval's, on the middle one of the passage's repeats, and averaged over channels."""
    n = len(target)
    repeat = estimate[len(estimate) // n // 2 * n :][:n]
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        pairs = zip(target.T, repeat.T, strict=True)
        return np.mean([bss_eval_sources(*pair, False)[0][0] for pair in pairs])


def without_eeg(mixture: Mixture, atoms: np.ndarray | None) -> np.ndarray:
    nmf = mixture.start(atoms)
    for _ in range(N_ITERATIONS):
        nmf.step()
    return Separation(mixture, nmf.h, nmf.w, PRIOR).audio()


def separated(
    listener: MusicListener, model: Model, parts: Stems, seconds: float, rows: list[str]
) -> dict[str, float]:
    """The SDR of the first of `parts` by each method in `rows`, and the EEG's quality."""
    (source, target), *_ = parts.items()
    trial = listener.hear(parts, AUDIO_FS, seconds)
    mixture = Mixture(np.resize(sum(parts.values()), (len(trial.audio), target.shape[1])), AUDIO_FS)
    atoms = unpack(model, model.instruments.index(source)).atoms

    def by_eeg(recording: Recording, **settings: float) -> np.ndarray:
        return mixture.separate(recording, model, source, **settings).audio()

    methods = {
        "mixture": lambda: mixture.audio,
        "blind NMF": lambda: without_eeg(mixture, None),
        "solo's dictionary": lambda: without_eeg(mixture, atoms),
        "shuffled EEG": lambda: by_eeg(shuffled(trial)),
        "EEG": lambda: by_eeg(trial),
        "EEG, no contrast": lambda: by_eeg(trial, contrast=0),
        "EEG, decoder updated": lambda: by_eeg(trial, update_decoder=True),
    }
    quality = Music().score(model, trial, min(seconds, 60)).rivals[:, 0].mean()
    return {row: sdr(target, methods[row]()) for row in rows} | {"correlation": quality}


def separated_cases(
    passage: Passage, seed: int, strength: float, args: argparse.Namespace
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each instrument with the next one, and at the design's strength with the next two too."""
    baselines = ["mixture", "blind NMF", "solo's dictionary", "shuffled EEG", "EEG"]
    variants = ["EEG, no contrast", "EEG, decoder updated"]
    song = 12 if args.quick else SONG_SECONDS
    plan = [(2, song, ["EEG"])]
    if strength == 1:
        plan = [
            (2, song, baselines + variants),
            (3, song, baselines),
            (2, EXCERPT_SECONDS, baselines),
        ]
    listener, names = MusicListener(seed, strength=strength), list(passage.parts)
    model = Music().fit(solos_of(listener, passage, args.solo_seconds)).model_
    for first in range(1 if args.quick else len(names)):
        for size, seconds, rows in plan[: 2 if args.quick else None]:
            parts = {name: passage.parts[name] for name in (names * 2)[first : first + size]}
            title = f"{'duets' if size == 2 else 'trios'} of {seconds} s, strength {strength}"
            yield title, separated(listener, model, parts, seconds, rows)


def separation(passages: list[Passage], args: argparse.Namespace) -> None:
    tables: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for strength in [1] if args.quick else STRENGTHS:
        for seed, passage in enumerate(passages, args.first_seed):
            for title, case in separated_cases(passage, seed, strength, args):
                for row, value in case.items():
                    tables[title][row].append(value)
    for title, table in tables.items():
        n, quality = len(table["EEG"]), np.mean(table["correlation"])
        print(f"\n{n} {title}, correlation {quality:.3f}: median SDR; EEG's mean lead ± its error")
        for row in [row for row in table if row != "correlation"]:
            leads = np.subtract(table["EEG"], table[row])
            error = standard_error(leads) if n > 1 else 0
            print(f"  {row:22}{np.median(table[row]):6.2f} dB  {leads.mean():+.2f} ± {error:.2f}")
    if args.plot:
        plot([tables[f"duets of {SONG_SECONDS} s, strength {s}"] for s in STRENGTHS], args.plot)


def plot(tables: list[dict[str, list[float]]], path: Path) -> None:
    ax = Figure((6, 3.4), layout="constrained").subplots()
    qualities = [np.mean(table["correlation"]) for table in tables]
    ax.plot(qualities, [np.median(table["EEG"]) for table in tables], "o-k", label="EEG")
    nominal = STRENGTHS.index(1)
    for index, row in enumerate(["solo's dictionary", "shuffled EEG", "mixture", "blind NMF"]):
        ax.axhline(np.median(tables[nominal][row]), color=f"C{index}", linestyle="--", label=row)
    ax.axvline(qualities[nominal], color="0.7", linestyle=":", label="default listener")
    ax.set_xlabel("correlation of the decoded with the attended instrument")
    ax.set(ylabel="median SDR, dB", title="4-minute duets, simulated EEG", xlim=(0, None))
    ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))
    ax.figure.savefig(path, dpi=90)


def song(seconds: float, audio_fs: int) -> np.ndarray:
    """The synthetic band in stereo."""
    stems = np.column_stack([play(name, min(seconds, 60), 1) for name in VOICES])
    mixed = resample_poly(stems @ [[1, 0.5], [0.5, 1], [0.8, 0.7], [0.7, 0.8]], audio_fs, AUDIO_FS)
    return np.resize(mixed.astype(np.float32), (round(seconds * audio_fs), 2))


def speed(passages: list[Passage], args: argparse.Namespace) -> None:
    """On real spectrograms in float32; scikit-learn's set-up is taken off by a shorter run."""
    print("ms an iteration, best of several: edgeaad, with the contrast, scikit-learn; the ratios")
    sizes = [(24, 1)] if args.quick else [(24, 1), (24, 2), (240, 1), (240, 2)]
    for threads in dict.fromkeys((1, os.cpu_count())):
        for seconds, n_channels in sizes:
            mixture = Mixture(song(seconds, AUDIO_FS)[:, :n_channels], AUDIO_FS)
            v, start = mixture.magnitudes, mixture.start(None)
            nmf = Nmf(v, start.h, start.w, threads=threads)
            cues = np.full((len(v), 15), len(v) ** -0.5, np.float32)

            def ours(n: int, cues: np.ndarray | None = None, nmf: Nmf = nmf) -> None:
                for _ in range(n):
                    nmf.step(cues, len(nmf.w) // 2, 1.0)

            def theirs(n: int, v: np.ndarray = v, start: Nmf = start) -> None:
                settings = {"solver": "mu", "beta_loss": "kullback-leibler", "tol": 0}
                non_negative_factorization(
                    v, start.h.copy(), start.w.copy(), init="custom", max_iter=n, **settings
                )

            n = 1200 // seconds
            runs = [
                partial(ours, n),
                partial(ours, n, cues),
                partial(theirs, n + 1),
                partial(theirs, 1),
            ]
            clock = time.process_time if threads == 1 else time.perf_counter
            with threadpool_limits(threads):
                rounds = [
                    [timed(run, clock) for run in runs] for _ in range(2 if args.quick else 5)
                ]
            plain, contrasted, longer, set_up = 1000 * np.min(rounds, axis=0) / n
            peer = longer - set_up
            print(
                f"  {threads} thread(s), {len(v)} x {v.shape[1]} x {len(nmf.w)}: {plain:.2f} "
                f"{contrasted:.2f} {peer:.2f}; {peer / plain:.1f}x {peer / contrasted:.1f}x"
            )


def timed(run: Callable[[], None], clock: Callable[[], float]) -> float:
    time.sleep(0.15)  # OpenBLAS's threads spin for a while after their last job
    started = clock()
    run()
    return clock() - started


def scaling(passages: list[Passage], args: argparse.Namespace) -> None:
    """The whole command, on stereo at 44.1 kHz."""
    listener, band = MusicListener(), synthetic_passage(("flute", "bass"))
    with tempfile.TemporaryDirectory() as folder:
        model, mixture, eeg = (f"{folder}/{name}" for name in ("m.eaad", "in.wav", "eeg.npz"))
        Music().fit(solos_of(listener, band, 30)).save(model)
        minute, trial = song(60, 44100), listener.hear(band.parts, AUDIO_FS, 60)
        for minutes in [1] if args.quick else [1, 4, 12, 40]:
            with soundfile.SoundFile(mixture, "w", 44100, 2) as file:
                for _ in range(minutes):
                    file.write(minute)
            Recording(np.tile(trial.eeg, (minutes, 1)), trial.fs, trial.channels).save(eeg)
            command = [sys.executable, "-Pm", "edgeaad", "separate", mixture, eeg, "--model", model]
            command += ["--source", "flute", "--force", "--json", "-o", f"{folder}/out.wav"]
            quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            started = time.perf_counter()
            child = os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet)
            _, status, used = os.wait4(child, 0)
            if status:
                sys.exit("edgeaad separate failed")
            print(
                f"{minutes:3} minutes: {time.perf_counter() - started:.1f} s, of CPU "
                f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MiB"
            )


def main() -> None:
    parts = {part.__name__: part for part in (calibrate, decoding, separation, speed, scaling)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    add("--stems", type=Path, metavar="FOLDER")
    add("--leave-out", default="", metavar="NAME,…", help="passages not to test on")
    add("--first-seed", type=int, default=100)
    add("--plot", type=Path, metavar="FILE", help="SDR against the EEG's quality")
    add("--quick", action="store_true", help="only show that it runs")
    args = parser.parse_args()
    if set(args.parts) - set(parts) or (args.plot and args.quick):
        parser.error(f"choose from {', '.join(parts)}; --plot needs a full run")
    args.solo_seconds = 30 if args.quick else SOLO_SECONDS
    passages = [synthetic_passage(tuple(VOICES)[: 3 if args.quick else None])]
    if args.stems:
        passages = [p for p in passages_in(args.stems) if p.name not in args.leave_out.split(",")]
    if not passages:
        parser.error(f"{args.stems} holds no stems named PIECE_INSTRUMENT.wav")
    for name in args.parts or parts:
        print(f"\n== {name}", flush=True)
        parts[name](passages, args)


if __name__ == "__main__":
    main()
