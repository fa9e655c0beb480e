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
    """Each level against its factor's first, paired by seed and averaged over the other factors.

    Parameters
    ----------
    measures : DataFrame
        A column for each factor, with `seed`, `experiment`, `measure` and `value`.
    factors : sequence of str
        The factors' columns.

    Returns
    -------
    DataFrame
        For each `factor`, `level`, `experiment` and `measure`, the `difference` from the `baseline` with its 95%
        interval. `p` is corrected by Benjamini and Hochberg's method over each factor's tests.

    Examples
    --------
    >>> measures = ew.crossed(room=["dry", "hall"], seed=[1, 2, 3], experiment=["azimuth"], measure=["error"])
    >>> ew.stats.factor_effects(measures.assign(value=[1, 2, 3, 4, 6, 8]), ["room"])["difference"].tolist()
    [4.0]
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
