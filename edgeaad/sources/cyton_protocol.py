"""The bytes that an OpenBCI Cyton exchanges with its host through the USB dongle."""

import numpy as np

BAUD = 115200

RESET = b"v"  # answered by a banner
DEFAULT_SETTINGS = b"d"  # answered by a line, which starts with FAILURE if the board is off
START = b"b"
STOP = b"s"
END_OF_REPLY = b"$$$"
FAILURE = b"Failure"

# With a Daisy a sample takes two packets: channels 9-16 under an even counter, then 1-8.
PACKETS_PER_SECOND = 250
CHANNELS_PER_PACKET = 8
PACKET = np.dtype(
    [
        ("header", np.uint8),
        ("counter", np.uint8),
        ("channels", np.uint8, (CHANNELS_PER_PACKET, 3)),  # signed 24-bit, big-endian
        ("aux", np.uint8, (6,)),
        ("footer", np.uint8),
    ]
)
HEADER = 0xA0
FOOTERS = range(0xC0, 0xC7)  # the low bits say what `aux` holds
