"""How much later a rig's EEG arrives than its audio, from where the brain's response lies."""

from collections.abc import Iterable

import numpy as np

from edgeaad.decoders.base import same_channels
from edgeaad.decoders.features import condition
from edgeaad.decoders.scoring import talkers_of
from edgeaad.errors import InputError
from edgeaad.files.recording import UNKNOWN, Recording
from edgeaad.native.binding import Floats
from edgeaad.native.model import MAX_DELAY, FrontEnd, default_branches

BLOCK_S = 30
REACH_S = 8  # lags beyond MAX_DELAY show what chance looks like
RIDGE = 0.01
CLEAR_Z = 5


def estimate_delay(recordings: Iterable[Recording]) -> float:
    """The delay, in seconds, that puts the response in the middle of the decoder's lags.

    It is measured against the attended envelope, or the sum of them where there is no label. A
    listener whose own response is early or late shifts it by as much, which suits their decoder.
    """
    trials = same_channels(recordings)
    branch = default_branches(len(trials[0].channels))[0]
    rate, reach = branch.front_end.rate, REACH_S * branch.front_end.rate
    energy = _response_energy([_signals(trial, branch.front_end) for trial in trials], rate, reach)
    in_window = np.correlate(energy, np.hanning(branch.n_lags + 2)[1:-1])
    delays = (np.arange(len(in_window)) - reach) / rate
    possible = np.abs(delays) <= MAX_DELAY
    chance = in_window[np.abs(delays) > MAX_DELAY + 0.5]
    if not in_window[possible].max() > chance.mean() + CLEAR_Z * chance.std():
        raise InputError(
            f"the EEG shows no clear response to the audio within ±{MAX_DELAY:g} s, so the delay "
            "cannot be estimated: record more, or give the delay in seconds"
        )
    return float(delays[possible][in_window[possible].argmax()])


def _signals(recording: Recording, front_end: FrontEnd) -> tuple[Floats, Floats]:
    """The conditioned EEG, and what it should follow."""
    n_talkers, n_channels = talkers_of(recording, None), len(recording.channels)
    attended = (
        np.full(len(recording.eeg), UNKNOWN) if recording.attended is None else recording.attended
    )
    labels = np.where(attended == UNKNOWN, n_talkers, attended)
    conditioned = condition(recording, labels, front_end, with_audio=True)
    eeg, envelopes = np.split(conditioned.rows[:, 0].astype(float), [n_channels], axis=1)
    choices = np.column_stack((envelopes, envelopes.mean(axis=1), np.zeros(len(envelopes))))
    heard = choices[np.arange(len(choices)), conditioned.labels]  # an unusable row takes the last
    return eeg, heard


def _response_energy(signals: list[tuple[Floats, Floats]], rate: int, reach: int) -> Floats:
    """At each lag from -reach to reach, how well separate blocks agree on the response there.

    Only products of different blocks count, so noise adds nothing on average.
    """
    covariance = np.sum([eeg.T @ eeg for eeg, _ in signals], axis=0)
    size = len(covariance)
    ridge = RIDGE * np.trace(covariance) / size + 1
    whitener = np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(size)))
    total, own = np.zeros((2 * reach + 1, size)), np.zeros(2 * reach + 1)
    for eeg, heard in signals:
        earlier = np.lib.stride_tricks.sliding_window_view(np.pad(heard, reach), 2 * reach + 1)
        for start in range(0, len(heard), BLOCK_S * rate):
            block = slice(start, start + BLOCK_S * rate)
            response = earlier[block, ::-1].T @ (eeg[block] @ whitener.T)
            total += response
            own += np.sum(response**2, axis=1)
    energy: Floats = np.sum(total**2, axis=1) - own
    return energy
