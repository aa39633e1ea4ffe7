"""Measure the figures of docs/evaluation.md.

fingerprints     what each evaluation finds in simulated EEG that knows its trial and nothing else
order            the published order of the decoders, on a simulated cohort
speed [DATASET]  beside mTRFpy, which needs the `peers` extra; simulated without a DATASET
memory           the peak, as the number of trials grows
"""

import argparse
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from accuracy import standard_error
from edgeaad import StimulusReconstruction, UnsupervisedReconstruction, evaluate, load_recording
from edgeaad.decoders import DECODERS
from edgeaad.files.dataset import find_listeners
from edgeaad.simulation.listener import Listener

FINGERPRINT = 0.1  # the spread of each electrode's log-gain from trial to trial
RATE, TMAX, RIDGE = 32, 0.25, 0.01


def fingerprinted(seed, n_trials=12, seconds=60):
    """Labelled trials with no trace of attention. The electrodes' contact differs in each."""
    listener, rng = Listener(seed, tracking=False), np.random.default_rng(seed)
    trials = [listener.trial(seconds, attended=i % 2) for i in range(n_trials)]
    gains = rng.lognormal(0, FINGERPRINT, (n_trials, len(listener.channels)))
    return [
        replace(trial, eeg=trial.eeg * gain, direction=trial.attended)
        for trial, gain in zip(trials, gains, strict=True)
    ]


def fingerprints(args):
    seeds = range(2 if args.quick else args.listeners)
    cohort = {str(seed): fingerprinted(seed) for seed in seeds}
    print("| Decoder | Left out | Accuracy at 1 s | Threshold | Listeners above their own |")
    for name in args.decoders.split(","):
        for split in ("trial", "listener"):
            decoder = DECODERS[name]()
            controls = ["within-trial"] * (split == "trial" and not decoder.adapts)
            if split == "listener" and (decoder.adapts or len(seeds) == 1):
                continue
            found = evaluate({name: decoder}, cohort, [1], split=split, controls=controls)
            result = found.decoders[name]
            for left_out, r in {split: result, **result.controls}.items():
                n_above = sum(one.accuracy > one.threshold for one in r.listeners.values())
                print(
                    f"| {name} | {left_out} | {r.accuracy[0]:.1%} | {r.threshold[0]:.1%} | "
                    f"{n_above} of {len(seeds)} |"
                )


class Told(UnsupervisedReconstruction):
    """Supervised, but with the same share of side information: it hears only the right talker."""

    def summarise(self, recording):
        found, right = super().summarise(recording), recording.attended[:1]
        return replace(found, crosses=found.crosses[:, right], powers=found.powers[:, right])


def order(args):
    n_listeners, minutes = (3, 1) if args.quick else (args.listeners, 8)
    people = [Listener(seed) for seed in range(n_listeners)]
    cohort = {
        str(one.seed): [one.trial(60 * minutes, attended=i % 2) for i in range(6)] for one in people
    }
    published = UnsupervisedReconstruction(start="random", labelling="hard")
    informed = {"side_information": True}
    rungs = {  # each with the one that it should not fall below
        "independent": (StimulusReconstruction(), {"split": "listener"}, None),
        "unsupervised": (published, {}, "independent"),
        "unsupervised, side information": (published, informed, "unsupervised"),
        "supervised": (StimulusReconstruction(), {}, "unsupervised, side information"),
        "supervised, side information": (
            Told(labelling="hard"),
            informed,
            "unsupervised, side information",
        ),
        "unsupervised, by default": (UnsupervisedReconstruction(), {}, "unsupervised"),
    }
    print("| Decoder | Accuracy at 10 s | Beside | Difference ± standard error |")
    percents = {}
    for name, (decoder, settings, lower) in rungs.items():
        result = evaluate({name: decoder}, cohort, [10], **settings).decoders[name]
        percents[name] = 100 * np.array([one.accuracy[0] for one in result.listeners.values()])
        step = ""
        if lower:
            gains = percents[name] - percents[lower]
            step = f"{gains.mean():+.1f} ± {standard_error(gains):.1f}"
        print(f"| {name} | {percents[name].mean():.1f}% | {lower or ''} | {step} |", flush=True)


def with_mtrfpy(listeners, windows, dtype):
    """The same preprocessing, lags, folds and windows, and the mean accuracy at each length."""
    return np.mean([_mtrfpy_listener(trials, windows, dtype) for trials in listeners.values()], 0)


