"""Measure the figures of docs/direction.md. Needs the `stanet` and `peers` extras.

stanet.py speed        one window beside PyTorch and ONNX Runtime, on one thread
stanet.py simulated    leave one listener out, on a simulated lateralised cohort
stanet.py real DATA    leave one run out, on a folder with motor-imagery
"""

import argparse
import io
import time
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from accuracy import DAISY, listeners_of
from edgeaad import Csp, Stanet
from edgeaad.decoders.stanet import initial_layers, referenced, seconds_of
from edgeaad.decoders.stanet_torch import forward, tensors_of
from edgeaad.native.binding import ONE_Q16, Isa
from edgeaad.native.stanet import N_SAMPLES, Layer, Network
from edgeaad.simulation.listener import Listener
from peers import RNG, best_time, conditioned


class FloatNetwork(torch.nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = tensors_of(layers)

    def forward(self, eeg):
        return forward(self.layers, eeg)


def onnx_session(module, example):
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(module, (example,), file, input_names=["eeg"], dynamo=False)
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])


def contenders(n_channels):
    """The peers are spared the average reference, and get their input as float32 already."""
    layers = initial_layers(n_channels, 2, RNG)
    layers = {name: Layer(w, RNG.normal(0, 0.1, b.shape)) for name, (w, b) in layers.items()}
    layers["norm"].weights[:] = 1 / 128
    model = Stanet().model_of([f"E{i}" for i in range(n_channels)], layers)
    window = conditioned(N_SAMPLES, n_channels)
    array = referenced(window[np.newaxis], model.branch.reference)
    network, module, tensor = Network(model), FloatNetwork(layers), torch.from_numpy(array)
    session = onnx_session(module, tensor)
    calls = (
        lambda: network.logits_q16(window),
        lambda: module(tensor),
        lambda: session.run(None, {"eeg": array}),
    )
    for peer in calls[1:]:
        np.testing.assert_allclose(np.ravel(peer()), calls[0]() / ONE_Q16, atol=0.05)
    return calls


def speed(turns, seconds):
    """The contenders take turns, and the best time of each counts."""
    print(f"edgeaad on {Isa.BEST.resolve().name}\n")
    print("| Channels | edgeaad | PyTorch (target 5×) | ONNX Runtime (target 2×) |")
    print("|--:|--:|--:|--:|")
    for n_channels in (8, 16, 23, 64, 128):
        calls = contenders(n_channels)
        with torch.inference_mode():
            times = [[best_time(call, seconds) for call in calls] for _ in range(turns)]
        ours, *peers = 1e6 * np.min(times, axis=0)
        cells = " | ".join(f"{peer:.0f} µs, {peer / ours:.1f}×" for peer in peers)
        print(f"| {n_channels} | {ours:.1f} µs | {cells} |", flush=True)


def agreement(layers, model, summaries):
    """For each second, whether the integer network decides as PyTorch's float32 one does."""
    windows = np.concatenate([seconds_of(run) for one in summaries for _, run in one.runs()])
    floats = FloatNetwork(layers)(torch.from_numpy(referenced(windows, model.branch.reference)))
    network = Network(model)
    return floats.argmax(1).numpy() == [network.logits_q16(w).argmax() for w in windows]


def leave_one_out(name, groups, decoder, windows):
    """Each group of trials is scored by the engine, with a model of all the other groups."""
    channels, csp, seconds = groups[0][0].channels, Csp(), []
    summaries = [[decoder.summarise(trial) for trial in group] for group in groups]
    rows, agreed = [], []
    for i, held_out in enumerate(groups):
        start = time.process_time()
        layers = decoder.train(channels, _without(summaries, i))
        seconds.append(time.process_time() - start)
        model = decoder.model_of(channels, layers)
        agreed.extend(agreement(layers, model, summaries[i]))
        baseline = csp.build(channels, [csp.summarise(t) for t in _without(groups, i)], 1)
        entries = [*((decoder, model, window) for window in windows), (csp, baseline, 1)]
        rows.append([_percent_correct(*entry, held_out) for entry in entries])
    print(f"{name}: {np.mean(seconds):.0f} s of CPU a training")
    labels = [*(f"stanet, {window} s" for window in windows), "csp, 1 s"]
    for label, percents in zip(labels, np.transpose(rows), strict=True):
        print(f"  {label}: {percents.mean():.1f} % ({' '.join(f'{p:.0f}' for p in percents)})")
    print(f"  integer decisions equal to float: {sum(agreed)} of {len(agreed)}", flush=True)


def _without(groups, left_out):
    return [item for i, group in enumerate(groups) if i != left_out for item in group]


def _percent_correct(decoder, model, window, trials):
    return 100 * np.concatenate([decoder.score(model, t, window).correct for t in trials]).mean()


def simulated(decoder, n_listeners, n_trials, seconds):
    listeners = [Listener(seed, lateralised=True) for seed in range(n_listeners)]
    cohort = [[one.trial(seconds, attended=i % 2) for i in range(n_trials)] for one in listeners]
    leave_one_out(f"{n_listeners} simulated listeners", cohort, decoder, (1, 5))


def real(decoder, data):
    for channels in (DAISY, None):
        (runs,) = listeners_of(data / "motor-imagery", channels)
        name = f"motor-imagery, {len(runs[0].channels)} channels"
        leave_one_out(name, [[run] for run in runs], decoder, (1,))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("figure", choices=["speed", "simulated", "real"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    args = parser.parse_args()
    torch.set_num_threads(1)
    decoder = Stanet(epochs=1) if args.quick else Stanet()
    if args.figure == "speed":
        speed(*((1, 0.05) if args.quick else (5, 0.2)))
    elif args.figure == "simulated":
        simulated(decoder, *((2, 2, 20) if args.quick else (6, 8, 30)))
    elif args.data:
        real(decoder, args.data)
    else:
        parser.error("real needs the DATA folder")


if __name__ == "__main__":
    main()
