"""Measure the accuracy and safety figures of docs/accuracy.md.

accuracy.py real DATA    on a folder with single-talker, two-talker, motor-imagery, correlations
accuracy.py simulated    on 20 simulated listeners of each preset
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeaad import (
    Cca,
    Engine,
    StimulusReconstruction,
    Tracker,
    Whitened,
    cross_validate,
    load_recording,
    mesd,
)
from edgeaad.decoders import DECODERS
from edgeaad.decoders.scoring import open_stream
from edgeaad.engine.inputs import stream_of
from edgeaad.evaluation.prediction import estimate_accuracy, predict_curve
from edgeaad.files.dataset import find_listeners
from edgeaad.files.model import Model
from edgeaad.simulation.listener import Listener

EAR = ["FT7", "T7", "TP7", "P7", "P9", "FT8", "T8", "TP8", "P8", "P10"]
DAISY = ["Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"]
DAISY += ["F7", "F8", "F3", "F4", "T7", "T8", "P3", "P4"]
EVERY_EIGHTH = [f"E{number}" for number in range(1, 129, 8)]
MINUTE = 60


def listeners_of(folder, channels=None):
    for paths in find_listeners(folder).values():
        yield [load_recording(path, channels) for path in paths]


def mean_accuracy(decoder, listeners, windows=(1, 5, 10)):
    return np.mean([cross_validate(decoder, trials, windows).accuracy for trials in listeners], 0)


def with_wrong_audio(trials):
    """Each trial with the next one's envelopes, backwards, so that nothing in them was heard."""
    others = trials[1:] + trials[:1]
    return [replace(a, envelopes=b.envelopes[::-1]) for a, b in zip(trials, others, strict=True)]


def open_share(folder):
    """How much of the time the gate is open on a real decoder's outputs, after 5 minutes."""
    tracks = [
        Tracker().process(np.load(path)["window_1s"]) for path in sorted(folder.glob("*.npz"))
    ]
    return np.mean([np.mean(track.talker[5 * MINUTE :] >= 0) for track in tracks])


def prediction_errors(folder, windows=(1, 5, 10, 20, 30, 60)):
    """Mean absolute errors over listeners and windows: of the accuracy estimated with no labels,
    and of that predicted from 20 s windows."""
    errors = []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as scores:
            predicted = predict_curve(scores["window_20s"], 20, windows, rate=20)
            for window, guess in zip(windows, predicted, strict=True):
                pairs = scores[f"window_{window}s"]
                measured = np.mean(pairs[:, 0] > pairs[:, 1])
                errors.append([estimate_accuracy(pairs).accuracy - measured, guess - measured])
    return np.abs(errors).mean(axis=0)


def neutral_share(runs):
    """How much of the time every gain is within 1 dB of neutral, over (engine, recording) runs."""
    gains = [
        engine.track(stream_of(recording, engine.needs_audio)).gains_db
        for engine, recording in runs
    ]
    return np.mean(np.concatenate(gains).min(axis=1) >= -1)


def unrelated_real_runs(folder, channels, decoder):
    """Each listener's own model on each held-out trial, with audio that was not heard."""
    for trials in listeners_of(folder, channels):
        for i, trial in enumerate(with_wrong_audio(trials)):
            model = decoder.fit(trials[:i] + trials[i + 1 :]).model_
            yield Engine(model, trial.fs), trial


def unrelated_simulated_runs(seeds, minutes, decoder, n_trials=8):
    """With no decoder, the engine learns from nothing."""
    for seed in seeds:
        trained = Listener(seed, lateralised=True)
        trials = [trained.trial(2 * MINUTE, attended=i % 2) for i in range(n_trials) if decoder]
        model = decoder.fit(trials).model_ if decoder else None
        unrelated = Listener(seed, tracking=False).trial(minutes * MINUTE, number=99)
        yield Engine(model, unrelated.fs, n_channels=16), unrelated


