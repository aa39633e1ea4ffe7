"""One stage at a time: envelopes, conditioning, the direction decoders and the readers of text."""

from functools import partial
from pathlib import Path

import mne
import numpy as np

import direction_speed
import long_files
import pipelines
from edgeaad import Csp, Model, Rgc
from edgeaad.decoders.features import condition
from edgeaad.files.boards import load_brainflow
from edgeaad.native.envelope import Envelope
from performance_tables.noise import (
    CHANNELS,
    FS,
    MINUTE,
    N_CHANNELS,
    RATES,
    noise_audio,
    noise_trial,
)
from performance_tables.race import Table, from_contests, raced


def envelope(audio_fs, n_talkers):
    audio, ours = noise_audio(10, audio_fs, n_talkers), Envelope(audio_fs, n_talkers, FS)
    peer = pipelines.Loudness(audio_fs, n_talkers)
    return partial(ours.process, audio), {"numpy, scipy": partial(peer, audio)}


def conditioning(n_channels, fs):
    """Band-pass, mains notches and decimation. The peers resample by a whole factor, if at all."""
    from brainflow import data_filter
    from brainflow.data_filter import DataFilter, FilterTypes, NoiseTypes

    data_filter.files = load_brainflow().files  # it needs the same help to find its library
    trial = noise_trial(10 * MINUTE, n_channels, fs)
    front_end = Model.blank(trial.channels).branch.front_end
    pipeline = pipelines.Pipeline("sr", n_channels, fs)

    def brainflow():
        for channel in np.ascontiguousarray(trial.eeg.T, float):
            DataFilter.remove_environmental_noise(channel, fs, NoiseTypes.FIFTY_AND_SIXTY)
            DataFilter.perform_bandpass(channel, fs, 1, 9, 2, FilterTypes.BUTTERWORTH, 0)

    def by_mne():
        settings = {"order": 2, "ftype": "butter"}
        eeg = trial.eeg.T.astype(float)
        mne.filter.filter_data(eeg, fs, 1, 9, method="iir", iir_params=settings, phase="forward")

    return partial(condition, trial, trial.attended, front_end, with_audio=True), {
        "numpy, scipy": partial(pipeline.condition, trial.eeg, trial.envelopes),
        "BrainFlow": brainflow,
        "MNE": by_mne,
    }


def network(n_channels):
    import torch

    import stanet

    torch.set_num_threads(1)
    ours, *theirs = stanet.contenders(n_channels)
    return ours, dict(zip(("PyTorch", "ONNX Runtime"), theirs, strict=True))


def reading(kind):
    long_files.write(path := Path(f"{kind}.txt"), kind, 10 * MINUTE * long_files.FS)
    ours, theirs = long_files.readers(path, kind)
    return ours, {"numpy.loadtxt": theirs}


def stage_rows():
    for audio_fs, n in [(16000, 2), (16000, 3), (16000, 4), (44100, 2), (48000, 2)]:
        work = f"Envelopes of 10 s, {n} talkers at {audio_fs / 1000:g} kHz"
        yield raced(work, envelope, audio_fs, n, quick=audio_fs == 44100)
    for n, fs in [*((n, FS) for n in CHANNELS), *((N_CHANNELS, fs) for fs in RATES)]:
        work = f"Conditioning 10 minutes, {n} channels at {fs} Hz"
        yield raced(work, conditioning, n, fs, quick=n == min(CHANNELS))
    for decoder in (Csp(), Rgc()):
        for n in CHANNELS:
            work = f"A `{type(decoder).__name__.lower()}` decision, {n} channels"
            contests = direction_speed.contests, decoder, n, 30
            yield raced(work, from_contests, *contests, about="decision", quick=n == min(CHANNELS))
    for n in CHANNELS:
        yield raced(f"A `stanet` window, {n} channels", network, n)
    for kind, name in {"gui": "OpenBCI GUI", "brainflow": "BrainFlow", "sd": "SD card"}.items():
        yield raced(f"Reading 10 minutes of {name} text", reading, kind)


STAGES = Table("Stages", stage_rows)
