"""The results in plain sentences. Every word that states a result is chosen by the numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from earwitness._io.errors import listed
from earwitness.analysis.comparison import SKIPPED, condition_name
from earwitness.analysis.contrasts import over_battery
from earwitness.analysis.inference import (
    ALPHA,
    AT_FLOOR,
    ATYPICAL,
    DIFFERENT,
    EQUIVALENT,
    INCONCLUSIVE,
    NO_VERDICT,
    NOT_SIMULATED,
)
from earwitness.analysis.result import Result
from earwitness.experiments.battery import CLASSICS
from earwitness.experiments.experiment import Experiment
from earwitness.report.wording import interval, number, p_value, rows
from earwitness.studies.saddler2024 import BEST_PEER
from earwitness.tasks.measures import Contrast
from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import PEER

_MISSED = "inconclusive, with shown misses"
_VERDICT_PHRASES = {
    EQUIVALENT: "is equivalent to people in",
    DIFFERENT: "is outside the range of people in",
    ATYPICAL: "is atypical, further from the average listener than the margin, in",
    AT_FLOOR: "is at the floor, making no errors, in",
    _MISSED: "is not equivalent, as parts of its curve miss people's, though no contrast is shown to differ, in",
    INCONCLUSIVE: "is neither shown to be equivalent nor shown to differ in",
    NOT_SIMULATED: "gets no verdict, because the conditions are not simulated, in",
    NO_VERDICT: "gets no verdict in",
    SKIPPED: "did not sit",
}
_MOST_SENTENCES = 12


def joined(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def findings(result: Result) -> list[tuple[str, list[str]]]:
    """Headed groups of sentences, for the top of the report."""
    groups = [("Ranking", list(_ranking(result)))]
    groups += [
        (name, [*_verdicts(result, name), *_misses(result, name), *_battery(result, name), *_headlines(result, name)])
        for name in result.model_names
    ]
    people_only = [sentence for each in result.experiments for sentence in contrast_sentences(result, each, "")]
    groups += [("People", _shortened(people_only)), ("Your data", list(_reading(result)))]
    return [(title, sentences) for title, sentences in groups if sentences]


def _shortened(sentences: list[str], most: int = _MOST_SENTENCES) -> list[str]:
    return sentences if len(sentences) <= most else [*sentences[:most], "The other contrasts are in the tables below."]


def _verdicts(result: Result, model: str) -> Iterator[str]:
    scores = rows(result.scorecard, model=model)
    missed = (scores["verdict"] == INCONCLUSIVE) & (scores["misses"] != "")
    scores = scores.assign(verdict=scores["verdict"].mask(missed, _MISSED))
    for verdict, phrase in _VERDICT_PHRASES.items():
        if len(chosen := rows(scores, verdict=verdict)):
            names = [f"{row.experiment}{' (fitted)' * row.fitted}" for row in chosen.itertuples()]
            reason = " (the scorecard says why)" if verdict == NO_VERDICT else ""
            yield f"{model} {phrase} {joined(names)}{reason}."
    tested = rows(result.contrasts, model=model)
    if len(tested) and tested["experiment"].nunique() > 1 and (p := over_battery(tested).dropna()).size:
        held = tested.loc[p.index[p < ALPHA], "experiment"].unique().tolist()
        yield (
            f"With Holm's correction over all {tested[['p_unadjusted', 'atypical_p']].notna().any(axis=1).sum()} "
            "tested contrasts together, it "
            + (
                f"is still shown to be unlike people in {joined(held)}."
                if held
                else "is not shown to be unlike people."
            )
        )


def _misses(result: Result, model: str) -> Iterator[str]:
    conditions = rows(result.conditions, model=model)
    for experiment, tests in conditions.groupby("experiment", sort=False) if len(conditions) else ():
        shown, possible = (
            tests[tests[name]].sort_values("miss_p", kind="stable") for name in ("miss", "possible_miss")
        )
        if len(shown):
            also = f" Only before correction, it also misses {_values_at(possible)}." if len(possible) else ""
            yield f"In {experiment} it misses people's {_values_at(shown)}.{also}"


def _values_at(tests: pd.DataFrame, most: int = 3) -> str:
    named = [
        f"{condition_name(row).replace('_', ' ')} ({number(row.model_mean)} against {number(row.people)})"
        for row in tests.head(most).itertuples()
    ]
    return joined(named + [f"{len(tests) - most} more"] * (len(tests) > most))


def _battery(result: Result, model: str) -> Iterator[str]:
    scorecard = result.scorecard
    ours, peer = (rows(scorecard[scorecard["experiment"].isin(CLASSICS)], model=name) for name in (model, PEER))
    if ours["nrmse"].notna().sum() == len(CLASSICS):
        ours, peer = ours.set_index("experiment"), peer.set_index("experiment")
        groups = {"the six classic experiments": ours.index}
        if ours["fitted"].nunique() > 1:
            groups |= {f"the {'un' * (not fitted)}fitted ones": g.index for fitted, g in ours.groupby("fitted")}
        parts = [
            f"{number(ours.loc[names, 'r'].mean(skipna=False))} and {number(ours.loc[names, 'nrmse'].mean())} "
            f"over {what} ({number(peer.loc[names, 'r'].mean())} and {number(peer.loc[names, 'nrmse'].mean())})"
            for what, names in groups.items()
        ]
        yield (
            f"Its mean r and nrmse with people are {joined(parts)}. In brackets is one published network, {BEST_PEER}, "
            "whose thresholds are at another criterion; one point of one curve can move such a mean."
        )
    curves = rows(result.curves, experiment="categories", measure="balanced_agreement")
    if len(own := rows(curves, observer=model)):
        yield (
            f"It puts {own['mean'].iloc[0]:.0%} of everyday sounds in the human majority's category, balanced over "
            f"categories; a person does so for {rows(curves, observer=HUMAN)['mean'].iloc[0]:.0%}."
        )


def _headlines(result: Result, model: str) -> list[str]:
    """In full for the mission's two experiments and for users' own; the others' stand in their sections."""
    chosen = [each for each in result.experiments if each.name not in CLASSICS]
    sentences = [
        f"In {each.name}, {text[0].lower()}{text[1:]}" if len(chosen) > 1 else text
        for each in chosen
        for text in contrast_sentences(result, each, model)
    ]
    return _shortened(sentences, _MOST_SENTENCES if len(result.models) == 1 else 4) + list(_lesion(result, model))


