"""Signals for the live path, and reading them back."""

import numpy as np

from edgeaad.files.boards import PIN_NAMES
from edgeaad.files.recording import Recording
from edgeaad.native.envelope import Envelope
from support.waiting import wait_until

AUDIO_FS = 8000


def talkers(seconds, audio_fs, seed=0):
    """Noise in bursts as long as syllables, at a rhythm of each talker's own."""
    rng = np.random.default_rng(seed)
    levels = np.repeat(rng.random((seconds * 5, 2)) ** 2, audio_fs // 5, axis=0)
    return np.float32(levels * rng.uniform(-0.5, 0.5, levels.shape))


def plain_listener(seconds, seed=0):
    """A Daisy recording whose EEG follows talker 0 so plainly that steering soon starts."""
    audio = talkers(seconds, AUDIO_FS, seed)
    envelope = Envelope(AUDIO_FS, 2, 125).process(audio)[:, :1]
    response = np.roll(envelope / envelope.std(), 12) * np.linspace(-10, 10, 16)
    eeg = response + np.random.default_rng(seed).normal(0, 10, response.shape)
    attended = np.zeros(len(eeg), int)
    return Recording(eeg, 125, PIN_NAMES, audio=audio, audio_fs=AUDIO_FS, attended=attended)


def read_board(board, n_samples):
    """Samples and their counters from zero, until the board has counted `n_samples`."""
    blocks = []

    def has_counted():
        if block := board.read():
            blocks.append(block)
        return blocks and blocks[-1].counters[-1] - blocks[0].counters[0] >= n_samples - 1

    wait_until(has_counted)
    samples, counters, _ = zip(*blocks, strict=True)
    return np.concatenate(samples), np.concatenate(counters) - counters[0][0]
