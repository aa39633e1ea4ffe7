"""What docs/link-protocol.md shows is what the code does."""

import re
import shutil
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

from edgeaad.native.link import Receiver, Sender
from support import link_codec as wire

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "link-protocol.md").read_text(encoding="utf-8")

# Stands for a board: the UART is the standard streams, and each byte read takes a millisecond.
BOARD = """
#include <stdio.h>
#include "edgeaad.h"
static uint32_t clock_ms;
static uint32_t millis(void) { return clock_ms; }
static bool uart_read(uint8_t *byte) { return clock_ms++, fread(byte, 1, 1, stdin); }
static void uart_write(const uint8_t *bytes, size_t n) { fwrite(bytes, 1, n, stdout); }
%s
int main(void) {
    uint16_t gains_q15[2];
    if (!link_start()) return 1;
    link_serve(gains_q15);
    fprintf(stderr, "%%d %%d", gains_q15[0], gains_q15[1]);
}
"""


def listing(language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return code


def test_the_worked_example():
    sender, receiver = Sender(2, hold=3), Receiver(2, envelope_fs=125)
    sender.set_gains([0, -7.9], 0)
    frames = []
    for _ in range(2):
        frames.append(sender.poll(0))
        frames.append(receiver.receive(frames[-1], 0))
        sender.receive(frames[-1], 0)
    frames.append(receiver.send_envelopes(1000, np.int32([[70_000, 256]])))

    rows = re.findall(r"^\| [\w ]+ \| `(.+)` \| `(.+)` \| `(.+)` \|$", PAGE, re.MULTILINE)
    shown = [[bytes.fromhex(cell) for cell in row] for row in rows]
    assert [on_wire for _, _, on_wire in shown] == frames
    for body, crc, on_wire in shown:
        assert wire.frame(body) == on_wire
        assert int.from_bytes(crc, "little") == zlib.crc32(body)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_firmware_example_needs_only_the_receivers_file(tmp_path):
    source, program = tmp_path / "firmware.c", tmp_path / "firmware"
    source.write_text(BOARD % listing("c"))
    library = [f"-I{ROOT / 'csrc/include'}", ROOT / "csrc/src/receiver.c"]
    subprocess.run(["cc", "-std=c11", source, *library, "-o", program], check=True)
    line = wire.host_hello(1) + wire.gains(2, 0, -200) + b"idle" * 100
    result = subprocess.run(program, input=line, capture_output=True, check=True)
    assert result.stdout == wire.dsp_hello(1) + wire.ack(2)
    assert result.stderr.decode() == f"32768 {round(32768 * 10 ** (-2 / 20))}"


def test_the_python_example(capsys):
    exec(listing("python"), {})
    assert capsys.readouterr().out.endswith(" 12.0\n")
