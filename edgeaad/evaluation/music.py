"""The music decoder's evaluation: trained on each listener's solos, tested on their ensembles."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from edgeaad.decoders.base import Loader
from edgeaad.decoders.features import stretches
from edgeaad.decoders.music import Music, Solo, is_solo
from edgeaad.decoders.scoring import choices
from edgeaad.engine import Engine
from edgeaad.engine.inputs import Counts, stream_of
from edgeaad.errors import InputError
from edgeaad.evaluation.trials import Progress, naming
from edgeaad.files.model import Model
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats
from edgeaad.native.quantize import quantize_audio
from edgeaad.native.steering import check_window

ENSEMBLES = {2: "duet", 3: "trio", 4: "quartet"}
SHUFFLED_SECONDS = 10


@dataclass(frozen=True)
class Outcome:
    """Of one unbroken stretch of attention to an instrument, which is mostly a whole trial."""

    listener: str
    subsets: tuple[str, ...]
    attended: str
    chosen: str
    chosen_when_shuffled: str
    chance: float
    correlations: dict[str, float]
    windows: list[tuple[int, int]]  # for each length, how many were right and how many counted


def shuffled(recording: Recording, seed: int = 0) -> Recording:
    """With the EEG cut at random, about every ten seconds, shuffled and reversed."""
    rng, eeg = np.random.default_rng(seed), recording.eeg
    cuts = np.sort(rng.integers(len(eeg), size=int(recording.duration / SHUFFLED_SECONDS) + 1))
    pieces = np.split(eeg[::-1], cuts)
    order = rng.permutation(len(pieces))
    return replace(recording, eeg=np.concatenate([pieces[index] for index in order]))


def evaluate_music(
    decoder: Music,
    features: Sequence[str],
    listeners: Mapping[str, Sequence[Loader]],
    windows: Sequence[float],
    progress: Progress | None = None,
) -> dict[str, dict[str, Any]]:
    """For each feature: `accuracy` by window, the same for each of `listeners`, and `subsets`.

    MESD is defined for two sources only, so it is None.
    """
    for window in windows:
        check_window(window)
    outcomes: dict[str, list[Outcome]] = {feature: [] for feature in features}
    for done, (name, feature) in enumerate(product(listeners, features)):
        if progress:
            progress(f"{name}, {feature}", done, len(listeners) * len(features))
        own = copy(decoder)
        own.feature = feature
        with naming(name):
            outcomes[feature] += _listener_outcomes(name, own, listeners[name], windows)
    return {feature: _report(found) for feature, found in outcomes.items()}


def _report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    names = dict.fromkeys(outcome.listener for outcome in outcomes)
    accuracies = {name: _accuracies([o for o in outcomes if o.listener == name]) for name in names}
    subsets = sorted({subset for outcome in outcomes for subset in outcome.subsets})
    by_subset = {name: summary([o for o in outcomes if name in o.subsets]) for name in subsets}
    return {
        "accuracy": np.mean(list(accuracies.values()), axis=0).tolist(),
        "listeners": {name: {"accuracy": own, "mesd": None} for name, own in accuracies.items()},
        "subsets": {"all": summary(outcomes), **by_subset},
    }


def summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    attended, chances = [o.attended for o in outcomes], [o.chance for o in outcomes]
    correlations = {
        name: float(np.mean([o.correlations[name] for o in outcomes]))
        for name in outcomes[0].correlations
    }
    return {
        "n_trials": len(outcomes),
        "chance": float(np.mean(chances)),
        **_figures(attended, [o.chosen for o in outcomes], chances),
        "shuffled": _figures(attended, [o.chosen_when_shuffled for o in outcomes], chances),
        "correlations": correlations,
    }


def macro_f1(attended: Sequence[str], chosen: Sequence[str]) -> float:
    """The mean over instruments of the harmonic mean of precision and recall."""
    right = [a for a, c in zip(attended, chosen, strict=True) if a == c]
    both = [*attended, *chosen]
    return float(np.mean([2 * right.count(name) / both.count(name) for name in sorted(set(both))]))


def chance_of(n_right: int, chances: Sequence[float]) -> float:
    """That independent guesses, each with its own chance, get so many right or more."""
    mass = np.ones(1)
    for chance in chances:
        mass = np.convolve(mass, [1 - chance, chance])
    return min(float(mass[n_right:].sum()), 1.0)


def _figures(attended: list[str], chosen: list[str], chances: list[float]) -> dict[str, float]:
    n_right = sum(a == c for a, c in zip(attended, chosen, strict=True))
    return {
        "f1": macro_f1(attended, chosen),
        "accuracy": n_right / len(attended),
        "p": chance_of(n_right, chances),
    }


def _accuracies(outcomes: Sequence[Outcome]) -> list[float]:
    right, counted = np.sum([outcome.windows for outcome in outcomes], axis=0).T
    return list(map(float, right / counted))


def _listener_outcomes(
    name: str, decoder: Music, loaders: Sequence[Loader], windows: Sequence[float]
) -> list[Outcome]:
    """Only one recording's audio is in memory at a time."""
    solos: list[tuple[str | None, Solo | None]] = []
    ensembles, channels = [], loaders[0]().channels
    for load in loaders:
        if is_solo(trial := load().pick(channels)):
            solos.append((trial.stimulus, decoder.summarise(trial)))
        elif trial.attended is not None:
            ensembles.append(load)
    models: dict[str | None, Model] = {}
    outcomes: list[Outcome] = []
    for seed, load in enumerate(ensembles):
        trial = load().pick(channels)
        heard = trial.stimulus if any(trial.stimulus == its for its, _ in solos) else None
        if heard not in models:
            unheard = [solo for its, solo in solos if heard is None or its != heard]
            models[heard] = decoder.build(channels, unheard, windows[0])
        outcomes += _trial_outcomes(name, models[heard], trial, windows, seed)
    if not outcomes:
        raise InputError(
            f"no duet, trio or quartet has `attended` labels and {max(windows):g} s of usable EEG"
        )
    return outcomes