def contrast_sentences(result: Result, experiment: Experiment, model: str) -> Iterator[str]:
    contrasts = {contrast.name: contrast for contrast in experiment.contrasts}
    tested = rows(result.contrasts, experiment=experiment.name, model=model)
    if unsimulated := int((tested["verdict"] == NOT_SIMULATED).sum()):
        yield (
            f"{unsimulated} of {len(tested)} contrasts are not simulated and get no verdict: the model would hear the "
            f"same audio in {joined(sorted(experiment.not_simulated))} as in other conditions."
        )
    for row in tested[tested["verdict"] != NOT_SIMULATED].itertuples():
        contrast = contrasts[row.contrast]
        people = f"{_capital(contrast.description)} is {_amount(row.human_effect, contrast)} in people"
        yield f"{people}{_people_alone(row, contrast) if not model else _against_model(row, contrast)}"


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _amount(value: float, contrast: Contrast) -> str:
    return number(value) + {"degrees": "°", "": ""}.get(contrast.unit, f" {contrast.unit}") * bool(pd.notna(value))


def _people_alone(row: Any, contrast: Contrast) -> str:
    spread = f" (95% CI {interval(row.human_ci_low, row.human_ci_high)})" if pd.notna(row.human_ci_low) else ""
    if row.verdict == NO_VERDICT:
        return f"{spread}{f'; {row.note}' if row.note else ''}."
    outcome = "differs" if row.verdict == DIFFERENT else "is not shown to differ"
    return f"{spread}, which {outcome} from zero (Holm p {p_value(row.p)}){f'; {row.note}' if row.note else ''}."


