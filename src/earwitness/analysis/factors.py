"""The effect of each factor of a sweep, with the network as the unit."""

from collections.abc import Sequence

import pandas as pd

from earwitness.analysis.inference import adjusted, mean_test

_COLUMNS = [
    "factor",
    "level",
    "baseline",
    "experiment",
    "measure",
    "baseline_mean",
    "level_mean",
    "difference",
    "ci_low",
    "ci_high",
    "seeds",
    "p_unadjusted",
]


def factor_effects(measures: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Each level against the factor's first, paired by seed and averaged over the other factors.

    `measures` has a column for each factor, with `seed`, `experiment`, `measure` and `value`. p is corrected
    by Benjamini-Hochberg over each factor's tests.
    """
    rows = []
    for factor in factors:
        baseline, *levels = measures[factor].unique()
        others = [name for name in factors if name != factor]
        for key, part in measures.groupby(["experiment", "measure"], sort=False):
            wide = part.pivot(index=["seed", *others], columns=factor, values="value").reindex(
                columns=[baseline, *levels]
            )
            for level in levels:
                pairs = wide[[baseline, level]].dropna().groupby("seed").mean()
                test = mean_test(pairs[level] - pairs[baseline])
                if len(pairs):
                    rows.append((factor, level, baseline, *key, *pairs.mean(), *test[:3], len(pairs), test.p))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(p=table.groupby("factor")["p_unadjusted"].transform(adjusted, "fdr_bh"))
