"""Measure the figures of docs/direction.md. `real` needs the `peers` extra.

direction.py real DATA    csp, rgc and pyRiemann on the folder motor-imagery in DATA
direction.py directions   both decoders on simulated listeners with 2 to 4 directions
direction.py cohort       csp on a simulated listener that it has never seen
direction.py drift        how often csp may steer after training on EEG that carries no direction
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from accuracy import MINUTE, listeners_of, mean_accuracy, show, standard_error
from edgeaad import Csp, Rgc, cross_validate
from edgeaad.decoders.scoring import open_stream
from edgeaad.simulation.listener import Listener


def pyriemann_pipeline():
    from pyriemann.estimation import Covariances
    from pyriemann.tangentspace import TangentSpace
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    tangent_space = TangentSpace({"mean": "logeuclid", "map": "riemann"})
    return make_pipeline(Covariances("lwf"), tangent_space, SVC(kernel="linear"))


def epochs(trials, overlap=1):
    """Our own conditioned 1 s windows and their labels, as pyRiemann takes them."""
    decoder = Rgc()
    found = [
        (window[:, 0].T, label)
        for trial in trials
        for label, run in decoder.summarise(trial).runs()
        for window in decoder.windows([run], 1, overlap)
    ]
    windows, labels = zip(*found, strict=True)
    return np.array(windows, float), np.array(labels)


def pyriemann_accuracy(trials, overlap):
    correct = []
    for i, trial in enumerate(trials):
        peer = pyriemann_pipeline().fit(*epochs(trials[:i] + trials[i + 1 :], overlap))
        windows, labels = epochs([trial])
        correct += list(peer.predict(windows) == labels)
    return np.mean(correct), len(correct)


def real(args):
    (trials,) = listeners_of(args.data / "motor-imagery")
    for name, decoder in [("csp", Csp()), ("rgc", Rgc())]:
        curve = cross_validate(decoder, trials, [1])
        show(f"{name}, {curve.n_windows[0]} windows of 1 s", curve.accuracy)
    for overlap, name in [(1, "whole"), (2, "half-overlapping")]:
        accuracy, n_windows = pyriemann_accuracy(trials, overlap)
        show(f"pyRiemann trained on {name} windows, {n_windows} of 1 s", accuracy)


def directions(args):
    for n_directions in (2, 3, 4):
        cohort = [
            [listener.trial(MINUTE, attended=i % n_directions) for i in range(12)]
            for seed in range(2 if args.quick else 10)
            for listener in [Listener(seed, lateralised=True, n_talkers=n_directions)]
        ]
        for name, decoder in [("csp", Csp()), ("rgc", Rgc())]:
            show(f"{name}, {n_directions} directions: 1, 5, 10 s", mean_accuracy(decoder, cohort))


def share_correct(model, recording, adapt, parts=3):
    """Of the 1 s windows in each part of one unbroken run; no label reaches the engine."""
    engine, stream = open_stream(model, recording, 1, adapt=adapt)
    chosen = engine.track(stream).direction
    labels = recording.direction[:: round(recording.fs)][: len(chosen)]
    correct = np.where(chosen < 0, np.nan, chosen == labels)
    return np.nanmean(correct.reshape(parts, -1), axis=1)


def cohort(args):
    listeners = [Listener(seed, lateralised=True) for seed in range(4 if args.quick else 12)]
    training = [
        [replace(one.trial(2 * MINUTE, attended=i % 2), envelopes=None) for i in range(4)]
        for one in listeners
    ]
    results = {}
    for i, listener in enumerate(listeners):
        others = [trial for trials in training[:i] + training[i + 1 :] for trial in trials]
        pooled, own = Csp().fit(others).model_, Csp().fit(training[i]).model_
        switching = listener.trial(30 * MINUTE, switch_every=MINUTE)
        steady = listener.trial(30 * MINUTE, attended=i % 2)
        for name, *case in [
            ("others' model", pooled, switching, False),
            ("others' model, adapting", pooled, switching, True),
            ("own model", own, switching, False),
            ("own model, one side only", own, steady, False),
            ("own model, one side only, adapting", own, steady, True),
        ]:
            results.setdefault(name, []).append(share_correct(*case))
    for name, shares in results.items():
        show(f"{name}: minutes 0-10, 10-20, 20-30", np.mean(shares, axis=0))
    gains = np.subtract(results["others' model, adapting"], results["others' model"])
    show("gain of adapting", gains.mean(axis=0))
    show("  its standard error", standard_error(gains))


def drift(args):
    logging.disable(logging.WARNING)
    steers = {}
    for seed in range(2 if args.quick else 50):
        listener = Listener(seed, tracking=False)
        trials = [listener.trial(MINUTE, attended=i % 2) for i in range(8)]
        sessions = {f"{n} trials": trials[:n] for n in (2, 3, 4, 6, 8)}
        sessions["one recording of 8 stretches"] = [listener.trial(8 * MINUTE, switch_every=MINUTE)]
        for name, session in sessions.items():
            model = Csp().fit(replace(trial, direction=trial.attended) for trial in session).model_
            steers.setdefault(name, []).append(not model.branch.unproven)
    for name, verdicts in steers.items():
        show(f"allowed to steer after {name}", np.mean(verdicts))


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (real, directions, cohort, drift)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("figure", choices=figures)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--quick", action="store_true", help="fewer listeners")
    arguments = parser.parse_args()
    if arguments.figure == "real" and not arguments.data:
        parser.error("real needs the DATA folder")
    figures[arguments.figure](arguments)
