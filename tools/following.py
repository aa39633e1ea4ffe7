"""Measure how fast the engine follows and learns a listener: the figures of docs/accuracy.md.

following.py switches DATA   the switch test, on the real decoder outputs in DATA/correlations
following.py start           from nothing to near the supervised decoder, on simulated listeners
following.py direction       what the self-taught direction branch adds, on simulated listeners
"""

import argparse
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from accuracy import MINUTE, standard_error
from edgeaad import Engine, Model, StimulusReconstruction, Whitened
from edgeaad.engine.inputs import stream_of
from edgeaad.evaluation.switching import compare_followers, mean_over, switching_of
from edgeaad.simulation.listener import Listener

SWITCH_EVERY = 180
CHECKPOINTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40)  # minutes
DWELLS = (20, 40, 300)


def switch_figures(folder, every=SWITCH_EVERY):
    """For each tracker, the mean over the listeners."""
    listeners = (np.load(path)["window_1s"] for path in sorted(folder.glob("*.npz")))
    return mean_over(compare_followers(rivals, 1, every) for rivals in listeners)


def switches(data):
    print("every  tracker        delay s  steady %  false/min  benefit dB")
    for every in (SWITCH_EVERY, 60, 600):
        for name, found in switch_figures(data / "correlations", every).items():
            delay, steady, false, benefit = astuple(found)
            print(
                f"{every:5}  {name:13}{delay:9.1f}{100 * steady:10.1f}{false:11.2f}{benefit:12.1f}"
            )


def learning_curves(seed, preset, checkpoints=CHECKPOINTS, test_minutes=20):
    """Accuracy at 10 s, on a trial of their own, of what each learner knows at each checkpoint;
    and of the two supervised decoders, given all those minutes with their labels."""
    listener = Listener(seed, preset)
    trial = listener.trial(checkpoints[-1] * MINUTE, switch_every=137)
    test, sr = listener.trial(test_minutes * MINUTE, switch_every=300), StimulusReconstruction()

    def accuracy(model):
        return 0.5 if model.weights is None else sr.score(model, test, 10).correct.mean()

    curves, cuts = [], [round(minutes * MINUTE * trial.fs) for minutes in checkpoints]
    for start in (Model.blank(trial.channels).parts[0], Model.blank(trial.channels)):
        engine = Engine(start, trial.fs)
        curves.append([])
        for piece in map(slice, [0, *cuts], cuts):
            engine.process(trial.eeg[piece], trial.envelopes[piece])
            curves[-1].append(accuracy(engine.model))
    return curves, [accuracy(decoder.fit(trial).model_) for decoder in (sr, Whitened())]


def minutes_to_reach(curve, level):
    reached = np.flatnonzero(curve >= level)
    if not len(reached):
        return f"over {CHECKPOINTS[-1]}"
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return f"{np.interp(level, curve[around], CHECKPOINTS[around]):.1f}"


def start(seeds, preset):
    curves, supervised = map(
        np.array, zip(*(learning_curves(s, preset) for s in seeds), strict=True)
    )
    print(f"{preset:18}" + "".join(f"{minutes:6}" for minutes in CHECKPOINTS))
    for name, own in zip(("sr-adaptive", "default"), curves.swapaxes(0, 1), strict=True):
        error = standard_error(own - supervised[:, :1]).mean()
        print(f"{name:18}" + "".join(f"{100 * share:6.1f}" for share in own.mean(axis=0)))
        print(f"  paired standard error {100 * error:.1f}")
        for rival, level in zip(("sr", "whitened"), supervised.mean(axis=0), strict=True):
            minutes = minutes_to_reach(own.mean(axis=0), level - 0.03)
            print(f"  within 3 points of supervised {rival} ({100 * level:.1f}): {minutes} min")


def drifting_session(seed, lateralised, preset="scalp", n_trials=10, tracking=True):
    """Each 6 minutes every rhythm's level and every electrode's gain change, and midway between
    two switches of attention, so that a change of level gives no switch away."""
    listener = Listener(seed, preset, lateralised=lateralised, tracking=tracking)
    for _ in range(n_trials):
        trial = listener.trial(2.5 * SWITCH_EVERY, switch_every=SWITCH_EVERY)
        yield replace(trial, direction=None).cut(round(SWITCH_EVERY / 2 * trial.fs), len(trial.eeg))


def follow_session(trials, with_direction, dwell=None, learning_minutes=20):
    """Delay, steadiness and the share of time that the direction branch had a say."""
    model = Model.blank(trials[0].channels)
    model = replace(model, companions=model.companions[: 1 + with_direction])
    engine, tracks = Engine(model, trials[0].fs, dwell=dwell), []
    for trial in trials:
        engine.start_trial()
        tracks.append(engine.track(stream_of(trial, True)))
    talkers = np.concatenate([track.talker for track in tracks])
    attended = np.concatenate([trial.attended[:: round(trial.fs)] for trial in trials])
    first = SWITCH_EVERY // 2 + learning_minutes * MINUTE // SWITCH_EVERY * SWITCH_EVERY
    scored = slice(first, -SWITCH_EVERY // 2)
    right, none = ((talkers == a)[scored].reshape(-1, SWITCH_EVERY) for a in (attended, -1))
    found = switching_of(right, none, np.zeros(right.shape), 1)
    say = np.concatenate([track.shares[:, 2] for track in tracks])[scored].mean()
    return found.delay, found.steady, say


def direction(seeds, preset):
    for lateralised in (True, False):
        runs = []
        for seed in seeds:
            trials = list(drifting_session(seed, lateralised, preset))
            faster = [follow_session(trials, True, dwell) for dwell in DWELLS * lateralised]
            runs.append([follow_session(trials, False), follow_session(trials, True), *faster])
        names = ["envelopes alone", "default", *(f"--dwell {dwell}" for dwell in DWELLS)]
        print(f"{preset}, {'lateralised' if lateralised else 'not lateralised'}")
        for name, own in zip(names, np.swapaxes(runs, 0, 1), strict=False):
            (delay, steady, say), gaps = own.mean(axis=0), own - np.array(runs)[:, 0]
            errors = standard_error(gaps)
            print(
                f"  {name:16} delay {delay:5.1f} ± {errors[0]:.1f} s, steady {100 * steady:.1f} "
                f"± {100 * errors[1]:.1f} %, direction used {100 * say:.0f} % of the time"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["switches", "start", "direction"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--preset", default="scalp")
    parser.add_argument("--listeners", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.what == "switches":
        if not args.data:
            parser.error("switches needs the DATA folder")
        switches(args.data)
    else:
        cohort = range(args.first_seed, args.first_seed + args.listeners)
        {"start": start, "direction": direction}[args.what](cohort, args.preset)