def _against_model(row: Any, contrast: Contrast) -> str:
    text = f" and {_amount(row.model_effect, contrast)} in {row.model}"
    if row.verdict in (NO_VERDICT, AT_FLOOR):
        return f"{text}: {row.verdict} ({row.note})."
    if not contrast.is_level and pd.notna(row.model_ci_low):
        shown = row.model_ci_low > 1e-9 or row.model_ci_high < -1e-9
        effect = "is not shown to have the effect"
        if shown and not row.human_ci_low * row.human_ci_high > 0:
            effect = "shows an effect that people are not shown to have"
        elif shown:
            effect = (
                "shows it with the opposite sign" if row.model_effect * row.human_effect < 0 else "shows the effect"
            )
        text += f", which {effect} (95% CI {interval(row.model_ci_low, row.model_ci_high)})"
    difference = f"The difference, {number(row.difference)} (95% CI {interval(row.ci_low, row.ci_high)}),"
    margin, holm = f"the margin of ±{number(row.margin)}", f"the range of people (Holm p {p_value(row.p)})"
    outcome = {
        EQUIVALENT: f"lies inside {margin}",
        DIFFERENT: f"is outside {holm}",
        ATYPICAL: f"is shown to exceed {margin}{f', though not to be outside {holm}' * bool(pd.notna(row.p))}",
        INCONCLUSIVE: f"is not shown to be inside or beyond {margin}{f', or outside {holm}' * bool(pd.notna(row.p))}",
    }[row.verdict]
    if row.verdict == INCONCLUSIVE and max(row.ci_low, -row.ci_high) > row.margin:
        outcome = (
            f"lies beyond {margin}, but that is people's SD, which is itself too uncertain to show the model atypical"
            f"{f' or outside {holm}' * bool(pd.notna(row.p))}"
        )
    return f"{text}. {difference} {outcome}: {row.verdict}{f'; {row.note}' if row.note else ''}."


def _lesion(result: Result, model: str) -> Iterator[str]:
    effects = rows(result.lesion_effects, model=model)
    if len(effects):
        clear = effects[effects["p"] < ALPHA].sort_values("p", kind="stable")
        changes = [
            f"{row.measure} in {row.experiment} ({number(row.intact_mean)} to {number(row.lesioned_mean)})"
            for row in clear.head(4).itertuples()
        ]
        yield (
            f"Paired with {effects['intact'].iloc[0]}, the lesion changes {len(clear)} of {effects['p'].notna().sum()} "
            f"measures{', among them ' + joined(changes) if changes else ''}."
        )


def _ranking(result: Result) -> Iterator[str]:
    ranking, pairs = result.ranking, result.model_differences
    if len(ranking):
        order = ", ".join(f"{row.model} ({number(row.mean_nrmse)})" for row in ranking.itertuples())
        yield (
            f"By mean nrmse over the {_counted(int(ranking['experiments'].iloc[0]), 'experiment')} that all sat, from "
            f"most to least like people: {order}."
        )
    for (model, other), tests in pairs.groupby(["model", "other"], sort=False) if len(pairs) else ():
        clear = tests[tests["p"] < ALPHA]["nrmse_difference"]
        yield (
            f"Of {_counted(len(tests), 'experiment')}, {model} is closer to people than {other} in "
            f"{(clear < 0).sum()} and "
            f"farther in {(clear > 0).sum()}; no difference is shown in the other {len(tests) - len(clear)}."
        )


def _reading(result: Result) -> Iterator[str]:
    """The page gets sent around, so these name no file, no listener and no level of a pooled column."""
    if reading := result.reading:
        left_out = [f"{count:,} {reason}" for reason, count in reading.left_out.items()]
        yield f"Read {_counted(reading.rows, 'row')} from {_counted(len(reading.checksums), 'table')}" + (
            f"; left out were {joined(left_out)}." if left_out else "."
        )
        if result.pooled:
            yield f"Trials are pooled over {listed(result.pooled, 12)}; --by separates them."
        yield from [*reading.notes, *result.notes]
