"""Time edgeaad beside its peers, on one thread, through Python. Needs the `peers` extra.

Each pair of contenders takes turns, and the best time of each counts.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_info, threadpool_limits

from edgeaad import Engine, Model
from edgeaad.native.binding import Isa
from edgeaad.native.csp import SpatialFilters
from edgeaad.native.learner import Learner
from pipelines import Pipeline, lag_matrix

N_LAGS, RATE, SEGMENT_S = 6, 20, 60
FS, AUDIO_FS, N_CHANNELS, N_TALKERS = 125, 16000, 16, 2
LONG_CALL_S = 0.002
RNG = np.random.default_rng(0)


@dataclass(frozen=True)
class Contest:
    work: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]
    target: float


def conditioned(n_samples, n_channels):
    """Correlated noise, at the level that the conditioner gives."""
    mixed = RNG.normal(size=(n_samples, n_channels)) @ RNG.normal(size=(n_channels, n_channels))
    return np.rint(128 * mixed / mixed.std()).astype(np.int16)


class DenseLearner:
    """The adaptive update as one would tune it on float32 BLAS and LAPACK."""

    def __init__(self, size):
        self.covariance = np.zeros((size, size), np.float32, order="F")
        self.cross = np.zeros(size, np.float32)

    def update(self, lagged, envelope):
        linalg.blas.ssyrk(1, lagged.T, 0.9, self.covariance, lower=True, overwrite_c=True)
        self.cross = 0.9 * self.cross + envelope @ lagged
        matrix = self.covariance.copy("F")
        matrix.flat[:: len(matrix) + 1] += 0.01 * matrix.trace() / len(matrix)
        return linalg.lapack.sposv(matrix, self.cross, lower=True, overwrite_a=True)[1]


def update_contests(n_channels, mtrf_target, dense_target):
    from mtrf.model import TRF

    eeg, envelope = conditioned(SEGMENT_S * RATE, n_channels), conditioned(SEGMENT_S * RATE, 1)
    eeg32, envelope32 = eeg.astype(np.float32), envelope[:, 0].astype(np.float32)
    eeg64, envelope64 = eeg.astype(float), envelope.astype(float)
    learner, dense = Learner(n_channels, N_LAGS), DenseLearner(n_channels * N_LAGS)
    blocks = np.empty((N_LAGS, n_channels, n_channels), np.float32)

    def covariance():
        learner.add(eeg, envelope)
        learner.label(0)

    def update():
        learner.forget(0.9)
        covariance()
        return learner.solve()

    def toeplitz():
        for lag in range(N_LAGS):
            np.matmul(eeg32[: len(eeg32) - lag].T, eeg32[lag:], out=blocks[lag])

    def mtrf():
        TRF(direction=-1).train([envelope64], [eeg64], RATE, 0, (N_LAGS - 1) / RATE, 100.0)

    def blas():
        dense.update(lag_matrix(eeg32, N_LAGS), envelope32)

    work = f"Adaptive update, {n_channels} channels"
    yield Contest(work, update, "mTRFpy", mtrf, mtrf_target)
    yield Contest(work, update, "dense float32 BLAS, LAPACK", blas, dense_target)
    work = f"Covariance, {n_channels} channels"
    yield Contest(work, covariance, "Toeplitz float32 BLAS", toeplitz, 1.5)


def csp_contest(n_channels):
    import mne

    mne.set_log_level("ERROR")
    epochs = conditioned(40 * 64, n_channels).reshape(40, 64, n_channels)
    channels_first = np.ascontiguousarray(epochs.transpose(0, 2, 1), float)
    peer = mne.decoding.CSP(6, reg="ledoit_wolf", log=True).fit(channels_first, np.arange(40) % 2)
    weights = peer.filters_[:6] / np.abs(peer.filters_[:6]).sum(axis=1, keepdims=True)
    filters = SpatialFilters(np.rint(32767 * weights[np.newaxis]).astype(np.int16))
    window, epoch = epochs[0, :, np.newaxis], channels_first[:1]
    return Contest(
        f"CSP features of 1 s, {n_channels} channels",
        lambda: filters.features_q16(window),
        "MNE CSP.transform",
        lambda: peer.transform(epoch),
        20,
    )


def stream_contest(name, n_blocks, target):
    """A minute of the plain adaptive decoder's stream, so that each turn holds one update."""
    eeg = RNG.normal(0, 20, (SEGMENT_S * FS, N_CHANNELS)).astype(np.float32)
    audio = RNG.normal(0, 0.1, (SEGMENT_S * AUDIO_FS, N_TALKERS)).astype(np.float32)
    blocks = list(zip(np.split(eeg, n_blocks), np.split(audio, n_blocks), strict=True))
    plain = Model.blank([f"E{i}" for i in range(N_CHANNELS)]).parts[0]
    engine = Engine(plain, FS, audio_fs=AUDIO_FS)
    pipeline = Pipeline("sr", N_CHANNELS, FS, N_TALKERS, AUDIO_FS, review=SEGMENT_S)
    return Contest(
        f"A minute of the whole stream, {name}",
        lambda: [engine.process(eeg, audio=audio) for eeg, audio in blocks],
        "float32 numpy, scipy",
        lambda: [pipeline.process(eeg, audio) for eeg, audio in blocks],
        target,
    )


def contests():
    yield from update_contests(16, 50, 4)
    yield from update_contests(64, 10, 3)
    yield from map(csp_contest, (16, 64))
    yield stream_contest("40 ms blocks", SEGMENT_S * 25, 20)
    yield stream_contest("one pass", 1, 5)


def best_time(function, seconds):
    """A call that is too long to escape other processes counts its processor time."""
    best, deadline = np.inf, time.perf_counter() + seconds
    while best == np.inf or time.perf_counter() < deadline:
        cpu, start = time.process_time(), time.perf_counter()
        function()
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
        best = min(best, cpu if cpu > LONG_CALL_S else wall)
    return best


def contestants():
    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    return f"edgeaad on {Isa.BEST.resolve().name}, OpenBLAS on {', '.join(map(str, kernels))}"


@threadpool_limits.wrap(limits=1)
def race(entered, quick):
    turns, seconds = (1, 0.05) if quick else (5, 0.2)
    print(contestants(), end="\n\n")
    print("| Work | edgeaad, µs | Peer | Peer, µs | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for contest in entered:
        times = [
            [best_time(f, seconds) for f in (contest.ours, contest.theirs)] for _ in range(turns)
        ]
        ours, theirs = 1e6 * np.min(times, axis=0)
        cells = contest.work, f"{ours:.1f}", contest.peer, f"{theirs:.0f}", f"{theirs / ours:.1f}×"
        print(f"| {' | '.join(cells)} | {contest.target:g}× |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one short turn each")
    race(contests(), parser.parse_args().quick)
