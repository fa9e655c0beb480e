"""Planned contrasts: the model against people, with verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from earwitness.analysis import agreement, inference
from earwitness.analysis.effect_tests import compare_effects, human_side
from earwitness.analysis.effects import effect, makes_no_errors
from earwitness.analysis.individuals import own_effects
from earwitness.analysis.inference import AT_FLOOR, ATYPICAL, DIFFERENT, INCONCLUSIVE, NO_VERDICT, NOT_SIMULATED
from earwitness.analysis.within_listener import compare_with_listener
from earwitness.tasks.choosing import BEYOND_LEVELS
from earwitness.tasks.measures import Contrast
from earwitness.tasks.naming import BySound
from earwitness.tasks.trial_table import scored
from earwitness.trials.responses import Responses

COLUMNS = [
    *("contrast", "model", "human_effect", "model_effect", "difference", "ci_low", "ci_high", "p", "verdict"),
    *("experiment", "p_unadjusted", "t", "df", "margin", "welch_p"),
    *("effect_size", "effect_size_ci_low", "effect_size_ci_high", "human_ci_low", "human_ci_high", "human_sd"),
    *("model_ci_low", "model_ci_high", "listeners", "networks", "note", "atypical", "atypical_p", "family"),
]
_BOUNDED = "{} thresholds lie beyond the levels that were played"
ONE_LISTENER = "this is about one listener only"


def _labels(contrast: Contrast, people: Responses) -> dict:
    return {"contrast": contrast.name, "family": contrast.family or people.experiment.name}


def model_row(contrast: Contrast, people: Responses, model: Responses, margins: Mapping[str, float]) -> dict:
    margin, labels = margins.get(contrast.name, margins.get(contrast.name.split(" [")[0])), _labels(contrast, people)
    if isinstance(contrast, BySound):
        return labels | _by_sound(contrast, people, model, margin)
    humans, cells = effect(people, contrast.terms), [term.cell for term in contrast.terms]
    if people.experiment.not_simulated.intersection(cells):
        note = "the model would hear the same audio in other conditions"
        return {**labels, **human_side(humans), "verdict": NOT_SIMULATED, "note": note}
    networks = effect(model, contrast.terms)
    if len(people.wide) == 1 and people.trials is not None and networks.n and humans.n:
        (listener,) = own_effects(people, contrast).values()
        row = dict(compare_with_listener(listener, networks, margin))
    else:
        row = dict(compare_effects(humans, networks, margin, contrast.margin_floor))
    if whose := _only_bounded(contrast, {"people's": people, "the model's": model}):
        # A bound that is unlike people shows that the threshold is; no other use of it is safe.
        if not (contrast.is_level and whose != "people's" and row["verdict"] in (DIFFERENT, ATYPICAL)):
            return labels | human_side(humans) | {"verdict": NO_VERDICT, "note": _BOUNDED.format(whose)}
        row["note"] = f"{_BOUNDED.format(whose)}, so this is the least difference"
    if networks.n and makes_no_errors(model, cells):
        row |= {"verdict": AT_FLOOR, "note": "the model makes no errors, so it has no profile to compare"}
    return labels | row


def _only_bounded(contrast: Contrast, observers: Mapping[str, Responses]) -> str:
    """Whose thresholds, in some cell of the contrast, lie beyond the levels for half or more of the listeners."""
    cells = [term.cell for term in contrast.terms if term.measure.endswith("threshold")]
    for whose, each in observers.items():
        beyond = each.measures[(each.measures["measure"] == BEYOND_LEVELS) & each.measures["cell"].isin(cells)]
        if (beyond.groupby("cell")["value"].mean() >= 0.5).any():
            return whose
    return ""


def _by_sound(contrast: BySound, people: Responses, model: Responses, margin: float | None) -> dict:
    assert model.trials is not None
    theirs = people.summary["items"] if people.trials is None else scored(people.trials).assign(weight=1)
    ours, given = scored(model.trials), {"margin": margin} if margin else {}
    if missing := {f"response_{contrast.attribute}", "item"} - set(ours):
        return {"verdict": NO_VERDICT, "note": f"the model's trials have no {min(missing)}"}
    if contrast.set:
        theirs, ours = (each[each["set"] == contrast.set] for each in (theirs, ours))
    if contrast.test == "accuracy":
        workers = people.summary["listeners"].query("set == @contrast.set and attribute == @contrast.attribute")
        return dict(agreement.accuracy_test(theirs, ours, workers, contrast.attribute, **given))
    test = agreement.agreement_test if contrast.test == "agreement" else agreement.confusion_test
    return dict(test(theirs, ours, contrast.attribute, contrast.raters, **given))


def people_row(contrast: Contrast, people: Responses) -> dict:
    """With no model, the question is whether people show the effect. One listener's trials can tell that of them."""
    humans, note = effect(people, contrast.terms), ""
    if len(people.wide) == 1 and humans.n:
        (humans,), note = own_effects(people, contrast).values(), ONE_LISTENER
    row, test = _labels(contrast, people) | human_side(humans) | {"note": note}, inference.mean_test(humans)
    if whose := _only_bounded(contrast, {"people's": people}):
        return row | {"verdict": NO_VERDICT, "note": _BOUNDED.format(whose)}
    if contrast.is_level or np.isnan(test.p):
        return row | {
            "verdict": NO_VERDICT,
            "note": note if contrast.is_level else "there are too few listeners or trials",
        }
    tested = {"difference": test.estimate, "ci_low": test.ci_low, "ci_high": test.ci_high, "t": test.t, "df": test.df}
    return row | tested | {"p": test.p, "verdict": INCONCLUSIVE}


def with_holm(rows: pd.DataFrame) -> pd.DataFrame:
    """The table of contrasts. Each family is corrected on its own, so that adding an experiment changes no other p."""
    table = rows.reindex(columns=COLUMNS).astype({"note": "str", "verdict": "str", "p": float}).fillna({"note": ""})
    table["p_unadjusted"], table["atypical"] = table["p"], table["atypical"].eq(True)
    table["p"] = table.groupby(["model", "family"])["p"].transform(inference.adjusted)
    open_ = table["verdict"].isin([DIFFERENT, ATYPICAL, INCONCLUSIVE])
    table.loc[open_, "verdict"] = inference.verdict(table["p"], np.zeros(len(table), bool), table["atypical"])[open_]
    return table


def over_battery(tested: pd.DataFrame) -> pd.Series:
    """For one model's contrasts, the p of being different or atypical, corrected over all experiments together."""
    either = 2 * tested[["p_unadjusted", "atypical_p"]].astype(float).min(axis=1)
    return pd.Series(inference.adjusted(either.clip(upper=1)), tested.index).where(
        tested["verdict"].isin([DIFFERENT, ATYPICAL])
    )


def overall_verdict(verdicts: Sequence[str], misses: bool = False) -> str:
    """An experiment is equivalent only if all its contrasts are, and its curve has no shown miss."""
    given = set(verdicts) - {NOT_SIMULATED}
    if not given:
        return NOT_SIMULATED if len(verdicts) else NO_VERDICT
    if AT_FLOOR in given:  # it has no value for the rest
        given -= {NO_VERDICT}
    if len(given) == 1 and not (misses and inference.EQUIVALENT in given):
        return given.pop()
    return next((verdict for verdict in (DIFFERENT, ATYPICAL) if verdict in given), INCONCLUSIVE)
