"""Is a single sound located better in front than at the sides?"""

from typing import Any

import numpy as np
import pandas as pd

from earwitness import space
from earwitness.acoustics.scene import PINK, Scene, Source
from earwitness.experiments.experiment import Context, Contrast, Experiment, Panel, Term
from earwitness.tasks.answers import Point
from earwitness.tasks.measures import localisation_measures
from earwitness.tasks.trial_table import crossed

TARGETS_DEG = space.steps(-90, 90, 15)
LOUDSPEAKERS_DEG = (-150, -120, *TARGETS_DEG, 120, 150, 180)
SIDE_MINUS_FRONT = Contrast(
    "side_minus_front",
    "the error at the sides minus that in front",
    (Term(1, "side_error"), Term(-1, "front_error")),
    unit="degrees",
    margin_floor=1.0,
)
FRONT_ERROR = Contrast("front_error", "the error in front", (Term(1, "front_error"),), "degrees", 0.5, is_level=True)
PANELS = (
    Panel("error", "Mean absolute error (°)", "Distance from straight ahead (°)"),
    Panel("bias", "Bias to the right (°)", "Azimuth (°)"),
    Panel("scatter", "Scatter, SD (°)", "Azimuth (°)"),
)


def design(context: Context, rng: np.random.Generator) -> pd.DataFrame:
    return crossed(context.repeats(150), target_azimuth=TARGETS_DEG)


def stimulus(trial: Any, context: Context) -> Scene:
    return Scene((Source(PINK, trial.target_azimuth, 0.25),))


EXPERIMENT = Experiment(
    name="azimuth",
    title="Front against side",
    citation="Lladó et al. (2022). Predicting perceptual transparency of head-worn devices.",
    protocol="A 250 ms pink noise came from one of 13 loudspeakers between −90° and 90°, and the listener named one "
    "of 18 around the circle. Rear answers are mirrored to the front for people and models alike. The front is "
    "up to 30° and the sides are 60° to 90°.",
    assumptions=("People's errors in front are close to the floor that loudspeakers 15° apart set.",),
    design=design,
    stimulus=stimulus,
    answers={"response_azimuth": Point(LOUDSPEAKERS_DEG)},
    measures=localisation_measures,
    panels=PANELS,
    contrasts=(SIDE_MINUS_FRONT, FRONT_ERROR),
    error_measures=("mean_error",),
    confusions=("azimuth",),
    highest_hz=16_000,
)
