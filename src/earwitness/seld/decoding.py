"""From the two models' probabilities to events with directions, and the tuning of that step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label, uniform_filter1d

from earwitness.seld import grid
from earwitness.seld.config import Decoding

#: A second direction lies beyond the cells that touch the first.
_APART = (grid.DISTANCES_DEG > 1.5 * grid.STEP_DEG).astype(np.float32)
_ALONG_TIME = [[0, 1, 0]] * 3
_CANDIDATES = {
    "detection_threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7),
    "support_threshold": (0.0, 0.1, 0.3, 0.5, 0.7),
    "twice_threshold": (0.5, 0.7, 0.8, 0.9, 0.95, 1.0),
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

    The detection model says how many classes sound, and the direction model's highest peaks say where. Two
    classes take the two directions in whichever way has each direction likelier over the whole of its class's
    event: a sound's direction starts and stops with it.
    """
    classes = _smoothed(heard.classes, settings.detection_frames)
    active = classes > settings.detection_threshold
    frames = np.flatnonzero(active.any(axis=1))
    each = np.arange(len(frames))
    kinds = np.argsort(-classes[frames], axis=1, kind="stable")[:, [0, min(1, classes.shape[1] - 1)]]
    maps = _smoothed(heard.directions, settings.direction_frames)[frames]
    first = maps.argmax(axis=1)
    maps *= _APART[first]
    cells = np.column_stack([first, maps.argmax(axis=1)])
    second = maps[each, cells[:, 1]].clip(0, 1)
    two_classes = (active[frames].sum(axis=1) > 1) & (second >= settings.support_threshold)
    twice = ~two_classes & (second > settings.twice_threshold)
    kinds[twice, 1] = kinds[twice, 0]

    events, count = label(active, _ALONG_TIME)
    profiles = np.zeros((count + 1, grid.CELLS), np.float32)
    for event, (span, _) in enumerate(find_objects(events), 1):
        profiles[event] = heard.directions[span].mean(axis=0, dtype=np.float32)
    own = events[frames[:, None], kinds]
    crossed = two_classes & (profiles[own, cells[:, ::-1]].sum(axis=1) > profiles[own, cells].sum(axis=1))
    cells[crossed] = cells[crossed, ::-1]

    kept = np.column_stack([np.ones(len(frames), bool), two_classes | twice])
    cell = cells[kept]
    return np.column_stack(
        [frames[np.nonzero(kept)[0]], kinds[kept], grid.FILE_AZIMUTH_DEG[cell], grid.ELEVATION_DEG[cell]]
    )


def tuned(start: Decoding, cost: Callable[[Decoding], float]) -> Decoding:
    """Each setting in turn takes the value that lowers the cost most."""
    best, lowest = start, cost(start)
    for name, values in _CANDIDATES.items():
        for candidate in [best.model_copy(update={name: v}) for v in values if v != getattr(best, name)]:
            if (found := cost(candidate)) < lowest:
                best, lowest = candidate, found
    return best
