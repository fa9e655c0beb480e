"""The thesis's design: every pair of azimuths crossed with every pair of categories."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from earwitness import space
from earwitness.acoustics.corpus import sampling_weights

PAIR_AZIMUTHS_DEG = space.steps(-90, 90, 10)


def draw_clips(clips: pd.DataFrame, categories: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The row of a random clip for each entry of an array of category names."""
    weights, rows = sampling_weights(clips), np.zeros(categories.shape, int)
    for category in np.unique(categories):
        chances = weights * (clips["category"] == category).to_numpy()
        wanted = categories == category
        rows[wanted] = rng.choice(len(clips), wanted.sum(), p=chances / chances.sum())
    return rows


def pair_design(
    clips: pd.DataFrame, categories: Sequence[str], repeats: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Azimuths and rows of `clips`, each `[scenes, 2]`: 171 × 10 × repeats scenes with five categories."""
    places, kinds = (np.array(list(combinations(PAIR_AZIMUTHS_DEG, 2))), np.array(list(combinations(categories, 2))))
    azimuths = np.repeat(places, len(kinds) * repeats, axis=0)
    return azimuths, draw_clips(clips, rng.permuted(np.tile(kinds, (len(places) * repeats, 1)), axis=1), rng)
