"""The challenge's frames and its 324 directions. Its files count azimuth to the left; here it is to the right."""

import numpy as np

from earwitness import space

SAMPLING_RATE = 48_000
FRAME_RATE = 50
FRAMES = 3000
STEP_DEG = 10
_LEFTWARD_DEG, _ELEVATIONS_DEG = np.arange(-180, 180, STEP_DEG), np.arange(-40, 50, STEP_DEG)

#: Each cell's angles, as files give them.
FILE_AZIMUTH_DEG = np.repeat(_LEFTWARD_DEG, len(_ELEVATIONS_DEG))
ELEVATION_DEG = np.tile(_ELEVATIONS_DEG, len(_LEFTWARD_DEG))
CELLS = len(ELEVATION_DEG)


def vectors(file_azimuth_deg: np.ndarray, elevation_deg: np.ndarray) -> np.ndarray:
    return space.Directions(-file_azimuth_deg, elevation_deg).vectors


def distance_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The great-circle distance between unit vectors. Unlike an arc cosine, it is exact for equal ones."""
    chord = first - second
    return np.degrees(2 * np.arcsin(np.minimum(np.sqrt(np.einsum("...x,...x->...", chord, chord)) / 2, 1)))


VECTORS = vectors(FILE_AZIMUTH_DEG, ELEVATION_DEG)
DISTANCES_DEG = distance_deg(VECTORS[:, None], VECTORS)


def cell_of(file_azimuth_deg: np.ndarray, elevation_deg: np.ndarray) -> np.ndarray:
    """By the official rule: clipped to the grid's range, not wrapped, and floored."""
    column, row = (
        (np.clip(angle, axis[0], axis[-1]) - axis[0]) // STEP_DEG
        for angle, axis in ((file_azimuth_deg, _LEFTWARD_DEG), (elevation_deg, _ELEVATIONS_DEG))
    )
    return (column * len(_ELEVATIONS_DEG) + row).astype(int)
