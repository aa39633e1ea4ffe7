"""Print csrc/src/resampler_table.h, the impulse response of the EEG resampler."""

import textwrap

import numpy as np
from scipy import signal

SPAN = 16  # samples at the working rate
STEPS = 64  # table entries in each of them
KAISER_BETA = 7.8


def response() -> np.ndarray:
    """A Kaiser-windowed sinc made minimum-phase, which cuts its delay from 8 samples to 2."""
    linear = signal.firwin(SPAN * STEPS + 1, 0.5, fs=STEPS, window=("kaiser", KAISER_BETA))
    taps = signal.minimum_phase(linear, n_fft=2**20, half=False)
    return np.append(taps * STEPS / taps.sum(), 0)  # interpolation reads one entry past the end


def header() -> str:
    values = ", ".join(str(round(value * 2**15)) for value in response())
    rows = textwrap.fill(values, 100, initial_indent="    ", subsequent_indent="    ")
    return f"""\
/* Written by tools/resampler_table.py. */
enum {{ RESPONSE_SPAN = {SPAN}, RESPONSE_STEPS = {STEPS} }};

/* clang-format off */
static const int16_t RESPONSE_Q15[RESPONSE_SPAN * RESPONSE_STEPS + 2] = {{
{rows}}};
/* clang-format on */
"""


if __name__ == "__main__":
    print(header(), end="")
