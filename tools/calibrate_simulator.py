"""Measure the simulator's presets with plain float64 decoders that share no code with the engine.

    python tools/calibrate_simulator.py [--preset NAME] [--seeds 20] [--first-seed 0]

Stimulus reconstruction: average reference, causal second-order 1-9 Hz Butterworth, 32 Hz, lags of
0-250 ms, ridge 0.01. CSP: 12-30 Hz, six filters and LDA. Each leaves one trial out. Needs scipy.
"""

import argparse

import numpy as np
from scipy import linalg, signal

from edgeaad.files.recording import Recording
from edgeaad.simulation.listener import PRESETS, Listener

WORKING_FS = 32
N_LAGS = 9
RIDGE = 0.01
WINDOWS_S = (1, 5, 10, 30, 60)


def band_pass(x: np.ndarray, fs: float, band: tuple[float, float], order: int) -> np.ndarray:
    sos = signal.butter(order, band, "bandpass", fs=fs, output="sos")
    return signal.sosfilt(sos, x.astype(float) - x[0], axis=0)


def windows_of(x: np.ndarray, length: int) -> np.ndarray:
    return x[: len(x) // length * length].reshape(-1, length, x.shape[1])


def lagged_eeg_and_envelopes(trial: Recording) -> tuple[np.ndarray, np.ndarray]:
    """At the working rate, for a two-talker trial without switches; the attended envelope first."""
    eeg = trial.eeg - trial.eeg.mean(1, keepdims=True, dtype=float)
    both = np.hstack([eeg, np.roll(trial.envelopes, -trial.attended[0], axis=1)])
    both = signal.resample_poly(band_pass(both, trial.fs, (1, 9), 2), WORKING_FS, int(trial.fs))
    padded = np.pad(both[:, :-2], [(0, N_LAGS - 1), (0, 0)])
    return np.hstack([padded[lag : lag + len(both)] for lag in range(N_LAGS)]), both[:, -2:]


def reconstruction_correlations(trials: list[Recording]) -> dict[int, np.ndarray]:
    """For each window length, (n_windows, 2): with the attended and the ignored talker."""
    data = [lagged_eeg_and_envelopes(trial) for trial in trials]
    covariances = np.array([x.T @ x for x, _ in data])
    crosses = np.array([x.T @ envelopes[:, 0] for x, envelopes in data])
    correlations = {seconds: [] for seconds in WINDOWS_S}
    for held_out, (x, envelopes) in enumerate(data):
        covariance = covariances.sum(0) - covariances[held_out]
        covariance += RIDGE * covariance.diagonal().mean() * np.eye(len(covariance))
        decoder = np.linalg.solve(covariance, crosses.sum(0) - crosses[held_out])
        for seconds, found in correlations.items():
            w = windows_of(np.column_stack([x @ decoder, envelopes]), seconds * WORKING_FS)
            w = w - w.mean(1, keepdims=True)
            w /= np.linalg.norm(w, axis=1, keepdims=True)
            found.append((w[..., :1] * w[..., 1:]).sum(1))
    return {seconds: np.vstack(found) for seconds, found in correlations.items()}


def csp_accuracy(trials: list[Recording]) -> float:
    """On 1 s windows, for trials that each hold one of two directions."""
    windows = [windows_of(band_pass(t.eeg, t.fs, (12, 30), 4), int(t.fs)) for t in trials]
    covariances = np.concatenate([w.transpose(0, 2, 1) @ w for w in windows])
    owner = np.repeat(np.arange(len(trials)), [len(w) for w in windows])
    label = np.array([trial.direction[0] for trial in trials])[owner]
    correct = []
    for held_out in range(len(trials)):
        classes = [(owner != held_out) & (label == side) for side in (0, 1)]
        left, right = (covariances[rows].mean(0) for rows in classes)
        left, right = left / left.trace(), right / right.trace()
        filters = linalg.eigh(left, left + right)[1][:, [0, 1, 2, -3, -2, -1]]
        features = np.log(((covariances @ filters) * filters).sum(1))
        means = [features[rows].mean(0) for rows in classes]
        scatter = sum(np.cov(features[rows].T) for rows in classes)
        scores = (features - sum(means) / 2) @ np.linalg.solve(scatter, means[1] - means[0])
        correct.append(((scores > 0) == label)[owner == held_out])
    return np.concatenate(correct).mean()


def session(listener: Listener, n_trials: int = 10, seconds: float = 240) -> list[Recording]:
    return [listener.trial(seconds, attended=number % 2) for number in range(n_trials)]


def percent(shares: list[float]) -> str:
    x = 100 * np.array(shares)
    error = x.std(ddof=1) / np.sqrt(len(x))
    return f"{x.mean():.1f} % ± {error:.1f} (listeners {x.min():.0f} to {x.max():.0f})"


def report_reconstruction(preset: str, seeds: range) -> None:
    cohort = [reconstruction_correlations(session(Listener(seed, preset))) for seed in seeds]
    attended, ignored = np.mean([listener[60].mean(0) for listener in cohort], axis=0)
    print(f"{preset}: correlation {attended:.3f} attended, {ignored:.3f} ignored")
    for seconds in WINDOWS_S:
        pairs = [listener[seconds] for listener in cohort]
        spread = np.mean([r.std(0, ddof=1) for r in pairs])
        accuracy = percent([np.mean(r[:, 0] > r[:, 1]) for r in pairs])
        print(f"  {seconds:2} s: spread {spread:.3f}, accuracy {accuracy}")


def report_csp(preset: str, seeds: range) -> None:
    cohort = [csp_accuracy(session(Listener(seed, preset, lateralised=True))) for seed in seeds]
    print(f"{preset}, lateralised: CSP at 1 s {percent(cohort)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--preset", choices=PRESETS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    for preset in [args.preset] if args.preset else PRESETS:
        report_reconstruction(preset, seeds)
        report_csp(preset, seeds)


if __name__ == "__main__":
    main()
