"""Measure the figures of docs/timing.md, in simulated time.

timing.py alignment    how far apart EEG and audio get, and how long samples wait
timing.py accuracy     what clock error, lost packets and lumps together cost the decoder

A Cyton+Daisy's packets pass through the real packet decoder, counter, aligner and engine.
"""

import argparse
import json

import numpy as np
from scipy import fft

from edgeaad import Engine, StimulusReconstruction
from edgeaad.native.aligner import Aligner, Block
from edgeaad.native.quantize import (
    AUDIO_VALID,
    EEG_VALID,
    EnvelopeQuantizer,
    quantize_eeg,
)
from edgeaad.simulation.cyton import Radio
from edgeaad.simulation.listener import Listener
from edgeaad.sources.counter import SampleCounter
from edgeaad.sources.cyton import DAISY, PacketDecoder

FS, N_CHANNELS, N_TALKERS = 125, 16, 2
POLL_SECONDS, POLL_JITTER_SECONDS = 0.02, 0.003
SOUND_CARD_PPM = -80
SETTLING_SECONDS = 10
WINDOW_SECONDS = 10


def rate(ppm):
    return FS * (1 + ppm * 1e-6)


def run_bench(aligner, eeg, radio, envelopes, audio_fs, seconds, seed):
    """Polls both devices, and returns the aligner's output and the time at which each row came."""
    decoder, counter = PacketDecoder(DAISY), SampleCounter(DAISY.packets_per_sample)
    jitter = np.random.default_rng(seed).exponential(
        POLL_JITTER_SECONDS, int(seconds / POLL_SECONDS)
    )
    polls = np.cumsum(POLL_SECONDS + jitter)
    n_sent = n_heard = 0
    parts = []
    for now in polls[polls < seconds].tolist():
        due, block = radio.samples_due(now, FS), None
        if due > n_sent:
            block = counter.count(*decoder.decode(radio.transmit(eeg[n_sent:due], n_sent)), now)
        if block:
            block = block._replace(samples=quantize_eeg(block.samples, N_CHANNELS)[0])
        heard = np.arange(n_heard, min(int(now * audio_fs), len(envelopes)))
        n_sent, n_heard = due, n_heard + len(heard)
        for part in aligner.process(block, Block(envelopes[heard], heard, now), now):
            parts.append((*(column.copy() for column in part), np.full(len(part.mask), now)))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def alignment(ppm, flaws, seconds):
    """The EEG holds each sample's index, and the envelopes the time at which they were heard."""
    uv_per_index, seconds_per_count = 1e5 / (seconds * rate(ppm)), seconds / 2**24
    indices = np.arange(int(seconds * rate(ppm)))
    eeg = np.repeat(uv_per_index * indices[:, None], N_CHANNELS, axis=1)
    heard_at = np.arange(1, seconds * rate(SOUND_CARD_PPM)) / rate(SOUND_CARD_PPM)
    envelopes = np.repeat(np.rint(heard_at / seconds_per_count)[:, None], N_TALKERS, axis=1)

    aligner = Aligner(FS, N_CHANNELS, N_TALKERS)
    radio = Radio(ppm=ppm, **flaws)
    counts, envelopes, mask, out_at = run_bench(
        aligner, eeg, radio, envelopes.astype(np.int32), rate(SOUND_CARD_PPM), seconds, seed=0
    )
    counts_per_uv = quantize_eeg([[1e5]], 1)[0].item() / 1e5
    both = mask == EEG_VALID | AUDIO_VALID
    taken_at = (np.rint(counts[both, 0] / counts_per_uv / uv_per_index) + 1) / rate(ppm)
    error_ms = 1000 * np.abs(envelopes[both, 0] * seconds_per_count - taken_at)
    return {
        "ppm": ppm,
        **flaws,
        "median_error_ms": np.median(error_ms),
        "worst_error_ms": error_ms.max(),
        "worst_settled_error_ms": error_ms[taken_at > SETTLING_SECONDS].max(),
        "longest_wait_ms": 1000 * (out_at[both] - taken_at).max(),
        "valid_share": both.mean(),
        "fitted_ppm": aligner.eeg_clock.ppm,
        "state_bytes": aligner.state_bytes,
    }


def sampled_at(signal, ppm):
    """The same band-limited signal, mains hum and all, as a wrong clock samples it."""
    n = round(len(signal) * rate(ppm) / FS)
    spectrum = fft.dct(signal.astype(np.float64), axis=0, norm="forward")
    return fft.idct(spectrum, n=n, axis=0, norm="forward")


def percent_correct(model, stream, attended):
    """A window without evidence counts as wrong."""
    scores = Engine(model, FS, hop=WINDOW_SECONDS).track([stream]).scores
    return 100 * np.mean(scores[:, attended] > scores[:, 1 - attended])


def listener_accuracies(seed, ppms, flaws, seconds):
    """The clean run's, and then the rough one's at each clock error."""
    listener, attended = Listener(seed, "scalp"), seed % 2
    model = (
        StimulusReconstruction().fit(listener.trial(120, attended=i % 2) for i in range(8)).model_
    )
    trial = listener.trial(seconds, attended=attended)
    counts, mask = quantize_eeg(trial.eeg, N_CHANNELS)
    envelopes = EnvelopeQuantizer(N_TALKERS).process(trial.envelopes, mask)
    streams = [(counts, envelopes, mask)]
    for ppm in ppms:
        aligner, radio = Aligner(FS, N_CHANNELS, N_TALKERS), Radio(ppm=ppm, seed=seed, **flaws)
        eeg = sampled_at(trial.eeg, ppm)
        streams.append(run_bench(aligner, eeg, radio, envelopes, FS, seconds, seed)[:3])
    return [percent_correct(model, stream, attended) for stream in streams]


def accuracy(ppms, flaws, seconds, n_seeds):
    rows = [listener_accuracies(seed, ppms, flaws, seconds) for seed in range(n_seeds)]
    clean, *rough = np.transpose(rows)
    for ppm, percent in zip(ppms, rough, strict=True):
        yield {
            "ppm": ppm,
            **flaws,
            "clean_percent": clean.mean(),
            "rough_percent": percent.mean(),
            "change": (percent - clean).mean(),
            "standard_error": (percent - clean).std(ddof=1) / np.sqrt(n_seeds),
        }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figure", choices=["alignment", "accuracy"])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--ppm", type=int, nargs="+", default=[-5000, 5000])
    parser.add_argument("--lump", type=float, default=0.5, help="seconds")
    parser.add_argument("--loss", type=float, default=0.01, help="share of the packets")
    parser.add_argument("--seeds", type=int, default=20, help="listeners, for accuracy")
    args = parser.parse_args()
    flaws, seconds = {"lump": args.lump, "loss": args.loss}, 60 * args.minutes
    if args.figure == "alignment":
        results = (alignment(ppm, flaws, seconds) for ppm in args.ppm)
    else:
        results = accuracy(args.ppm, flaws, seconds, args.seeds)
    for result in results:
        print(json.dumps({name: round(value, 3) for name, value in result.items()}), flush=True)


if __name__ == "__main__":
    main()
