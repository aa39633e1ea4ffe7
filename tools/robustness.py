"""Measure the engine's figures in docs/accuracy.md, on simulated listeners.

robustness.py electrodes   electrodes fail in the middle of a 64-channel run
robustness.py days         the electrodes sit differently each day
robustness.py silence      the EEG stops following the audio
robustness.py soak         24 hours on end
"""

import argparse
import itertools
import resource
from dataclasses import replace

import numpy as np

from accuracy import MINUTE, standard_error
from edgeaad import Engine, Model, Whitened
from edgeaad.decoders.scoring import choices
from edgeaad.engine.inputs import stream_of
from edgeaad.simulation.listener import Listener
from edgeaad.simulation.scene import BLOCK_S

WINDOW_S, SWITCH_S = 10, 180
RAIL_UV = -187500.02
FAULTS = {
    "zeros": lambda eeg, rng: np.zeros_like(eeg),
    "noise": lambda eeg, rng: eeg + rng.normal(0, 200, eeg.shape),
    "rails": lambda eeg, rng: np.full_like(eeg, RAIL_UV),
}


def part(trial, start, stop):
    """From `start` to `stop` minutes."""
    return trial.cut(*(round(minutes * MINUTE * trial.fs) for minutes in (start, stop)))


def windows_right(engine, trial):
    """Whether each window's best score is the attended talker's; one with no scores counts half."""
    chosen = choices(engine.track(stream_of(trial, True)).scores)
    truth = trial.attended[:: round(engine.hop * trial.fs)][: len(chosen)]
    return np.where(chosen < 0, 0.5, chosen == truth)


def disconnection(seed, cases, n_channels=64, before=30, after=20):
    """For each (fault, number of electrodes): accuracy from 2 minutes after the fault on, of the
    adapting engine, the fixed one, and a supervised one that never had those electrodes; then the
    seconds until the engine had left out just those."""
    trial = Listener(seed, n_channels=n_channels).trial(
        (before + after) * MINUTE, switch_every=SWITCH_S
    )
    past, future = part(trial, 0, before), part(trial, before, before + after)
    supervised = Whitened().fit(past).model_
    learner = Engine(Model.blank(trial.channels), trial.fs)
    learner.track(stream_of(past, True))
    lead_in, skipped, rng = (
        part(past, before - 1, before),
        2 * MINUTE // WINDOW_S,
        np.random.default_rng(seed),
    )
    for fault, n_lost in cases:
        lost = rng.choice(n_channels, n_lost, replace=False)
        broken = replace(future, eeg=future.eeg.copy())
        broken.eeg[:, lost] = FAULTS[fault](broken.eeg[:, lost], rng)
        kept = np.delete(trial.channels, lost)
        spared = Whitened().fit(past.pick(kept)).model_
        accuracies = []
        for model, adapt in (learner.model, True), (supervised, False), (spared, False):
            engine = Engine(model, trial.fs, adapt=adapt, hop=WINDOW_S)
            engine.track(stream_of(lead_in.pick(model.channels), True))
            accuracies.append(windows_right(engine, broken.pick(model.channels))[skipped:].mean())
        yield *accuracies, seconds_to_notice(supervised, lead_in, part(broken, 0, 1), lost)


def seconds_to_notice(model, lead_in, broken, lost):
    engine = Engine(model, broken.fs, hop=0.25)
    engine.process(lead_in.eeg, lead_in.envelopes)
    names = {broken.channels[i] for i in lost}
    decisions = engine.process(broken.eeg, broken.envelopes)
    recovered = (d.t for d in decisions if set(d.bad_channels) == names and d.scores)
    return next(recovered, np.inf) - lead_in.duration


def shifted(trial, rng):
    """Each electrode moved up to 40 % of the way to the one most like it, with another contact."""
    slopes = np.diff(trial.eeg[: round(MINUTE * trial.fs)], axis=0)
    neighbours = np.argsort(np.corrcoef(slopes.T), axis=1)[:, -2]
    share, gain = rng.uniform(0, 0.4, len(neighbours)), rng.lognormal(0, 0.15, len(neighbours))
    return replace(trial, eeg=gain * ((1 - share) * trial.eeg + share * trial.eeg[:, neighbours]))


