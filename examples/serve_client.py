"""A client of `edgeaad serve` that needs only pipes and JSON, as one in any language does.

Usage: serve_client.py MODEL FS SAMPLES.csv
Each row of the file is a sample: µV for the model's channels, then each talker's envelope.
"""

import csv
import json
import struct
import subprocess
import sys
from itertools import islice
from pathlib import Path

BLOCK = 25


def receive(server):
    line = server.stdout.readline()
    reply = json.loads(line) if line else {"error": "the server has ended"}
    if "error" in reply:
        sys.exit(reply["error"])
    return reply


def decide(server, eeg, envelopes):
    """`{"eeg": eeg, "envelopes": envelopes}` on a line would do too, but bytes are faster."""
    layout = {"rows": len(eeg), "type": "float64"}
    server.stdin.write(json.dumps({"eeg": layout, "envelopes": layout}).encode() + b"\n")
    for row in [*eeg, *envelopes]:
        server.stdin.write(struct.pack(f"<{len(row)}d", *row))
    server.stdin.flush()
    return receive(server)["decisions"]


def main(model, fs, samples):
    command = ["edgeaad", "serve", "--model", model, "--fs", fs]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as server, Path(samples).open() as file:
        hello = receive(server)
        if hello["protocol"] != 1:
            sys.exit("this client speaks protocol 1")
        n = len(hello["channels"])
        rows = ([float(cell) for cell in row] for row in csv.reader(file))
        while block := list(islice(rows, BLOCK)):
            for decision in decide(server, [row[:n] for row in block], [row[n:] for row in block]):
                print(decision["t"], decision["status"], *decision["gains_db"])


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
