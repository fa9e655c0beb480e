"""Planned contrasts and single conditions: the model against people, with verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness.analysis import inference
from earwitness.analysis.effects import effect, makes_no_errors
from earwitness.analysis.inference import AT_FLOOR, DIFFERENT, INCONCLUSIVE, NO_VERDICT, NOT_SIMULATED, Sample
from earwitness.analysis.similarity import by_listener
from earwitness.experiments.battery import battery
from earwitness.tasks.measures import KEY, Contrast
from earwitness.trials.responses import Responses

COLUMNS = [
    "contrast",
    "model",
    "human_effect",
    "model_effect",
    "difference",
    "ci_low",
    "ci_high",
    "p",
    "verdict",
    "experiment",
    "p_unadjusted",
    "t",
    "df",
    "margin",
    "welch_p",
    "effect_size",
    "effect_size_ci_low",
    "effect_size_ci_high",
    "human_ci_low",
    "human_ci_high",
    "human_sd",
    "model_ci_low",
    "model_ci_high",
    "listeners",
    "networks",
    "note",
]


def compare_effects(
    people: Sample | ArrayLike, model: Sample | ArrayLike, margin: float | None = None, margin_floor: float = 0.0
) -> pd.Series:
    """Every test of one effect, given one value a listener and one a network.

    `p` is the single-case test's, and `ci_low` to `ci_high` is the interval of the difference that
    equivalence is judged on. For one network, pass `Sample.of(value, sampling_variance)`.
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
            **_human_side(humans),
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


def _human_side(humans: Sample) -> dict[str, float]:
    test = inference.mean_test(humans)
    return {
        "human_effect": humans.mean,
        "human_ci_low": test.ci_low,
        "human_ci_high": test.ci_high,
        "human_sd": humans.sd if humans.n > 1 else np.nan,
        "listeners": humans.n,
    }


def model_row(contrast: Contrast, people: Responses, model: Responses, margins: Mapping[str, float]) -> dict:
    humans, cells = effect(people, contrast.terms), [term.cell for term in contrast.terms]
    if people.experiment.not_simulated.intersection(cells):
        note = "the model would hear the same audio in other conditions"
        return {"contrast": contrast.name, **_human_side(humans), "verdict": NOT_SIMULATED, "note": note}
    margin = margins.get(contrast.name, margins.get(contrast.name.split(" [")[0]))
    row = {
        "contrast": contrast.name,
        **compare_effects(humans, effect(model, contrast.terms), margin, contrast.margin_floor),
    }
    if makes_no_errors(model, cells):
        row |= {"verdict": AT_FLOOR, "note": "the model makes no errors, so it has no profile to compare"}
    return row


def people_row(contrast: Contrast, people: Responses) -> dict:
    """With no model, the question is whether people show the effect."""
    humans = effect(people, contrast.terms)
    row = {"contrast": contrast.name, **_human_side(humans)}
    if contrast.is_level or humans.n < 2:
        return row | {"verdict": NO_VERDICT, "note": "" if contrast.is_level else "a test needs two or more listeners"}
    test = inference.mean_test(humans)
    tested = {"difference": test.estimate, "ci_low": test.ci_low, "ci_high": test.ci_high, "t": test.t, "df": test.df}
    return row | tested | {"p": test.p, "verdict": INCONCLUSIVE}


def with_holm(rows: pd.DataFrame, family: int) -> pd.DataFrame:
    """The table of contrasts. A model's family of tests is all that were planned, run or not."""
    table = rows.reindex(columns=COLUMNS).astype({"note": "str", "verdict": "str"}).fillna({"note": ""})
    table["p_unadjusted"] = table["p"]
    for _, own in table.groupby("model"):
        foreign = own["p"].notna() & ~own["experiment"].isin(list(battery()))
        table.loc[own.index, "p"] = inference.adjusted(own["p"], "holm", family + foreign.sum())
    open_ = table["verdict"].isin([DIFFERENT, INCONCLUSIVE])
    table.loc[open_, "verdict"] = np.where(table.loc[open_, "p"] < inference.ALPHA, DIFFERENT, INCONCLUSIVE)
    return table


def overall_verdict(verdicts: Sequence[str]) -> str:
    """An experiment is equivalent only if its level and its effect both are."""
    given = set(verdicts) - {NOT_SIMULATED}
    if not given:
        return NOT_SIMULATED if len(verdicts) else NO_VERDICT
    if len(given) == 1:
        return given.pop()
    return DIFFERENT if DIFFERENT in given else INCONCLUSIVE


def condition_tests(people: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """The single-case test at each condition, such as each azimuth, with Benjamini-Hochberg's correction.

    Both tables have `listener`, `condition` and `value`. Where people do not vary, the test is undefined.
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
