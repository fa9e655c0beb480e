"""Which answers were given to which targets."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness import space
from earwitness.experiments.experiment import Experiment
from earwitness.tasks.answers import Mark, Name
from earwitness.tasks.measures import matched_responses
from earwitness.tasks.trial_table import MISSED, cell_labels, cell_numbers, label

COLUMNS = ["matrix", "cell", "target", "response", "count"]


def confusions(experiment: Experiment, trials: pd.DataFrame) -> pd.DataFrame:
    """Counts pooled over the listeners in `trials`, for each matrix that the experiment declares."""
    if "response_status" in trials:
        trials = trials[trials["response_status"] != MISSED]
    tables = [pd.DataFrame(columns=COLUMNS)]
    for cell, part in trials.groupby("cell") if "cell" in trials else [("", trials)]:
        for attribute in experiment.confusions:
            if f"response_{attribute}" in part:
                tables += [each.assign(cell=cell) for each in _matrices(experiment, attribute, part)]
    return pd.concat(tables, ignore_index=True).astype({"count": float})[COLUMNS]


def _matrices(experiment: Experiment, attribute: str, trials: pd.DataFrame) -> list[pd.DataFrame]:
    if attribute == "kind" and "set" in trials:
        trials = trials[trials["set"] == trials["set"].min()]  # only the first set is named by kind
    targets, responses = trials[f"target_{attribute}"], trials[f"response_{attribute}"]
    answer = experiment.answers[f"response_{attribute}"]
    if isinstance(answer, Mark):  # marks are not paired with sources: count them by layout
        marks = cell_numbers(responses)
        layouts = np.repeat(targets.to_numpy(), marks.shape[1])
        totals = _count("marks", targets, np.full(len(targets), "trials"))
        return [_count("marks", layouts, marks), totals]
    if attribute == "azimuth":
        single = pd.api.types.is_numeric_dtype(targets)
        target, response = (targets, responses) if single else matched_responses(targets, responses)
        return [_count("azimuth", _binned(target), _binned(response))]
    if not targets.str.contains(" ").any():
        return [_count(attribute, targets, responses, trials.get("_weight", 1))]
    # With several categories a trial, each has its own two-by-two matrix.
    true, named = cell_labels(targets), cell_labels(responses)
    return [
        _count(
            f"presence of {option}",
            ["present" if option in each else "absent" for each in true],
            ["named" if option in each else "not named" for each in named],
        )
        for option in (answer.options if isinstance(answer, Name) else ())
    ]


def _binned(azimuths_deg: ArrayLike) -> np.ndarray:
    azimuths = np.asarray(azimuths_deg, float)
    return azimuths if len(np.unique(azimuths)) <= 38 else space.wrap(np.round(azimuths / 10) * 10)


def _count(matrix: str, targets: ArrayLike, responses: ArrayLike, weights: ArrayLike = 1) -> pd.DataFrame:
    pairs = pd.DataFrame({"target": np.ravel(targets), "response": np.ravel(responses), "count": np.asarray(weights)})
    counts = pairs.groupby(["target", "response"], as_index=False)["count"].sum()
    return counts.assign(matrix=matrix, target=counts["target"].map(label), response=counts["response"].map(label))
