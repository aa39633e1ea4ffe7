"""The engine's methods as one would tune them in float32 numpy and scipy, to be timed beside it.

They are spared the channels' health, the levelling, the gate and the tracker, and the resampling:
they work at 125 / 4 Hz. Their covariances are block-Toeplitz, as the engine's are.
"""

import numpy as np
from scipy import linalg, signal

FS, BANK_FS, DECIMATION = 125, 8000, 4
WINDOW = FS // DECIMATION  # rows in a decision
F32 = np.float32


def lag_matrix(eeg, n_lags):
    """Rows of a time-first array that follow each other are a lagged row already."""
    padded = np.concatenate((eeg, np.zeros((n_lags - 1, eeg.shape[1]), eeg.dtype)))
    shape = len(eeg), n_lags * eeg.shape[1]
    return np.ndarray(
        shape, eeg.dtype, padded, strides=(shape[1] // n_lags * eeg.itemsize, eeg.itemsize)
    ).copy()


def factor_of(strip):
    """The lower Cholesky factor of the shrunk matrix whose first block column is `strip`."""
    size, n = strip.shape
    matrix = np.zeros((size, size), F32, order="F")
    for start in range(0, size, n):
        matrix[start:, start : start + n] = strip[: size - start]
    matrix[np.diag_indices(size)] += strip[:n].trace() / n
    factor, failed = linalg.lapack.spotrf(matrix, lower=True, overwrite_a=True, clean=False)
    assert not failed
    return factor


def below(factor, right_sides, transposed=False):
    return linalg.lapack.strtrs(factor, right_sides, lower=True, trans=transposed)[0]


def correlations(ours, theirs):
    """(n_windows, n_talkers), of (n_rows, k) with (n_talkers, n_rows, k)."""
    ours = ours.reshape(len(ours) // WINDOW, -1)
    theirs = theirs.reshape(len(theirs), *ours.shape)
    ours, theirs = (x - x.mean(axis=-1, keepdims=True) for x in (ours, theirs))
    return (np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs))).T


class StreamingFilter:
    def __init__(self, sos, n_signals):
        self.sos = sos.astype(F32)
        self.state = np.zeros((len(sos), n_signals, 2), F32)

    def __call__(self, signals):
        filtered, self.state = signal.sosfilt(self.sos, signals, zi=self.state)
        return filtered


def band_pass(band, n_signals):
    return StreamingFilter(signal.butter(2, band, "bandpass", fs=FS, output="sos"), n_signals)


def gammatone_sections(centre, fs):
    """Slaney's four sections, with a gain of 1 at the centre."""
    radius, angle = np.exp(-2 * np.pi * 1.5 * (24.7 + centre / 9.265) / fs), 2 * np.pi * centre / fs
    slopes = np.sqrt(3 + np.array([1, 1, -1, -1]) * 2**1.5) * [1, -1, 1, -1]
    zeros = radius * (np.cos(angle) + slopes * np.sin(angle))
    sos = np.array([[1, -zero, 0, 1, -2 * radius * np.cos(angle), radius**2] for zero in zeros])
    sos[:, :3] /= np.abs(signal.sosfreqz(sos, [angle])[1]) ** 0.25
    return sos


