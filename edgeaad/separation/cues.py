"""What the EEG says of the attended instrument, on the spectrogram's frames."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeaad.engine.inputs import stream_of
from edgeaad.errors import InputError
from edgeaad.files.model import Model
from edgeaad.files.recording import Recording
from edgeaad.native.binding import Floats, Int16
from edgeaad.native.engine import Conditioner
from edgeaad.native.music import solve_filters
from edgeaad.native.quantize import AUDIO_VALID

FILTERED_FS, FILTERED_PEAK = 128, 2**22  # how a signal is put through the engine's filters


class Cues:
    """Decodes a recording's EEG at `times` of the audio, in seconds."""

    def __init__(self, model: Model, recording: Recording, times: Floats) -> None:
        self._model, self._front_end = model, replace(model.branch.front_end, delay=0.0)
        self._times = times + model.branch.front_end.delay  # on the EEG's clock
        conditioner = Conditioner(self._front_end, recording.fs, len(model.channels), 0)
        stream = stream_of(recording.pick(model.channels), with_audio=False)
        rows = np.concatenate([conditioner.process(*block)[0][:, 0] for block in stream])
        self._row_times = np.arange(len(rows)) / self._front_end.rate
        if rows.any(axis=1).sum() < self._front_end.rate:
            raise InputError("the recording has under a second of EEG that varies (in µV, not V)")
        padded = np.pad(rows.astype(np.float32), [(0, model.branch.n_lags - 1), (0, 0)])
        self._lagged = sliding_window_view(padded, len(rows), axis=0)  # (n_lags, n_channels, n)
        self.heard = np.interp(self._times, self._row_times, rows.any(axis=1), 0, 0) == 1

    def decode(self, filters: Int16) -> Floats:
        """Each filter's output, (n_frames, n_filters), and 0 where there is no EEG.

        It is the feature as the causal filters left it, which is late and skewed. A second pass
        through them, backwards, cancels that.
        """
        by_lag = filters.reshape(len(filters), *self._lagged.shape[:2]).astype(np.float32)
        decoded = sum(eeg.T @ by_lag[:, lag].T for lag, eeg in enumerate(self._lagged))
        backwards = self._filtered(np.asarray(decoded)[::-1], self._row_times)
        row_times = self._row_times[: len(backwards)]
        return _sampled(backwards, row_times, self._row_times[-1] - self._times)

    def fit(self, targets: Floats) -> Int16:
        """Filters from this EEG to `targets`, (n_frames, n_targets), by the engine's solver."""
        rows = self._filtered(targets, self._times)
        crosses = (self._lagged[..., : len(rows)] @ rows).reshape(-1, rows.shape[1]).T
        return solve_filters(self._model, crosses)[0]

    def _filtered(self, columns: Floats, times: Floats) -> Floats:
        """As the conditioner would give them, at `_row_times`."""
        clock = np.arange(self._row_times[-1] * FILTERED_FS + 1) / FILTERED_FS
        scaled = columns * (FILTERED_PEAK / np.abs(columns).max(axis=0).clip(1e-20))
        counts = _sampled(scaled, times, clock).astype(np.int32)
        conditioner = Conditioner(self._front_end, FILTERED_FS, 1, 1, n_features=columns.shape[1])
        no_eeg, mask = np.zeros((len(clock), 1), np.int32), np.full(len(clock), AUDIO_VALID, "u1")
        return conditioner.process(no_eeg, counts, mask)[0][:, 0, 1:].astype(float)


def _sampled(rows: Floats, times: Floats, new_times: Floats) -> Floats:
    return np.column_stack([np.interp(new_times, times, column, 0, 0) for column in rows.T])
