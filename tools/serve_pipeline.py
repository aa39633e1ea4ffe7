"""The `sr` pipeline of pipelines.py behind `edgeaad serve`'s protocol, to be timed beside it.

    python tools/serve_pipeline.py N_CHANNELS

It checks nothing, and answers with the talkers alone.
"""

import json
import os
import sys
from itertools import chain

import numpy as np

from pipelines import FS, Pipeline


def read_array(requests, value, width):
    if isinstance(value, list):
        return np.fromiter(chain.from_iterable(value), np.float32, len(value) * width).reshape(
            -1, width
        )
    dtype = np.dtype(value["type"])
    data = requests.read(value["rows"] * width * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(-1, width)


def send(message):
    sys.stdout.buffer.write(f"{json.dumps(message)}\n".encode())
    sys.stdout.buffer.flush()


def main(n_channels):
    pipeline, widths = Pipeline("sr", n_channels, FS), {"eeg": n_channels, "envelopes": 2}
    with os.fdopen(sys.stdin.fileno(), "rb", 2**16) as requests:
        send({"protocol": 1})
        for request in map(json.loads, requests):
            arrays = [read_array(requests, request[name], width) for name, width in widths.items()]
            send({"decisions": pipeline.process(*arrays)})


if __name__ == "__main__":
    main(int(sys.argv[1]))
