"""Poole et al. (2026) and Barumerli et al. (2026): pointing on the sphere, through one's own measured head.

The two tables were transcribed by a model and have no checksum, so they cannot be fetched.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import InputError
from earwitness.experiments import own_ears
from earwitness.studies.study import Study

_REPORTED = {"rmsL_deg": "lateral_rms", "rmsPmedianlocal_deg": "polar_rms", "querrMiddlebrooks": "quadrant_errors"}


def reported(folder: Path) -> pd.DataFrame:
    """The authors' own figures for 33 listeners, a row each."""
    table = pd.read_csv(folder / "actual_behavioural_metrics.csv", index_col="participant")
    return table[list(_REPORTED)].rename(columns=_REPORTED) / [1, 1, 100]


def own_ears_trials(folder: Path) -> pd.DataFrame:
    """The 12 listeners whose heads can be fetched. In place of a checksum, they must give the authors' figures."""
    rows = pd.read_csv(folder / "own_heads_trials_transcribed.csv")
    trials = pd.DataFrame({"listener": rows["participant"]})
    for side in ("target", "response"):
        trials[f"{side}_azimuth"], trials[f"{side}_elevation"] = space.wrap(-rows[f"azi_{side}"]), rows[f"ele_{side}"]
    measures = own_ears.EXPERIMENT.measure(trials).query("condition == 'all'")
    ours = measures.pivot(index="listener", columns="measure", values="value")[list(_REPORTED.values())]
    if not np.allclose(ours, reported(folder).reindex(ours.index), rtol=0, atol=[0.015, 0.015, 1e-9]):
        raise InputError(f"The trials in '{folder}' do not give the figures that their authors report.")
    return trials


STUDY = Study(
    {"axd": ""},
    "trials",
    {"own_ears": own_ears_trials},
    unfetchable={
        "licence": "none stated",
        "origin": "https://github.com/robaru/fa2026-localisation-mixture/tree/8d913ac",
        "note": "Computed from data/AXD_measured.csv as a model transcribed it from a text view, with answers rounded "
        "to 0.1°. Each listener's lateral, polar and quadrant errors agree with the authors' table "
        "(robaru/bayesian_listener_notebooks at 3c8d36b), which was transcribed in the same way.",
    },
)