def _mtrfpy_listener(trials, windows, dtype):
    from mtrf.model import TRF

    eeg, envelopes = zip(*(_preprocessed(trial, dtype) for trial in trials), strict=True)
    attended = [heard[:, :1] for heard in envelopes]
    ridge = RIDGE * float(np.mean(np.sum(eeg[0] ** 2, axis=0))) / RATE
    right = [[] for _ in windows]
    for i in range(len(trials)):
        others = [j for j in range(len(trials)) if j != i]
        model = TRF(direction=-1)
        model.train([attended[j] for j in others], [eeg[j] for j in others], RATE, 0, TMAX, ridge)
        signals = np.hstack((model.predict(response=eeg[i])[0], envelopes[i]))
        for found, length in zip(right, np.multiply(windows, RATE), strict=True):
            cut = signals[: len(signals) // length * length].reshape(-1, length, signals.shape[1])
            cut = cut - cut.mean(axis=1, keepdims=True)
            norms = np.linalg.norm(cut[..., 1:], axis=1) + 1e-30
            found.extend((np.sum(cut[..., :1] * cut[..., 1:], axis=1) / norms).argmax(axis=1) == 0)
    return [np.mean(found) for found in right]


def _preprocessed(trial, dtype):
    """The EEG and the envelopes, with the attended one first."""
    from scipy import signal

    sos = signal.butter(2, (1, 9), "bandpass", fs=trial.fs, output="sos").astype(dtype)
    eeg, heard = trial.eeg.astype(dtype), np.roll(trial.envelopes, -trial.attended[0], axis=1)
    both = eeg - eeg.mean(axis=1, keepdims=True), heard.astype(dtype)
    return [signal.sosfilt(sos, x - x[0], axis=0)[:: round(trial.fs / RATE)] for x in both]


def speed(args):
    import mtrf  # noqa: F401 (so that no turn pays for the imports)
    import scipy.signal  # noqa: F401
    from threadpoolctl import threadpool_limits

    if args.data:
        paths = find_listeners(args.data)
        listeners = {name: list(map(load_recording, own)) for name, own in paths.items()}
    else:
        person = Listener(fs=64, n_channels=64)
        listeners = {"simulated": [person.trial(20 if args.quick else 100) for _ in range(5)]}

    def ours(windows):
        return (
            evaluate({"sr": StimulusReconstruction()}, listeners, windows).decoders["sr"].accuracy
        )

    contenders = {
        "edgeaad, 5 s": partial(ours, [5]),
        "edgeaad, 1, 5, 10 s": partial(ours, [1, 5, 10]),
        "mTRFpy, float64": partial(with_mtrfpy, listeners, [1, 5, 10], np.float64),
        "mTRFpy, float32": partial(with_mtrfpy, listeners, [1, 5, 10], np.float32),
    }
    best, accuracy = dict.fromkeys(contenders, np.inf), {}
    with threadpool_limits(1):
        for _ in range(1 if args.quick else 3):
            for name, contender in contenders.items():
                start = time.process_time()
                accuracy[name] = contender()
                best[name] = min(best[name], time.process_time() - start)
    print("| Contender | CPU seconds | Faster than mTRFpy, float64 | float32 | Accuracy |")
    for name, seconds in best.items():
        ratios = [f"{best[f'mTRFpy, float{bits}'] / seconds:.1f}×" for bits in (64, 32)]
        shares = ", ".join(f"{share:.1%}" for share in accuracy[name])
        print(f"| {name} | {seconds:.2f} | {' | '.join(ratios)} | {shares} |")


def peak_bytes(trials, name="sr"):
    tracemalloc.start()
    try:
        evaluate({name: DECODERS[name]()}, {"listener": trials}, [5])
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory(args):
    listener, counts = Listener(), (2, 4) if args.quick else (10, 20, 40, 80)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npz") for number in range(max(counts))]
        for path in paths:
            listener.trial(300).save(path)
        print("| Trials of 5 minutes | On disk, MB | Peak, MB |")
        for n in counts:
            peak = peak_bytes([partial(load_recording, path) for path in paths[:n]])
            print(f"| {n} | {n * paths[0].stat().st_size / 1e6:.0f} | {peak / 1e6:.1f} |")


if __name__ == "__main__":
    measures = {f.__name__: f for f in (fingerprints, order, speed, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--listeners", type=int, default=20)
    parser.add_argument(
        "--decoders",
        default="whitened,whitened-adaptive,sr,sr-unsupervised,sr-adaptive,cca,csp,rgc",
    )
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
