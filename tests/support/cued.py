"""A listener who does as the cues of a calibration say, plainly enough for a short session."""

import numpy as np

from edgeaad.native.envelope import Envelope
from support.streaming import AUDIO_FS, talkers

FS, CHECK, REST = 125, 10, 5


def cued_listener(trials, seconds, tracking=True, lateralised=False, seed=0):
    """The EEG and the audio. Attention moves 2 s after each cue."""
    audio = talkers(CHECK + len(trials) * (REST + seconds) + 2, AUDIO_FS, seed)
    envelopes = Envelope(AUDIO_FS, 2, FS).process(audio)
    rows = np.arange(len(envelopes))
    number = np.clip((rows / FS - CHECK - 2) // (REST + seconds), 0, len(trials) - 1).astype(int)
    talker, side = np.array([(trial.talker, trial.side) for trial in trials])[number].T
    eeg = np.random.default_rng(seed).normal(0, 10, (len(rows), 16))
    if lateralised:
        eeg[:, :4] *= 1 + 0.5 * side[:, None]
    response = np.roll(envelopes[rows, talker] / envelopes.std(), 12)
    return eeg + tracking * response[:, None] * np.linspace(-3, 3, 16), audio