class Loudness:
    """Audio (n_frames, n_talkers), over a whole number of samples, to envelopes at FS."""

    def __init__(self, audio_fs, n_talkers):
        erbs = 9.2645 * np.log1p(0.00437 * 178.7) + 1.5 * np.arange(15)
        centres = np.expm1(erbs / 9.2645) / 0.00437
        self.audio_fs = audio_fs
        self.narrow = StreamingFilter(signal.butter(4, 3600, fs=audio_fs, output="sos"), n_talkers)
        self.bands = [StreamingFilter(gammatone_sections(hz, BANK_FS), n_talkers) for hz in centres]

    def by_band(self, audio):
        nearest = np.arange(len(audio) * BANK_FS // self.audio_fs) * self.audio_fs // BANK_FS
        narrow = self.narrow(audio.T).take(nearest, axis=1)
        return (np.abs(band(narrow)) ** F32(0.6) for band in self.bands)

    def __call__(self, audio):
        return block_means(sum(self.by_band(audio)), BANK_FS // FS).T


def block_means(signals, length):
    return signals.reshape(len(signals), -1, length) @ np.full(length, 1 / length, F32)


class Reconstruction:
    """Each branch takes rows of EEG and then envelopes, of which the last OVERLAP are only lags."""

    BAND, STEP, N_LAGS, OVERLAP = (1, 9), DECIMATION, 9, 8

    def __init__(self, n_channels, rng):
        self.n, self.sums = n_channels, [0, 0, 0, 0]
        self.weights = rng.random(n_channels * self.N_LAGS, F32)

    def features(self, rows):
        eeg = rows[:, : self.n]
        lagged = lag_matrix(eeg - eeg.mean(axis=1, keepdims=True), self.N_LAGS)
        return lagged[: -self.OVERLAP], rows[: -self.OVERLAP, self.n :].T[..., None]

    def score(self, lagged, heard):
        return correlations(lagged @ self.weights, heard)

    def products(self, lagged, attended):
        return lagged.T @ lagged[:, : self.n], lagged.T @ attended

    def learn(self, lagged, heard, shares):
        products = self.products(lagged, np.tensordot(shares, heard, 1))
        self.sums = [0.98 * old + new for old, new in zip(self.sums, products, strict=False)]

    def solve(self):
        self.weights = linalg.lapack.spotrs(factor_of(self.sums[0]), self.sums[1], lower=True)[0]


class Cca(Reconstruction):
    N_PAIRS, SOUND_LAGS, N_FEATURES, OVERLAP, N_KEPT_LAGS = 3, 9, 1, 16, 9

    def __init__(self, n_channels, rng):
        super().__init__(n_channels, rng)
        self.weights = rng.random((n_channels * self.N_LAGS, self.N_PAIRS), F32)
        self.sound_weights = rng.random((self.N_FEATURES * self.SOUND_LAGS, self.N_PAIRS), F32)

    def sound(self, envelope):
        return envelope[:, None]

    def features(self, rows):
        n = len(rows) - self.OVERLAP
        heard = [lag_matrix(self.sound(each), self.SOUND_LAGS)[:n] for each in rows[:, self.n :].T]
        return lag_matrix(rows[-n - self.N_LAGS + 1 :, : self.n], self.N_LAGS)[:n], np.array(heard)

    def score(self, lagged, heard):
        return correlations(lagged @ self.weights, heard @ self.sound_weights)

    def products(self, lagged, attended):
        return *super().products(lagged, attended), attended.T @ attended

    def solve(self):
        eeg, sound = factor_of(self.sums[0]), factor_of(self.sums[2])
        coupling = below(eeg, self.sums[1])
        coupling[: -self.N_KEPT_LAGS * self.n] = 0
        coupling = below(sound, coupling.T)
        vectors = np.linalg.eigh(coupling @ coupling.T)[1][:, -self.N_PAIRS :]
        self.weights = below(eeg, coupling.T @ vectors, transposed=True)
        self.sound_weights = below(sound, vectors, transposed=True)


class Whitened(Cca):
    """Only the last lag's part of the whitened EEG is new."""

    BAND, N_LAGS, N_PAIRS, SOUND_LAGS, N_FEATURES, N_KEPT_LAGS = (0.25, 15.5), 5, 6, 13, 2, 1

    def sound(self, envelope):
        rise = signal.lfilter(F32([1, -1]), F32([1, -0.75]), envelope)
        return np.column_stack((envelope, np.maximum(rise, 0)))


class SelfTaught:
    BAND, STEP, OVERLAP = (12, 30), DECIMATION // 2, 0

    def __init__(self, n_channels, rng):
        self.n, self.rng, self.weights, self.sums = n_channels, rng, None, 0

    def features(self, rows):
        if self.weights is None:
            self.weights = self.rng.random((self.n, 2 * (rows.shape[1] - self.n)), F32)
        return (rows[:, : self.n],)

    def score(self, eeg):
        outputs = (eeg @ self.weights).reshape(-1, 2 * WINDOW, self.weights.shape[1])
        return np.log(np.vecdot(outputs, outputs, axis=1)).reshape(len(outputs), -1, 2).sum(axis=2)

    def learn(self, eeg, shares):
        covariance = eeg.T @ eeg
        self.sums = 0.98 * self.sums + F32([1, *shares - shares.mean()])[:, None, None] * covariance

    def solve(self):
        factor, top = factor_of(self.sums[0]), (self.n - 2, self.n - 1)
        whitened = (below(factor, below(factor, contrast).T) for contrast in self.sums[1:])
        vectors = [linalg.eigh(w, subset_by_index=top, check_finite=False)[1] for w in whitened]
        self.weights = below(factor, np.hstack(vectors), transposed=True)


BRANCHES = {
    "default": (Reconstruction, Whitened, SelfTaught),
    "whitened": (Reconstruction, Whitened),
    "sr": (Reconstruction,),
    "cca": (Cca,),
}


class Pipeline:
    """It labels, learns and solves after every `review` windows; never, if that is None."""

    def __init__(self, name, n_channels, fs, n_talkers=2, audio_fs=None, review=None):
        rng, width = np.random.default_rng(0), n_channels + n_talkers
        self.branches = [kind(n_channels, rng) for kind in BRANCHES[name]]
        self.filters = [band_pass(branch.BAND, width) for branch in self.branches]
        notches = [np.concatenate(signal.iirnotch(hz, 10, fs=FS)) for hz in (50, 60)]
        self.notch, self.thinning = StreamingFilter(np.array(notches), width), fs // FS
        self.loudness = audio_fs and Loudness(audio_fs, n_talkers)
        self.rows = [np.empty((0, width), F32) for _ in self.branches]
        self.review, self.n_seen, self.lessons, self.n_unlearned = review, 0, [], 0

    def condition(self, eeg, heard):
        if self.loudness:
            signals = np.vstack((self.thinned(eeg), self.loudness(heard).T))
        else:
            signals = self.thinned(np.hstack((eeg, heard)))
        signals, start = self.notch(signals), -self.n_seen
        self.n_seen += signals.shape[1]
        steps = [branch.STEP for branch in self.branches]
        return [f(signals).T[start % n :: n] for f, n in zip(self.filters, steps, strict=True)]

    def thinned(self, samples):
        if self.thinning == 1:
            return samples.T
        return (
            np.ones(self.thinning, F32) @ samples.reshape(-1, self.thinning, samples.shape[1])
        ).T

    def process(self, eeg, heard):
        """The best talker in each window that the block completes."""
        fresh, talkers = self.condition(eeg, heard), []
        self.rows = [np.concatenate(both) for both in zip(self.rows, fresh, strict=True)]
        while n_windows := max((len(self.rows[0]) - Cca.OVERLAP) // WINDOW, 0):
            n_windows = min(n_windows, self.review - self.n_unlearned if self.review else 60)
            features = [self.take(i, n_windows) for i in range(len(self.branches))]
            scores = sum(b.score(*f) for b, f in zip(self.branches, features, strict=True))
            talkers += scores.argmax(axis=1).tolist()
            if self.review:
                self.remember(features, scores)
        return talkers

    def take(self, index, n_windows):
        branch, rows = self.branches[index], self.rows[index]
        n = n_windows * WINDOW * DECIMATION // branch.STEP
        self.rows[index] = rows[n:]
        return branch.features(rows[: n + branch.OVERLAP])

    def remember(self, features, scores):
        self.lessons.append((features, scores))
        self.n_unlearned += len(scores)
        if self.n_unlearned < self.review:
            return
        odds = np.exp(np.concatenate([scores for _, scores in self.lessons]).mean(axis=0))
        for index, branch in enumerate(self.branches):
            parts = zip(*(features[index] for features, _ in self.lessons), strict=True)
            whole = (np.concatenate(part, axis=-2) if part[1:] else part[0] for part in parts)
            branch.learn(*whole, odds / odds.sum())
            branch.solve()
        self.lessons, self.n_unlearned = [], 0


def fit(name, trials):
    """A pipeline that has learned from each trial's first label. As in edgeaad, two branches are
    weighed by their scores on each trial when it is held out."""
    shape = len(trials[0].channels), round(trials[0].fs), trials[0].n_talkers
    model = Pipeline(name, *shape)
    conditioned = [Pipeline(name, *shape).condition(t.eeg, t.envelopes) for t in trials]
    for index, branch in enumerate(model.branches):
        rows, products = [each[index] for each in conditioned], []
        for trial, (lagged, heard) in zip(trials, map(branch.features, rows), strict=True):
            products.append(branch.products(lagged, heard[trial.attended[0]]))
        totals = [sum(parts) for parts in zip(*products, strict=True)]
        for held_out, own in zip(rows, products, strict=True) if model.branches[1:] else ():
            branch.sums = [total - part for total, part in zip(totals, own, strict=True)]
            branch.solve()
            n = (len(held_out) - branch.OVERLAP) // WINDOW * WINDOW
            branch.score(*branch.features(held_out[: n + branch.OVERLAP]))
        branch.sums = totals
        branch.solve()
    return model


def fit_unsupervised(trials, n_rounds=3):
    """Each minute is labelled by the decoder of all the others, all from one factor."""
    n, strip, crosses = len(trials[0].channels), 0, []
    for trial in trials:
        pipeline = Pipeline("sr", n, round(trial.fs), trial.n_talkers)
        (rows,) = pipeline.condition(trial.eeg, trial.envelopes)
        lagged, heard = pipeline.branches[0].features(rows)
        strip += lagged.T @ lagged[:, :n]
        minutes = [slice(t, t + 60 * WINDOW) for t in range(0, len(lagged), 60 * WINDOW)]
        crosses += [heard[:, minute, 0] @ lagged[minute] for minute in minutes]
    factor, crosses = factor_of(strip), np.array(crosses)
    taught = crosses.mean(axis=1)
    for _ in range(n_rounds):
        decoders = linalg.lapack.spotrs(factor, (taught.sum(axis=0) - taught).T, lower=True)[0]
        winners = np.einsum("skw,ws->sk", crosses, decoders).argmax(axis=1)
        taught = crosses[np.arange(len(crosses)), winners]
    return linalg.lapack.spotrs(factor, taught.sum(axis=0), lower=True)[0]
