"""Planned contrasts: the model against people, with verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from earwitness.analysis import inference
from earwitness.analysis.effect_tests import compare_effects, human_side
from earwitness.analysis.effects import effect, makes_no_errors
from earwitness.analysis.inference import AT_FLOOR, DIFFERENT, INCONCLUSIVE, NO_VERDICT, NOT_SIMULATED
from earwitness.experiments.battery import battery
from earwitness.tasks.measures import Contrast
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


def model_row(contrast: Contrast, people: Responses, model: Responses, margins: Mapping[str, float]) -> dict:
    humans, cells = effect(people, contrast.terms), [term.cell for term in contrast.terms]
    if people.experiment.not_simulated.intersection(cells):
        note = "the model would hear the same audio in other conditions"
        return {"contrast": contrast.name, **human_side(humans), "verdict": NOT_SIMULATED, "note": note}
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
    row = {"contrast": contrast.name, **human_side(humans)}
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
