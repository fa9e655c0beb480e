"""From the two models' probabilities to events with directions, and the tuning of that step."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label, uniform_filter1d

from earwitness.seld import grid
from earwitness.seld.config import Decoding

#: A second direction lies beyond the cells that touch the first.
_APART = (grid.DISTANCES_DEG > 1.5 * grid.STEP_DEG).astype(np.float32)
_ALONG_TIME = [[0, 1, 0]] * 3
_CANDIDATES = {
    "direction_weight": (0.0, 0.3, 0.5, 0.7, 0.85),
    "first_threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7),
    "second_threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7),
    "twice_below": (0.0, 0.01, 0.03, 0.1, 0.2),
    "detection_frames": (1, 5, 9, 15, 25),
    "direction_frames": (1, 5, 9, 15),
}


class Probabilities(NamedTuple):
    """`[frames, classes]` and `[frames, cells]`."""

    classes: np.ndarray
    directions: np.ndarray


def _smoothed(values: np.ndarray, frames: int) -> np.ndarray:
    return uniform_filter1d(values.astype(np.float32, copy=False), frames, axis=0, mode="nearest")


def decode(heard: Probabilities, settings: Decoding) -> np.ndarray:
    """Rows of frame, class, azimuth and elevation, with at most two sources a frame.

    The two likeliest classes and the two highest directions are the candidates, and together say how many sources
    there are. Two classes take the two directions in whichever way has each direction likelier over the whole of
    its class's event: a sound's direction starts and stops with it.
    """
    classes = _smoothed(heard.classes, settings.detection_frames)
    maps = _smoothed(heard.directions, settings.direction_frames)
    frames = np.arange(len(classes))[:, None]
    kinds = np.argsort(-classes, axis=1, kind="stable")[:, [0, min(1, classes.shape[1] - 1)]]
    first = maps.argmax(axis=1)
    cells = np.column_stack([first, (maps * _APART[first]).argmax(axis=1)])
    likelihood = classes[frames, kinds] * [1, classes.shape[1] > 1]
    evidence = (1 - settings.direction_weight) * likelihood + settings.direction_weight * maps[frames, cells]
    kept = evidence > [settings.first_threshold, settings.second_threshold]
    kept[:, 1] &= kept[:, 0]
    twice = likelihood[:, 1] < settings.twice_below
    kinds[twice, 1] = kinds[twice, 0]
    frame = np.nonzero(kept)[0]
    active = np.zeros(classes.shape, bool)
    active[frame, kinds[kept]] = True

    events, count = label(active, _ALONG_TIME)
    profiles = np.zeros((count + 1, grid.CELLS), np.float32)
    for event, (span, _) in enumerate(find_objects(events), 1):
        profiles[event] = heard.directions[span].mean(axis=0, dtype=np.float32)
    own = events[frames, kinds]
    crossed = kept[:, 1] & (profiles[own, cells[:, ::-1]].sum(axis=1) > profiles[own, cells].sum(axis=1))
    cells[crossed] = cells[crossed, ::-1]
    return np.column_stack([frame, kinds[kept], grid.FILE_AZIMUTH_DEG[cells[kept]], grid.ELEVATION_DEG[cells[kept]]])


def tuned(start: Decoding, cost: Callable[[Decoding], float]) -> Decoding:
    """Each setting in turn takes the value that lowers the cost most, twice over."""
    best, cost = start, cache(cost)
    for name, values in [*_CANDIDATES.items()] * 2:
        best = min([best, *(best.model_copy(update={name: value}) for value in values)], key=cost)
    return best
