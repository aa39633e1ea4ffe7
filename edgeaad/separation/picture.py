"""The mixture's spectrogram above the separated instrument's."""

import warnings
from typing import BinaryIO

import numpy as np

from edgeaad.errors import import_extra
from edgeaad.separation.mixture import Separation
from edgeaad.separation.spectrum import CENTRES_HZ, N_BANDS

MAX_COLUMNS = 2000
RANGE_DB = 60
TICKS_HZ = 100, 500, 1000, 2000, 4000, 8000


def draw(separation: Separation, source: str, file: BinaryIO, format_: str) -> None:
    mixture = separation.mixture
    frames = slice(None, None, len(mixture.magnitudes) // MAX_COLUMNS + 1)
    whole = mixture.magnitudes[frames]
    panels = {"the mixture": whole, f"{source}, separated": whole * separation.mask(frames)}
    figure = import_extra("matplotlib.figure", "music").Figure((10, 6), layout="constrained")
    axes = figure.subplots(2, sharex=True)
    for ax, (title, magnitudes) in zip(axes, panels.items(), strict=True):
        mono = magnitudes.reshape(len(whole), -1, N_BANDS).mean(axis=1) / whole.max(initial=1e-9)
        image = ax.imshow(
            20 * np.log10(mono.T + 1e-9),
            extent=(0, mixture.duration, 0, N_BANDS),
            origin="lower",
            aspect="auto",
            vmin=-RANGE_DB,
            vmax=0,
        )
        ax.set_title(title, parse_math=False)
        ax.set_yticks(np.searchsorted(CENTRES_HZ, TICKS_HZ), TICKS_HZ)
        ax.set_ylabel("Hz")
    axes[-1].set_xlabel("s")
    figure.colorbar(image, ax=axes, label="dB")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in any script will do
        figure.savefig(file, format=format_)