def _trial_outcomes(
    listener: str, model: Model, trial: Recording, windows: Sequence[float], seed: int
) -> Iterator[Outcome]:
    """A stretch goes to the instrument with the best mean score over the longest windows."""
    assert trial.audio is not None
    names, labels = [name.casefold() for name in trial.sources or ()], np.asarray(trial.attended)
    stream = _stream(model, trial)

    def scores(blocks: list[Counts], hops: Sequence[float]) -> list[list[Floats]]:
        """For each hop, and each stretch."""
        first, *others = (Engine(model, trial.fs, instruments=names, hop=hop) for hop in hops)
        tracks = [first.track_with(others, part) for _, part in stretches(blocks, labels)]
        return [[track.scores for track in own] for own in zip(*tracks, strict=True)]

    by_window = scores(stream, windows)
    longest = by_window[int(np.argmax(windows))]
    (control,) = scores(_stream(model, shuffled(trial, seed)), [max(windows)])
    mixture = quantize_audio(trial.audio, len(names)).mean(axis=1, keepdims=True, dtype=np.float32)
    mixed = replace(trial, audio=np.broadcast_to(mixture / 2**15, trial.audio.shape))
    (with_mixture,) = scores(_stream(model, mixed), [max(windows)])
    for index, (label, _) in enumerate(stretches(stream, labels)):
        if label == UNKNOWN or (choices(longest[index]) == UNKNOWN).all():
            continue
        means, decided = _means(longest[index]), [choices(found[index]) for found in by_window]
        yield Outcome(
            listener,
            (f"ensemble={ENSEMBLES[len(names)]}", *(trial.tags or ())),
            attended=names[label],
            chosen=names[means.argmax()],
            chosen_when_shuffled=names[_means(control[index]).argmax()],
            chance=1 / len(names),
            correlations={
                "attended": means[label],
                "others": np.delete(means, label).mean(),
                "mixture": _means(with_mixture[index])[label],
            },
            windows=[(int((one == label).sum()), int((one != UNKNOWN).sum())) for one in decided],
        )


def _stream(model: Model, trial: Recording) -> list[Counts]:
    return list(stream_of(trial, with_audio=True, n_features=model.n_features))


def _means(scores: Floats) -> Floats:
    """A silent instrument's score counts as 0, as in the engine."""
    return np.asarray(np.nansum(scores, axis=0) / max((choices(scores) != UNKNOWN).sum(), 1))
