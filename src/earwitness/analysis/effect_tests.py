"""A model against people, in one effect and at each condition of a curve."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness.analysis import inference
from earwitness.analysis.inference import NO_VERDICT, Sample
from earwitness.analysis.similarity import by_listener
from earwitness.tasks.measures import KEY


def compare_effects(
    people: Sample | ArrayLike, model: Sample | ArrayLike, margin: float | None = None, margin_floor: float = 0.0
) -> pd.Series:
    """Every test of one effect, and its verdict.

    Parameters
    ----------
    people, model : Sample or array_like
        One value a listener, and one a network, in the same unit.
        For one network, pass `Sample.of(value, sampling_variance)`.
    margin : float, optional
        The largest difference that is negligible, in the values' unit. By default, the SD of people.
    margin_floor : float
        The least that the default margin may be.

    Returns
    -------
    Series
        A row of the table of contrasts. `difference` is model minus people, and `ci_low` to `ci_high` is the
        interval that equivalence is judged on. `p` is the single-case test's, uncorrected.

    Examples
    --------
    >>> people = [4.1, 2.0, 6.3, 5.5, 3.2, 4.8, 7.0, 1.9]
    >>> ew.stats.compare_effects(people, [4.0, 4.6, 4.3, 3.9, 4.9])["verdict"]
    'equivalent'
    """
    humans, networks = (each if isinstance(each, Sample) else Sample.of(each) for each in (people, model))
    outside = inference.single_case_test(humans, networks)
    close = inference.equivalence_test(humans, networks, margin, margin_floor)
    own = inference.mean_test(networks)
    size = inference.effect_size(humans, networks)
    verdict, note = str(inference.verdict(outside.p, close.equivalent)), ""
    if np.isnan(outside.p):
        verdict = NO_VERDICT
        note = "the model has no value for it" if humans.n > 1 else "a test needs two or more listeners"
    elif np.isnan(close.ci_low):
        note = "equivalence cannot be tested, as the model's sampling error is unknown"
    elif not close.within_reach:
        note = f"equivalence was out of reach with {humans.n} listeners and this model's variability"
    return pd.Series(
        {
            **human_side(humans),
            "model_effect": networks.mean,
            "model_ci_low": own.ci_low,
            "model_ci_high": own.ci_high,
            "networks": networks.n,
            "difference": outside.estimate,
            "ci_low": close.ci_low,
            "ci_high": close.ci_high,
            "t": outside.t,
            "df": outside.df,
            "p": outside.p,
            "margin": close.margin,
            "welch_p": inference.welch_test(humans, networks).p,
            **dict(zip(["effect_size", "effect_size_ci_low", "effect_size_ci_high"], size, strict=True)),
            "verdict": verdict,
            "note": note,
        }
    )


def human_side(humans: Sample) -> dict[str, float]:
    test = inference.mean_test(humans)
    return {
        "human_effect": humans.mean,
        "human_ci_low": test.ci_low,
        "human_ci_high": test.ci_high,
        "human_sd": humans.sd if humans.n > 1 else np.nan,
        "listeners": humans.n,
    }


def condition_tests(people: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """The single-case test at each condition, such as each azimuth.

    Parameters
    ----------
    people, model : DataFrame
        Rows of `listener`, `condition` and `value`, and optionally `measure` and `cell`. A model's listeners are
        its networks.

    Returns
    -------
    DataFrame
        For each shared condition, `people`, `model_mean`, their `difference`, and `p` with Benjamini and
        Hochberg's correction. Where people do not vary, p is undefined, and `note` says so.

    Examples
    --------
    >>> people = ew.crossed(listener=range(3), condition=["front", "side"]).assign(value=[1, 6, 2, 8, 3, 10])
    >>> model = pd.DataFrame({"listener": "net", "condition": ["front", "side"], "value": [2, 30]})
    >>> ew.stats.condition_tests(people, model)["p"].round(2).tolist()
    [1.0, 0.02]
    """
    humans, networks = by_listener(people), by_listener(model)
    rows = []
    for key in humans.columns.intersection(networks.columns, sort=False):
        sample = Sample.of(humans[key])
        test = inference.single_case_test(sample, networks[key])
        defined = sample.variance > 1e-20
        note = "" if defined else "undefined, as people do not vary here"
        rows.append((*key, sample.mean, networks[key].mean(), test.estimate, test.p if defined else np.nan, note))
    table = pd.DataFrame(rows, columns=[*KEY, "people", "model_mean", "difference", "p_unadjusted", "note"])
    return table.assign(p=inference.adjusted(table["p_unadjusted"], "fdr_bh"))
