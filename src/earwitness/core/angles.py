"""Angles in degrees: 0 is ahead, positive is to the right, and the range is (-180, 180]."""

import numpy as np
from numpy.typing import ArrayLike


def wrap(azimuth_deg: ArrayLike) -> np.ndarray:
    """Bring any angle into (-180, 180]."""
    return 180.0 - (180.0 - np.asarray(azimuth_deg, dtype=float)) % 360.0


def difference(first_deg: ArrayLike, second_deg: ArrayLike) -> np.ndarray:
    """First minus second, the short way round."""
    return wrap(np.subtract(first_deg, second_deg))


def mirror_to_front(azimuth_deg: ArrayLike) -> np.ndarray:
    """Reflect rear directions about the axis through the ears: 120 becomes 60."""
    azimuth = wrap(azimuth_deg)
    return np.where(np.abs(azimuth) > 90, np.sign(azimuth) * 180 - azimuth, azimuth)


def unit_vectors(azimuth_deg: ArrayLike, elevation_deg: ArrayLike = 0.0) -> np.ndarray:
    """Directions as `[..., 3]` vectors: ahead, right, up."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=-1)


def spread_over_sphere(count: int) -> np.ndarray:
    """Nearly evenly spaced unit vectors, on a spiral that turns by the golden angle."""
    index = np.arange(count)
    return unit_vectors(137.508 * index, np.degrees(np.arcsin((index + 0.5) / (count / 2) - 1)))


def lateral_angle(azimuth_deg: ArrayLike, elevation_deg: ArrayLike) -> np.ndarray:
    """The angle away from the median plane, -90 to 90, which is what interaural cues encode."""
    return np.degrees(np.arcsin(unit_vectors(azimuth_deg, elevation_deg)[..., 1])).round(4)


def nearest(azimuth_deg: ArrayLike, options_deg: ArrayLike) -> np.ndarray:
    """The closest of the options to each azimuth; NaN stays NaN."""
    azimuth, options = np.asarray(azimuth_deg, dtype=float), np.asarray(options_deg, dtype=float)
    closest = np.abs(difference(azimuth[..., None], options)).argmin(axis=-1)
    return np.where(np.isnan(azimuth), np.nan, options[closest])


def chosen_option(azimuth_deg: ArrayLike, options_deg: ArrayLike) -> np.ndarray:
    """The option that a listener picks. If all are in front, a sound heard behind is mirrored there first."""
    all_frontal = np.abs(np.asarray(options_deg)).max() <= 90
    return nearest(mirror_to_front(azimuth_deg) if all_frontal else azimuth_deg, options_deg)


def steps(first_deg: float, last_deg: float, step_deg: float) -> np.ndarray:
    """Evenly spaced azimuths, both ends included."""
    return first_deg + step_deg * np.arange(round((last_deg - first_deg) / step_deg) + 1, dtype=float)
