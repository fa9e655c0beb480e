"""Scenes of natural sounds that a model has not been trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from earwitness.acoustics.corpus import Corpus
from earwitness.acoustics.pairs import draw_clips
from earwitness.acoustics.scene import Recording, Scene, Source
from earwitness.experiments.experiment import Context

DURATION_S = 1.0


def natural_sheet(clips: pd.DataFrame, azimuths: Sequence, rows: Sequence, rng: np.random.Generator) -> pd.DataFrame:
    """A trial for each list of azimuths and of rows of `clips`. `places` picks a stretch of each sound."""
    paths, categories = clips["path"].to_numpy(), clips["category"].to_numpy()
    return pd.DataFrame(
        {
            "target_azimuth": [tuple(map(float, each)) for each in azimuths],
            "target_category": [tuple(categories[each]) for each in rows],
            "sounds": ["|".join(paths[each]) for each in rows],
            "places": [tuple((rng.integers(100, size=len(each)) / 100).tolist()) for each in rows],
        }
    )


def random_sheet(
    clips: pd.DataFrame, counts: Sequence[int], options_deg: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Trials with the given numbers of sources, at different azimuths and of as many categories as can be."""
    names = sorted(set(clips["category"]))
    rows = draw_clips(clips, np.concatenate([np.resize(rng.permutation(names), count) for count in counts]), rng)
    azimuths = [np.sort(rng.choice(options_deg, count, replace=False)) for count in counts]
    return natural_sheet(clips, azimuths, np.split(rows, np.cumsum(counts)[:-1]), rng)


def natural_sources(trial: Any, corpus: Corpus) -> tuple[Source, ...]:
    parts = zip(trial.sounds.split("|"), np.ravel(trial.places), np.ravel(trial.target_azimuth), strict=True)
    return tuple(
        Source(Recording(corpus.root / path, float(place)), float(azimuth), DURATION_S, ramp_s=0.01)
        for path, place, azimuth in parts
    )


def natural_scene(trial: Any, context: Context) -> Scene:
    return Scene(natural_sources(trial, context.corpus))
