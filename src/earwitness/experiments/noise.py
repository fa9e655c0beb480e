"""How does background noise spoil the localisation of natural sounds?"""

from typing import Any

import numpy as np
import pandas as pd

from earwitness.acoustics.pairs import PAIR_AZIMUTHS_DEG
from earwitness.acoustics.scene import PINK, Scene, Source
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB
from earwitness.experiments.experiment import Context, Experiment
from earwitness.experiments.natural import DURATION_S, natural_sources, random_sheet
from earwitness.tasks.measures import Contrast, Panel, Term, means
from earwitness.tasks.pointing import Point, lateral_error
from earwitness.tasks.trial_table import crossed, tuples_of

_MASKERS = 9


def design(context: Context, rng: np.random.Generator) -> pd.DataFrame:
    sheet = crossed(context.repeats(8), snr_db=[-13.6, -6.8, 0, 6.8, 13.6], target_azimuth=PAIR_AZIMUTHS_DEG)
    sounds = random_sheet(context.corpus.split("eval"), [1] * len(sheet), PAIR_AZIMUTHS_DEG, rng)
    maskers = tuples_of(np.array([rng.choice(PAIR_AZIMUTHS_DEG, _MASKERS, replace=False) for _ in sheet.index]))
    return sheet.assign(sounds=sounds["sounds"], places=sounds["places"], masker_azimuths=maskers)


def stimulus(trial: Any, context: Context) -> Scene:
    level_db = DEFAULT_LEVEL_DB - trial.snr_db - 10 * np.log10(_MASKERS)
    maskers = (Source(PINK, each, DURATION_S, level_db=level_db) for each in trial.masker_azimuths)
    return Scene((*natural_sources(trial, context.corpus), *maskers))


def measures(trials: pd.DataFrame) -> pd.DataFrame:
    error = lateral_error(trials["target_azimuth"], trials["response_azimuth"])
    return means(trials, trials["snr_db"], error=np.abs(error))


EXPERIMENT = Experiment(
    name="noise",
    title="Localisation in noise",
    citation="Saddler & McDermott (2024). Nature Communications, doi:10.1038/s41467-024-54700-5.",
    protocol="A natural sound came from one of 19 azimuths while noise came from nine loudspeakers, at five "
    "signal-to-noise ratios. The listener answered in steps of 10°.",
    assumptions=(
        "The sounds last 1 s, and are not the recordings that people heard.",
        "The noises are pink and come from nine of the 19 azimuths, drawn anew in each trial.",
        "People's targets also varied in elevation; here all lie in the horizontal plane.",
    ),
    design=design,
    stimulus=stimulus,
    answers={"response_azimuth": Point(tuple(PAIR_AZIMUTHS_DEG))},
    measures=measures,
    panels=(Panel("error", "Mean absolute error (°)", "Signal-to-noise ratio (dB)"),),
    contrasts=(
        Contrast(
            "noise_cost",
            "the error in the worst noise minus that in the least",
            (Term(1, "error", "-13.6"), Term(-1, "error", "13.6")),
            unit="degrees",
            margin_floor=2.0,
        ),
        Contrast(
            "noise_error", "the error in the least noise", (Term(1, "error", "13.6"),), "degrees", 1.0, is_level=True
        ),
    ),
    error_measures=("error",),
    highest_hz=16_000,
    uses_corpus=True,
)
