"""The challenge's two four-channel formats, as receivers that a room can hold."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from earwitness import space
from earwitness.acoustics.room import SPEED_OF_SOUND
from earwitness.seld import grid
from earwitness.seld.layout import Format

#: From ahead, right, up to the channels Y (left), Z and X.
AMBISONIC_AXES = np.array([[0, -1, 0], [0, 0, 1], [1, 0, 0]])
#: Four capsules of an Eigenmike, a rigid sphere, that form a tetrahedron (Adavanne et al. 2019).
_CAPSULES = grid.vectors(np.array([45, -45, 135, -135]), np.array([35, -35, -35, 35]))
_RADIUS_M = 0.042
_ORDERS = np.arange(31)
_TAPS, _LEAD = 96, 32
_DIRECTIONS = space.Directions.spread_evenly(2000).vectors


class Array:
    """First-order ambisonics (W, Y, Z, X with N3D gains), or the tetrahedral microphones."""

    def __init__(self, format: Format) -> None:
        self.format = format

    def impulse_responses(
        self, azimuth_deg: ArrayLike, elevation_deg: ArrayLike, sampling_rate: int, size: float = 1.0
    ) -> np.ndarray:
        return self._responses(space.Directions(azimuth_deg, elevation_deg).vectors.reshape(-1, 3), sampling_rate)

    def measured_responses(self, indices: np.ndarray, sampling_rate: int, size: float = 1.0) -> np.ndarray:
        return self._responses(_DIRECTIONS[indices], sampling_rate)

    def closest_measurements(self, directions: np.ndarray) -> np.ndarray:
        return (directions @ _DIRECTIONS.T).argmax(axis=1)

    def _responses(self, directions: np.ndarray, sampling_rate: int) -> np.ndarray:
        if self.format == "foa":
            gains = np.column_stack([np.ones(len(directions)), np.sqrt(3) * directions @ AMBISONIC_AXES.T])
            return (gains[..., None] * (np.arange(_TAPS) == _LEAD)).astype(np.float32)
        cosines = (directions @ _CAPSULES.T).clip(-1, 1)
        return (special.eval_legendre(_ORDERS, cosines[..., None]) @ _sphere_modes(sampling_rate)).astype(np.float32)


@cache
def _sphere_modes(sampling_rate: int) -> np.ndarray:
    """`[orders, taps]`: the terms of the series for a plane wave on a rigid sphere."""
    frequencies = fft.rfftfreq(_TAPS, 1 / sampling_rate)
    order, size = _ORDERS[:, None], 2 * np.pi * frequencies.clip(1) * _RADIUS_M / SPEED_OF_SOUND
    slope = special.spherical_jn(order, size, True) - 1j * special.spherical_yn(order, size, True)
    modes = (2 * order + 1) * 1j ** (order - 1) / (size**2 * slope)
    roll_off = np.sin(np.pi / 2 * np.clip((1 - frequencies / frequencies[-1]) / 0.15, 0, 1)) ** 2
    return fft.irfft(modes * roll_off * np.exp(-2j * np.pi * frequencies * _LEAD / sampling_rate), _TAPS)
