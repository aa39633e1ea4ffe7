"""Stimulus reconstruction in float64, written from its description with scipy and dense algebra."""

import numpy as np
from scipy import signal

import resampler_table

RATE, N_LAGS, SETTLING = 32, 9, 12
RESPONSE = resampler_table.response()


def resample(x, fs, rate):
    """Output m is the filtered signal at time (m + 1) / rate."""
    times = np.arange(1, int(len(x) * rate / fs) + 1) / rate
    x, step = x - x[0], 1
    while fs / step >= 7.5 * rate:
        x, step = signal.lfilter([1, 5, 10, 10, 5, 1], 32, x, axis=0)[1::2], 2 * step
    n_taps = int(resampler_table.SPAN * fs / step / rate)
    newest = np.ceil(times * fs - 1e-9).astype(int) // step - 1
    taps = newest[:, None] - np.arange(n_taps)
    ages = (times[:, None] - ((taps + 1) * step - 1) / fs) * rate
    weights = np.interp(ages * resampler_table.STEPS, np.arange(len(RESPONSE)), RESPONSE)
    weights /= weights.sum(axis=1, keepdims=True)
    padded = np.vstack([x, np.zeros((n_taps, x.shape[1]))])  # negative taps read zeros
    return np.einsum("mt,mtc->mc", weights, padded[taps])


def band_pass(x, band, order, rate):
    edges = zip(band, ("highpass", "lowpass"), strict=True)
    sos = np.vstack([signal.butter(order, hz, kind, fs=rate, output="sos") for hz, kind in edges])
    return signal.sosfilt(sos, x, axis=0)


def level(x, is_eeg):
    fast = slow = 0.0
    levels = []
    for n, size in enumerate(np.abs(x).mean(axis=1).tolist(), 1):
        fast += (size - fast) / min(n, 8)
        slow += ((min(fast, 4 * slow) if n > 8 else fast) - slow) / min(n, 1024)
        levels.append(max(slow, fast / 2) + 1e-300)
        slow = min(slow, 8 * fast) if is_eeg else slow
    scaled = 102 * x / np.array(levels)[:, None]
    scaled[:SETTLING] = 0
    return scaled


def condition(recording):
    """EEG (n, n_channels) and envelopes (n, n_talkers) at 32 Hz."""
    both = np.hstack([recording.eeg, recording.envelopes]).astype(float)
    filtered = band_pass(resample(both, recording.fs, RATE), (1, 9), 2, RATE)
    eeg, envelopes = np.split(filtered, [len(recording.channels)], axis=1)
    return level(eeg, True), np.hstack([level(s[:, None], False) for s in envelopes.T])


def lagged(eeg, n_lags):
    """Row t holds samples t - n_lags + 1 to t, for every t at which any of them exists."""
    padded = np.pad(eeg.astype(float), ((n_lags - 1, n_lags - 1), (0, 0)))
    return np.hstack([padded[lag : lag + len(eeg) + n_lags - 1] for lag in range(n_lags)])


def moments(eeg, envelope, n_lags=N_LAGS, average=True):
    x = lagged(eeg - average * eeg.mean(axis=1, keepdims=True), n_lags)
    return x.T @ x, x.T @ np.pad(envelope.astype(float), (n_lags - 1, 0)), len(eeg)


def solve(covariance, cross, n_samples):
    size, trace, squares = len(cross), np.trace(covariance), np.sum(covariance**2)
    spread = max(squares - trace**2 / size, 1e-300) * (320 + n_samples // 40)
    weight = np.clip(min(trace**2 + squares, spread) / spread, 1 / 1024, 0.75)
    return np.linalg.solve((1 - weight) * covariance + weight * trace / size * np.eye(size), cross)


def scores(weights, eeg, envelopes, window):
    estimate = lagged(eeg - eeg.mean(axis=1, keepdims=True), N_LAGS)[: len(eeg)] @ weights
    heard = np.pad(envelopes, ((N_LAGS - 1, 0), (0, 0)))
    length = round(window * RATE)
    starts = range(0, len(eeg) - length + 1, length)
    parts = [slice(max(start, SETTLING), start + length) for start in starts]
    return np.array([np.corrcoef(estimate[part], heard[part].T)[0, 1:] for part in parts])


def held_out_scores(recordings, window):
    """Each recording's window scores, by a decoder fitted on the others."""
    trials = [condition(recording) for recording in recordings]
    parts = [
        moments(eeg[SETTLING:], envelopes[SETTLING:, recording.attended[0]])
        for (eeg, envelopes), recording in zip(trials, recordings, strict=True)
    ]
    totals = [sum(column) for column in zip(*parts, strict=True)]
    return [
        scores(solve(*(t - own for t, own in zip(totals, part, strict=True))), *trial, window)
        for trial, part in zip(trials, parts, strict=True)
    ]
