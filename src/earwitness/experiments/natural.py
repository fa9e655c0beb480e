"""Scenes of natural sounds that a model has not been trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from earwitness.acoustics.corpus import Corpus
from earwitness.acoustics.pairs import draw_clips
from earwitness.acoustics.scene import Recording, Scene, Source
from earwitness.experiments.experiment import Context
from earwitness.tasks.trial_table import to_cell

DURATION_S = 1.0


def natural_sheet(clips: pd.DataFrame, azimuths: Sequence, rows: Sequence, rng: np.random.Generator) -> pd.DataFrame:
    """A trial for each list of azimuths and of rows of `clips`. `places` picks a stretch of each sound."""
    paths, categories = clips["path"].to_numpy(), clips["category"].to_numpy()
    return pd.DataFrame(
        {
            "target_azimuth": [to_cell(each) for each in azimuths],
            "target_category": [to_cell(categories[each]) for each in rows],
            "sounds": ["|".join(paths[each]) for each in rows],
            "places": [to_cell(rng.integers(100, size=len(each)) / 100) for each in rows],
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
    parts = zip(trial.sounds.split("|"), str(trial.places).split(), str(trial.target_azimuth).split(), strict=True)
    return tuple(
        Source(Recording(corpus.root / path, float(place)), float(azimuth), DURATION_S, ramp_s=0.01)
        for path, place, azimuth in parts
    )


def natural_scene(trial: Any, context: Context) -> Scene:
    return Scene(natural_sources(trial, context.corpus))
