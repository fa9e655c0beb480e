"""Riedel et al. (2025, Acta Acustica): pointing on the sphere with the head still or moving, through several ears."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from earwitness._io.files import sha256
from earwitness.experiments.head_movement import CELLS, LOUDSPEAKERS, STILL_OPEN
from earwitness.space import Directions
from earwitness.studies.study import Study

#: By group and part, how the head was held, and the ears of each block of 25 trials.
_PARTS = {
    "static": [
        ("moving", ["open ears"]),
        ("still", ["open ears"]),
        ("still", ["worn headphones", "own BRIRs", "KU100"] * 2),
    ],
    "dynamic": [("moving", ["open ears"]), ("moving", ["worn headphones", "KU100", "KEMAR"] * 2)],
}
_RING_M = [(1.85, 0), (1.85, 1.03), (0, 1.75), (-1.84, 1.06), (-1.84, 0), (-1.84, -1.04), (0, -1.9), (1.85, -1.05)]
_CEILING_M = [(0.85, 0.05, 3.06), (0, 1.07, 3.11), (-0.88, 0, 3.09), (0, -1, 3.1), (0, 0, 3.1)]
#: Ahead, left and up: the loudspeakers on the hull, closed below by the ring at 0.7 m and the origin.
_CORNERS_M = [*((*place, height) for place in _RING_M for height in (0.7, 2.22)), *_CEILING_M, (0, 0, 0)]
_HEAD_M = np.array([0, 0, 1.2])


def pointed_at(ratings: np.ndarray) -> Directions:
    """Where each ray from the pointer leaves the hull of the loudspeakers, as seen from the head."""
    place, aim = ratings[:, 4:7], Rotation.from_quat(ratings[:, [9, 7, 8, 10]]).apply([1, 0, 0])
    faces = ConvexHull(_CORNERS_M).equations
    towards, inside = aim @ faces[:, :3].T, -(place @ faces[:, :3].T + faces[:, 3])
    reach = np.divide(inside, towards, out=np.full_like(inside, np.inf), where=towards > 0).min(axis=1)
    return Directions.from_vectors((place + reach[:, None] * aim - _HEAD_M) * [1, -1, 1])


def _trials(folder: Path) -> Iterator[tuple]:
    """The names of trials do not tell the conditions apart, but their order does."""
    for group, design in _PARTS.items():
        for number, file in enumerate(sorted(folder.glob(f"results_{group}/*.json"), key=sha256), 1):
            listener, parts = f"{group}{number:02d}", json.loads(file.read_bytes())["Results"]["Parts"]
            for (head, blocks), part in zip(design, parts, strict=True):
                played = [(ears, *target) for ears in blocks for target in LOUDSPEAKERS]
                for conditions, trial in zip(played, part["Trials"], strict=True):
                    yield listener, group, head, *conditions, trial["Ratings"]


def read(folder: Path) -> pd.DataFrame:
    """All trials. Listeners are numbered by checksum, which tells nothing about them."""
    columns = ["listener", "group", "head", "ears", "target_azimuth", "target_elevation", "ratings"]
    trials = pd.DataFrame(_trials(folder), columns=columns)
    answers = pointed_at(np.array(trials.pop("ratings").tolist(), float))
    return trials.assign(response_azimuth=answers.azimuth_deg, response_elevation=answers.elevation_deg)


def head_movement_trials(folder: Path) -> pd.DataFrame:
    """The still conditions of the static group, and the moving ones of the dynamic group."""
    trials = read(folder).query("(group == 'static') == (head == 'still')")
    trials = trials.assign(cell=trials["head"] + ", " + trials["ears"]).drop(columns=["group", "head", "ears"])
    return trials[trials["cell"].isin([STILL_OPEN, *CELLS])]


STUDY = Study(
    {"riedel2025_sphere": "single trials of 2 × 16 listeners: the sphere, with the head still or moving"},
    "trials",
    {"head_movement": head_movement_trials},
    read,
)
