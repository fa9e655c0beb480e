"""The results in plain sentences. Every word that states a result is chosen by the numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from earwitness._io.errors import listed
from earwitness.analysis.comparison import SKIPPED
from earwitness.analysis.inference import (
    ALPHA,
    AT_FLOOR,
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
from earwitness.tasks.measures import Contrast
from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import PEER

_VERDICT_PHRASES = {
    EQUIVALENT: "is equivalent to people in",
    DIFFERENT: "is outside the range of people in",
    AT_FLOOR: "is at the floor, making no errors, in",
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
        (name, [*_verdicts(result, name), *_battery(result, name), *_headlines(result, name)])
        for name in result.model_names
    ]
    people_only = [sentence for each in result.experiments for sentence in contrast_sentences(result, each, "")]
    groups += [("People", _shortened(people_only)), ("Your data", list(_reading(result)))]
    return [(title, sentences) for title, sentences in groups if sentences]


def _shortened(sentences: list[str], most: int = _MOST_SENTENCES) -> list[str]:
    return sentences if len(sentences) <= most else [*sentences[:most], "The other contrasts are in the tables below."]


def _verdicts(result: Result, model: str) -> Iterator[str]:
    scores = rows(result.scorecard, model=model)
    for verdict, phrase in _VERDICT_PHRASES.items():
        if len(chosen := rows(scores, verdict=verdict)):
            names = [f"{row.experiment}{' (fitted)' * row.fitted}" for row in chosen.itertuples()]
            reason = " (the human data support no test)" if verdict == NO_VERDICT else ""
            yield f"{model} {phrase} {joined(names)}{reason}."


def _battery(result: Result, model: str) -> Iterator[str]:
    scorecard = result.scorecard
    ours, peer = (rows(scorecard[scorecard["experiment"].isin(CLASSICS)], model=name) for name in (model, PEER))
    if ours["nrmse"].notna().sum() == len(CLASSICS):
        r, nrmse = (ours[name].mean(skipna=False) for name in ("r", "nrmse"))
        yield (
            f"Over the six classic experiments its mean r with people is {number(r, 4)} and its mean "
            f"nrmse {number(nrmse, 4)}; "
            f"the best published network has {number(peer['r'].mean(), 4)} and {number(peer['nrmse'].mean(), 4)}."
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
    sentences = [sentence for each in chosen for sentence in contrast_sentences(result, each, model)]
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
    spread = f" (95% CI {interval(row.human_ci_low, row.human_ci_high)})" if row.listeners > 1 else ""
    if row.verdict == NO_VERDICT:
        return f"{spread}{f'; {row.note}' if row.note else ''}."
    outcome = "differs" if row.verdict == DIFFERENT else "is not shown to differ"
    return f"{spread}, which {outcome} from zero (Holm p {p_value(row.p)})."


def _against_model(row: Any, contrast: Contrast) -> str:
    text = f" and {_amount(row.model_effect, contrast)} in {row.model}"
    if row.verdict in (NO_VERDICT, AT_FLOOR):
        return f"{text}: {row.verdict}, as {row.note}."
    if not contrast.is_level and pd.notna(row.model_ci_low):
        shown = row.model_ci_low > 1e-9 or row.model_ci_high < -1e-9
        opposite = shown and row.model_effect * row.human_effect < 0
        effect = (
            "shows it with the opposite sign"
            if opposite
            else "shows the effect"
            if shown
            else "is not shown to have the effect"
        )
        text += f", which {effect} (95% CI {interval(row.model_ci_low, row.model_ci_high)})"
    difference = f"The difference, {number(row.difference)} (95% CI {interval(row.ci_low, row.ci_high)}),"
    if row.verdict == EQUIVALENT:
        return f"{text}. {difference} lies inside the margin of ±{number(row.margin)}: equivalent."
    if row.verdict == DIFFERENT:
        return f"{text}. {difference} is outside the range of people (Holm p {p_value(row.p)}): different."
    reach = f"; {row.note}" if row.note else ""
    return (
        f"{text}. {difference} is not shown to be outside the range of people (Holm p {p_value(row.p)}) or inside "
        f"the margin of ±{number(row.margin)}: inconclusive{reach}."
    )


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
        yield from reading.notes
