"""An instrument's dictionary, learned from its solos."""

from collections.abc import Sequence

import numpy as np

from edgeaad.files.recording import Recording
from edgeaad.native.binding import Int16
from edgeaad.native.music import N_ATOMS
from edgeaad.native.quantize import quantize_audio
from edgeaad.separation.nmf import Nmf
from edgeaad.separation.spectrum import Spectrum

LEARNED_SECONDS, EXCERPT_SECONDS = 128, 2
N_ITERATIONS = 100


def learn_atoms(solos: Sequence[Recording]) -> Int16:
    """(N_ATOMS, n_bands), each with a peak of full scale, from excerpts spread over the solos."""
    rng, frames = np.random.default_rng(0), []
    n_excerpts = LEARNED_SECONDS // EXCERPT_SECONDS // len(solos) + 1
    for solo in solos:
        assert solo.audio is not None
        assert solo.audio_fs
        excerpts = np.array_split(
            solo.audio, int(len(solo.audio) / solo.audio_fs / EXCERPT_SECONDS) + 1
        )
        chosen = np.sort(rng.permutation(len(excerpts))[:n_excerpts])
        audio = np.concatenate([excerpts[index] for index in chosen])
        frames.append(Spectrum(solo.audio_fs).magnitudes(quantize_audio(audio, 1)))
    v = np.concatenate(frames)
    nmf = Nmf(v, rng.random((len(v), N_ATOMS)), rng.random((N_ATOMS, v.shape[1])))
    for _ in range(N_ITERATIONS):
        nmf.step()
    atoms: Int16 = np.rint(32767 * nmf.w / nmf.w.max(axis=1, keepdims=True)).astype(np.int16)
    return atoms
