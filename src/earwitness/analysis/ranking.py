"""Several models in order of likeness to people, and tests of their differences."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd

from earwitness.analysis import inference
from earwitness.analysis.inference import Sample


def rank_models(scorecard: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """By mean nrmse over the experiments that all the models sat. r is shown, but never ranks."""
    scores = scorecard[scorecard["model"].isin(models) & scorecard["nrmse"].notna()]
    shared = scores[scores.groupby("experiment")["model"].transform("nunique") == len(models)].groupby("model")
    table = pd.DataFrame(
        {
            "mean_nrmse": shared["nrmse"].mean(),
            "mean_r": shared["r"].mean(skipna=False),
            "experiments": shared.size(),
            "equivalent": shared["verdict"].agg(lambda verdicts: (verdicts == inference.EQUIVALENT).sum()),
            "different": shared["verdict"].agg(lambda verdicts: (verdicts == inference.DIFFERENT).sum()),
            "atypical": shared["verdict"].agg(lambda verdicts: (verdicts == inference.ATYPICAL).sum()),
        }
    )
    table = table.sort_values("mean_nrmse").reset_index()
    return table.assign(rank=table["mean_nrmse"].round(9).rank(method="min").astype(int))[["rank", *table.columns]]


def model_differences(distances: Mapping[str, Mapping[str, Sample]]) -> pd.DataFrame:
    """Welch's test of each pair's nrmse in each experiment, with Holm's correction.

    `distances[experiment][model]` summarises the nrmse of the model's networks.
    """
    rows = []
    for experiment, models in distances.items():
        for first, second in combinations(models, 2):
            test = inference.welch_test(models[second], models[first])
            rows.append((experiment, first, second, test.estimate, test.ci_low, test.ci_high, test.p))
    columns = ["experiment", "model", "other", "nrmse_difference", "ci_low", "ci_high", "p_unadjusted"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p=inference.adjusted(table["p_unadjusted"]))