def days(seed, n_days=3, minutes=40):
    """Accuracy on the days after a calibration, of (the resumed engine, the fixed one)."""
    listener, rng = Listener(seed), np.random.default_rng(seed)
    fixed = state = Whitened().fit(listener.trial(15 * MINUTE, switch_every=SWITCH_S)).model_
    accuracies = []
    for _ in range(n_days):
        day = shifted(listener.trial(minutes * MINUTE, switch_every=SWITCH_S), rng)
        engines = (
            Engine(state, day.fs, adapt=True, hop=WINDOW_S),
            Engine(fixed, day.fs, hop=WINDOW_S),
        )
        accuracies.append([windows_right(engine, day).mean() for engine in engines])
        state = Model.from_bytes(engines[0].model.to_bytes())
    return np.mean(accuracies, axis=0)


def seconds_to_neutral(seed, adapt, minutes=8):
    """After the EEG stops following the audio; NaN if the engine was not steering then."""
    listener = Listener(seed)
    model = Whitened().fit([listener.trial(5 * MINUTE, attended=k) for k in (0, 1)]).model_
    trial = listener.trial(2 * minutes * MINUTE)
    half = len(trial.eeg) // 2
    trial.envelopes[half:] = trial.envelopes[half - 1 :: -1]
    track = Engine(model, trial.fs, adapt=adapt).track(stream_of(trial, True))
    if track.talker[minutes * MINUTE - 1] < 0:
        return np.nan
    neutral = (track.talker < 0) & (track.gains_db.min(axis=1) == 0)
    return np.argmax(np.append(neutral[minutes * MINUTE :], True))


def soak(hours, seed=0):
    """For each hour of one unbroken run from nothing: accuracy, the share of time steering, the
    largest statistic as a share of its limit, and the process's peak memory in MB."""
    listener = Listener(seed)
    engine, blocks = (
        Engine(None, listener.fs, n_channels=16, hop=WINDOW_S),
        listener.stream(switch_every=SWITCH_S),
    )
    for _ in range(hours):
        right, steering = [], []
        for block in itertools.islice(blocks, 60 * MINUTE // BLOCK_S):
            for decision in engine.process(block.eeg, block.envelopes):
                right.append(np.argmax(decision.scores or [0]) == block.attended[0])
                steering.append(decision.status == "ok")
        fullness = max(np.abs(branch.statistics).max() for branch in engine.model.parts) / 2**54
        yield (
            np.mean(right),
            np.mean(steering),
            fullness,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        )


def with_error(shares):
    return f"{100 * np.mean(shares):+.1f} ± {100 * standard_error(shares):.1f}"


def show_electrodes(seeds):
    cases = [("zeros", 0), *itertools.product(FAULTS, (2, 8, 32))]
    results = np.array([list(disconnection(seed, cases)) for seed in seeds])
    print("fault  lost  spared, %  adapting, points  fixed, points  worst seconds to notice")
    for (fault, n_lost), (adapting, fixed, spared, seconds) in zip(
        cases, results.transpose(1, 2, 0), strict=True
    ):
        gaps = f"{with_error(adapting - spared):>17} {with_error(fixed - spared):>14}"
        print(f"{fault} {n_lost:5} {100 * spared.mean():10.1f} {gaps} {seconds.max():8.2f}")


def show_days(seeds):
    resumed, fixed = np.array([days(seed) for seed in seeds]).T
    print(f"resumed {resumed.mean():.1%}, fixed {fixed.mean():.1%}: {with_error(resumed - fixed)}")


def show_silence(seeds):
    for adapt in (False, True):
        seconds = np.array([seconds_to_neutral(seed, adapt) for seed in seeds])
        seconds = seconds[np.isfinite(seconds)]
        print(
            f"{adapt=}: median {np.median(seconds)} s, worst {seconds.max()} s, {len(seconds)} runs"
        )


def show_soak(_):
    print("hour  right  steering  fullness  MB")
    for hour, (right, steering, fullness, megabytes) in enumerate(soak(24), 1):
        print(f"{hour:4} {right:6.1%} {steering:9.0%} {fullness:9.0e} {megabytes:5.1f}")


if __name__ == "__main__":
    shows = {
        "electrodes": show_electrodes,
        "days": show_days,
        "silence": show_silence,
        "soak": show_soak,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiment", choices=shows)
    parser.add_argument("--listeners", type=int, default=20)
    arguments = parser.parse_args()
    shows[arguments.experiment](range(arguments.listeners))
