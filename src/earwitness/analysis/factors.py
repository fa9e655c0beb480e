"""The effect of each factor of a sweep, with the network as the unit."""

from collections.abc import Sequence
from itertools import combinations, product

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

    The two-way interactions follow, with a `factor` such as 'room × lesion'. Their `baseline_mean` and `level_mean`
    are the first factor's effect at the second's baseline and at its level.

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
        interval. `p` is corrected by Benjamini and Hochberg's method over each factor's or interaction's tests.

    Examples
    --------
    >>> measures = ew.crossed(room=["dry", "hall"], seed=[1, 2, 3], experiment=["azimuth"], measure=["error"])
    >>> ew.stats.factor_effects(measures.assign(value=[1, 2, 3, 4, 6, 8]), ["room"])["difference"].tolist()
    [4.0]
    """
    levels = {factor: measures[factor].unique() for factor in factors}
    rows = []
    for crossed in [*combinations(factors, 1), *combinations(factors, 2)]:
        others, baselines = [name for name in factors if name not in crossed], [levels[name][0] for name in crossed]
        for key, part in measures.groupby(["experiment", "measure"], sort=False):
            wide = part.pivot(index=["seed", *others], columns=list(crossed), values="value")
            for chosen in product(*(levels[name][1:] for name in crossed)):
                cells = list(product(*zip(baselines, chosen, strict=True)))
                means = wide.reindex(columns=[cell if cell[1:] else cell[0] for cell in cells]).dropna()
                pairs = means.groupby("seed").mean().to_numpy()
                if len(crossed) == 2:  # the first factor's effect, at either level of the second
                    pairs = pairs[:, 2:] - pairs[:, :2]
                if len(pairs):
                    test, names = mean_test(pairs[:, 1] - pairs[:, 0]), map(_joined, (crossed, chosen, baselines))
                    rows.append((*names, *key, *pairs.mean(axis=0), *test[:3], len(pairs), test.p))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(p=table.groupby("factor")["p_unadjusted"].transform(adjusted, "fdr_bh"))


def _joined(names: Sequence[object]) -> object:
    return " × ".join(map(str, names)) if names[1:] else names[0]