def adaptation(seed, preset="scalp", switch_every=None, minutes=20, test_minutes=20):
    """Accuracy at 10 s of (the decoder learned unlabelled in `minutes`, the supervised one).

    Both learn from the same EEG, and both are then scored, frozen, on what follows.
    """
    whole = Listener(seed, preset).trial(
        (minutes + test_minutes) * MINUTE, switch_every=switch_every
    )
    cut = round(minutes * MINUTE * whole.fs)
    learning, test = whole.cut(0, cut), whole.cut(cut, len(whole.eeg))
    decoder = StimulusReconstruction().fit(learning)
    engine, stream = open_stream(Model.blank(whole.channels).parts[0], learning, 1)
    engine.track(stream)
    return [
        decoder.score(model, test, 10).correct.mean() for model in (engine.model, decoder.model_)
    ]


def standard_error(values):
    """Of the mean along the first axis."""
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def show(name, shares):
    print(f"{name:<62}" + "".join(f"{100 * share:7.1f}" for share in np.atleast_1d(shares)))


class WhitenedAlone(Whitened):
    def build(self, channels, summaries, window):
        return super().build(channels, summaries, window).parts[1]


def median_mesd(decoder, listeners, windows=(0.25, 0.5, 1, 2, 5, 10)):
    curves = [cross_validate(decoder, trials, windows).accuracy for trials in listeners]
    return np.median([mesd(windows, curve).mesd for curve in curves])


def unlabelled_accuracy(decoder, listeners, windows=(1, 5, 10)):
    """It learns from the other trials without their labels, and is then scored frozen."""
    found = []
    for trials in listeners:
        for i, trial in enumerate(trials):
            others = [decoder.summarise(one) for one in trials[:i] + trials[i + 1 :]]
            model, frozen = decoder.build(trial.channels, others, 1), StimulusReconstruction()
            found.append([frozen.score(model, trial, window).correct.mean() for window in windows])
    return np.mean(found, axis=0)


def real(data):
    single = data / "single-talker"
    daisy = list(listeners_of(single, DAISY))
    sets = {
        "ear": list(listeners_of(single, EAR)),
        "daisy": daisy,
        "daisy, even-numbered listeners": daisy[1::2],
        "all 64": list(listeners_of(single)),
        "daisy, wrong audio": list(map(with_wrong_audio, daisy)),
        "two-talker": list(listeners_of(data / "two-talker", EVERY_EIGHTH)),
    }
    supervised = {"sr": StimulusReconstruction(), "cca": Cca(), "whitened": Whitened()}
    for name, decoder in (supervised | {"whitened alone": WhitenedAlone()}).items():
        for title, listeners in sets.items():
            show(f"{name}, {title}: 1, 5, 10 s", mean_accuracy(decoder, listeners))
        print(f"{name}, daisy: median MESD {median_mesd(decoder, daisy):.1f} s")
    for name in ("sr-unsupervised", "sr-adaptive", "whitened-adaptive"):
        for title in ("daisy", "daisy, wrong audio", "two-talker"):
            show(f"{name}, {title}", unlabelled_accuracy(DECODERS[name](), sets[title]))
    show("error with no labels, and from 20 s", prediction_errors(data / "correlations"))
    show("gate open on real correlations", open_share(data / "correlations"))
    for name in ("sr", "whitened"):
        runs = unrelated_real_runs(single, DAISY, supervised[name])
        show(f"neutral with the wrong audio, {name}", neutral_share(runs))


def simulated(seeds=range(20)):
    for name in (None, "whitened", "sr", "csp"):
        runs = unrelated_simulated_runs(seeds, 30, name and DECODERS[name]())
        show(f"neutral on unrelated EEG, {name or 'no model'}", neutral_share(runs))
    for preset in ("scalp", "ceegrid"):
        for switch_every in (None, 137):
            pairs = np.array([adaptation(seed, preset, switch_every) for seed in seeds])
            gaps = pairs[:, 1] - pairs[:, 0]
            name = f"{preset}, switch {switch_every}: unlabelled, supervised, gap, s.e."
            show(name, [*pairs.mean(axis=0), gaps.mean(), standard_error(gaps)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["real", "simulated"])
    parser.add_argument("data", type=Path, nargs="?")
    arguments = parser.parse_args()
    if arguments.kind == "real" and not arguments.data:
        parser.error("real needs the DATA folder")
    real(arguments.data) if arguments.kind == "real" else simulated()
