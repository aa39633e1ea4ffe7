"""Electrodes on a unit sphere, and what they pick up from dipoles inside it.

x points to the right ear, y to the nose and z to the crown.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MIRROR = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True)
class Montage:
    names: tuple[str, ...]
    positions: np.ndarray  # (C, 3)
    reference: np.ndarray  # (3,)

    def resized(self, n_channels: int) -> "Montage":
        """The first channels of this montage or, if it has too few, an even cap named E1, E2…"""
        if n_channels <= len(self.names):
            return Montage(self.names[:n_channels], self.positions[:n_channels], self.reference)
        index = np.arange(n_channels)
        elevation = np.degrees(np.arcsin(np.linspace(1, -0.25, n_channels)))
        names = tuple(f"E{i + 1}" for i in index)
        return Montage(names, on_sphere(137.5 * index, elevation), self.reference)

    def patterns(self, places: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """Potentials against the reference, (n_dipoles, C), in a uniform conductor."""
        offsets = np.vstack([self.positions, self.reference]) - places[:, None]
        potentials = np.einsum("dcx,dx->dc", offsets, moments)
        potentials /= np.linalg.norm(offsets, axis=2) ** 3
        return np.asarray(potentials[:, :-1] - potentials[:, -1:])


def on_sphere(azimuth_deg: ArrayLike, elevation_deg: ArrayLike) -> np.ndarray:
    """Unit vectors, (..., 3). Azimuth runs from the nose towards the right ear."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    ring = np.cos(elevation)
    return np.stack([ring * np.sin(azimuth), ring * np.cos(azimuth), np.sin(elevation)], axis=-1)


def _scalp() -> Montage:
    """BrainFlow's names and order for the Cyton+Daisy, against the left earlobe."""
    names = "Fp1 Fp2 C3 C4 P7 P8 O1 O2 F7 F8 F3 F4 T7 T8 P3 P4"
    azimuth = np.outer([18, 90, 126, 162, 54, 39, 90, 141], [-1, 1]).ravel()
    elevation = np.repeat([0, 45, 0, 0, 0, 30, 0, 30], 2)
    return Montage(tuple(names.split()), on_sphere(azimuth, elevation), on_sphere(-90, -40))


def _ceegrid() -> Montage:
    """Ten electrodes in a C behind each ear, wired as is usual for OpenBCI: against L6."""
    angle = np.radians(np.linspace(45, 315, 10))
    right = on_sphere(92 - 17 * np.cos(angle), -24 + 24 * np.sin(angle))
    left = right * MIRROR
    wired = np.array([1, 2, 4, 5, 7, 8, 9, 10])
    names = tuple(f"{side}{number}" for side in "LR" for number in wired)
    return Montage(names, np.vstack([left[wired - 1], right[wired - 1]]), left[5])


SCALP = _scalp()
CEEGRID = _ceegrid()
