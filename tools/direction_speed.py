"""Time csp and rgc beside MNE and pyRiemann, on one thread. Needs the `peers` extra.

A decision of ours starts from raw EEG and ends with gains; the peers are handed a filtered window.
Training starts from the same filtered EEG on both sides. The peers learn from whole windows, which
is a half (rgc) or a quarter (csp) of the overlapping ones that ours learn from.
"""

import argparse
from functools import partial

import mne
import numpy as np
from pyriemann.estimation import Covariances
from pyriemann.spatialfilters import CSP
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from direction import epochs, pyriemann_pipeline
from edgeaad import Csp, Engine, Recording, Rgc
from peers import RNG, Contest, race

FS, N_FILTERS = 125, 6
RGC_DECISION_TARGETS = {16: 5}
TARGET = 2


def peers_of(decoder):
    if isinstance(decoder, Rgc):
        return {"pyRiemann": pyriemann_pipeline()}
    lda = LinearDiscriminantAnalysis
    return {
        "MNE": make_pipeline(mne.decoding.CSP(N_FILTERS, reg="ledoit_wolf", log=True), lda()),
        "pyRiemann": make_pipeline(Covariances("lwf"), CSP(N_FILTERS), lda()),
    }


def noise_trials(n_channels, seconds):
    """One for each direction: correlated channels, of which one is louder."""
    mixing = RNG.normal(0, 20 / np.sqrt(n_channels), (n_channels, n_channels))
    names = [f"E{i}" for i in range(n_channels)]
    for side in (0, 1):
        eeg = RNG.normal(size=(seconds * FS, n_channels)) @ mixing
        eeg[:, side] *= 1.1
        yield Recording(eeg, FS, names, direction=np.full(len(eeg), side))


def contests(decoder, n_channels, seconds):
    name, trials = type(decoder).__name__.lower(), list(noise_trials(n_channels, seconds // 2))
    train = partial(decoder.build, trials[0].channels, list(map(decoder.summarise, trials)), 1)
    engine, second = Engine(train(), FS), trials[0].eeg[:FS]
    engine.process(trials[0].eeg[: 10 * FS])

    def decide():
        (decision,) = engine.process(second)
        assert decision.direction is not None

    windows, labels = epochs(trials)
    target = RGC_DECISION_TARGETS.get(n_channels, TARGET) if name == "rgc" else TARGET
    for peer_name, peer in peers_of(decoder).items():
        work = f"{name}, {n_channels} channels:"
        fit = partial(peer.fit, windows, labels)
        yield Contest(f"{work} training on {seconds} s", train, peer_name, fit, TARGET)
        their_decision = partial(peer.decision_function, windows[-1:])
        yield Contest(f"{work} a 1 s decision", decide, peer_name, their_decision, target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("channels", type=int, nargs="*", default=[8, 16, 23, 64, 128])
    parser.add_argument("--quick", action="store_true", help="one short turn each")
    args = parser.parse_args()
    mne.set_log_level("ERROR")
    cases = [(decoder, n) for decoder in (Csp(), Rgc()) for n in args.channels]
    seconds = 30 if args.quick else 600
    race((contest for case in cases for contest in contests(*case, seconds)), args.quick)


if __name__ == "__main__":
    main()
