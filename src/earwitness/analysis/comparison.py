"""All the tables of a comparison between models and people."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from earwitness.analysis import contrasts, identification, ranking, similarity, trial_level
from earwitness.analysis.effects import lesion_effects, statistics
from earwitness.analysis.inference import AT_FLOOR, NO_VERDICT, Sample, adjusted
from earwitness.analysis.observers import Observer
from earwitness.experiments.experiment import Experiment
from earwitness.probing.outcome import ModelFacts, Outcome
from earwitness.studies.published import PEER, peer_measures
from earwitness.tasks.answers import NULL_LISTENERS, Evidence, Mark
from earwitness.tasks.measures import lateral_error, mark_scores
from earwitness.tasks.trial_table import HUMAN, MISSED, source_counts
from earwitness.trials.people import People

SKIPPED = "skipped"
_SCORECARD = [
    "experiment",
    "model",
    "r",
    "nrmse",
    "ceiling",
    "verdict",
    "fitted",
    "r_with_listeners",
    "nrmse_between_listeners",
    "note",
]
_COLUMNS = {
    "curves": ["experiment", "measure", "cell", "condition", "observer", "mean", "ci_low", "ci_high", "n"],
    "measures": ["experiment", "observer", "listener", "measure", "cell", "condition", "value"],
    "confusions": ["experiment", "observer", "matrix", "cell", "target", "response", "count"],
}


@dataclass(frozen=True)
class Tables:
    scorecard: pd.DataFrame
    contrasts: pd.DataFrame
    curves: pd.DataFrame
    measures: pd.DataFrame
    conditions: pd.DataFrame
    confusions: pd.DataFrame
    identification: pd.DataFrame
    items: pd.DataFrame
    criterion_curves: pd.DataFrame
    trial_models: pd.DataFrame
    likeness: pd.DataFrame
    ranking: pd.DataFrame
    model_differences: pd.DataFrame
    lesion_effects: pd.DataFrame


class _Collector:
    """Gathers each experiment's rows for each table."""

    def __init__(self, models: Sequence[ModelFacts], margins: Mapping[str, float], seed: int) -> None:
        self.models, self.margins, self.seed = {model.name: model for model in models}, margins, seed
        self.parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.scores: list[dict] = []
        self.contrasts: list[dict] = []
        self.distances: dict[str, dict[str, Sample]] = defaultdict(dict)

    def add(self, table: str, rows: pd.DataFrame | Mapping, experiment: Experiment, **labels: str) -> None:
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([rows])
        if len(frame):
            first = {"experiment": experiment.name, **labels}
            self.parts[table].append(frame.assign(**first)[[*first, *frame.columns]])

    def collect(self, outcome: Outcome, people: People | None) -> None:
        experiment = outcome.experiment
        observers = [Observer(n, experiment, outcome.measures[n], trials) for n, trials in outcome.by_observer.items()]
        observers = [each for each in observers if len(each.measures)]
        if people and (peer := peer_measures(experiment.name)) is not None:
            observers.append(Observer(PEER, experiment, peer))
        humans = Observer(HUMAN, experiment, people.measures) if people else None
        for observer in ([humans] if humans else []) + observers:
            self.add("curves", observer.curves(), experiment)
            self.add("measures", observer.measures, experiment, observer=observer.name)
        if people and people.confusions is not None:
            self.add("confusions", people.confusions, experiment, observer=HUMAN)
        for name, reason in outcome.skipped.items():
            self.scores.append({"experiment": experiment.name, "model": name, "verdict": SKIPPED, "note": reason})
        for observer in observers:
            self._score(observer, humans, people)
            if observer.name in self.models:
                self._describe(observer, outcome, people)
        by_name = {observer.name: observer for observer in observers}
        for facts in self.models.values():
            if facts.name in by_name and facts.intact in by_name:
                effects = lesion_effects(by_name[facts.name], by_name[facts.intact], humans)
                self.add("lesion_effects", effects, experiment, model=facts.name, intact=facts.intact)
        if humans and people and not people.source and self.models.keys().isdisjoint(by_name):
            self.contrasts += [contrasts.people_row(contrast, humans) for contrast in experiment.contrasts]

    def _score(self, observer: Observer, humans: Observer | None, people: People | None) -> None:
        experiment, facts = observer.experiment, self.models.get(observer.name)
        row: dict = {"experiment": experiment.name, "model": observer.name, "verdict": NO_VERDICT}
        row["fitted"] = bool(facts and experiment.name in facts.fitted)
        self.scores.append(row)
        if not humans or not people:
            row["note"] = "there are no matching human trials"
            return
        theirs, ours = humans.scored, observer.scored
        if len(theirs) and len(ours):
            row |= similarity.profile_similarity(theirs, ours)
            if people.are_individuals and theirs["listener"].nunique() > 1:
                row["ceiling"], row["nrmse_between_listeners"] = similarity.noise_ceiling(theirs).mean()
                if facts:
                    self.add("conditions", contrasts.condition_tests(theirs, ours), experiment, model=observer.name)
            if facts:
                self._score_networks(observer, humans, ranked=not facts.intact and len(self.models) > 1)
        if observer.name == PEER:
            row["note"] = "published figures, with no single networks to test"
        elif people.are_individuals:
            self.contrasts += [contrasts.model_row(c, humans, observer, self.margins) for c in experiment.contrasts]
        elif observer.makes_no_errors([""]):
            row["verdict"] = AT_FLOOR
        else:
            row["note"] = "; ".join(filter(None, [row.get("note"), "only the group's human figures are known"]))

    def _score_networks(self, observer: Observer, humans: Observer, ranked: bool) -> None:
        scores, experiment = statistics(observer, humans), observer.experiment
        each = {"listener": observer.wide.index} | {name: scores[name](observer.wide) for name in ("r", "nrmse")}
        self.add("likeness", pd.DataFrame(each), experiment, model=observer.name)
        if ranked:
            self.distances[experiment.name][observer.name] = observer.sample(scores["nrmse"])

    def _describe(self, observer: Observer, outcome: Outcome, people: People | None) -> None:
        experiment, name = outcome.experiment, observer.name
        trials = outcome.by_observer[name]
        trials, matrices = trials[trials["response_status"] != MISSED], outcome.confusions[name]
        self.add("confusions", matrices, experiment, observer=name)
        evidence = experiment.answers.get("direction_scores")
        if isinstance(evidence, Evidence) and evidence.mirrored and "direction_scores" in trials:
            self.add(
                "criterion_curves", trial_level.criterion_curve(trials, evidence.options_deg), experiment, model=name
            )
        if not people or people.confusions is None or experiment.not_simulated:
            return
        for attribute in sorted({"category", "kind"} & set(matrices["matrix"]) & set(people.confusions["matrix"])):
            theirs, ours = (each[each["matrix"] == attribute] for each in (people.confusions, matrices))
            items = None
            if people.items is not None and "item" in trials:
                answers = people.items
                if attribute == "kind":
                    answers = answers[answers["set"] == answers["set"].min()]
                items = identification.item_difficulty(answers, trials, attribute)
                self.add("items", items, experiment, model=name, attribute=attribute)
            scores = identification.identification_scores(theirs, ours, items, people.counted, self.seed)
            self.add("identification", scores, experiment, model=name, attribute=attribute)
        if "azimuth" in experiment.confusions and (people.trials is not None or people.fetch):
            self.add("trial_models", _trial_model(experiment, trials, people), experiment, model=name)


def _trial_model(experiment: Experiment, trials: pd.DataFrame, people: People) -> dict:
    marks = isinstance(experiment.answers["response_azimuth"], Mark) or trials["target_azimuth"].dtype.kind != "f"
    labels = {"regression": "log odds of a hit on number of sources" if marks else "absolute error on eccentricity"}
    if people.trials is None:
        return labels | {"status": f"not fitted: it needs human trials; run `earwitness data fetch {people.fetch}`"}
    if people.measures["cell"].nunique() > 1:
        return labels | {"status": "not fitted: it would pool the conditions; choose one with --where"}
    columns = ["observer", "listener", "target_azimuth", "response_azimuth"]
    both = pd.concat([people.trials.assign(observer=HUMAN)[columns], trials[columns]], ignore_index=True)
    target, response = both["target_azimuth"], both["response_azimuth"]
    if marks:
        both = both.assign(y=mark_scores(target, response)[0], x=source_counts(target))
    else:
        both = both.assign(y=np.abs(lateral_error(target, response)), x=target.abs().where(target.abs() <= 90))
    return labels | trial_level.trial_model(both, "y", "x", binomial=marks)


def compare_outcomes(
    outcomes: Sequence[Outcome],
    people: Mapping[str, People | None],
    models: Sequence[ModelFacts],
    planned: Sequence[str] = (),
    margins: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Tables:
    """Compare each outcome with its people. `planned` is the family of contrasts for Holm's correction."""
    collector = _Collector(models, margins or {}, seed)
    for outcome in outcomes:
        collector.collect(outcome, people[outcome.experiment.name])
    tested = contrasts.with_holm(collector.contrasts, planned)
    verdicts = tested.groupby(["experiment", "model"])["verdict"].agg(lambda v: contrasts.overall_verdict(list(v)))
    for row in collector.scores:
        row["verdict"] = verdicts.get((row["experiment"], row["model"]), row["verdict"])
    scorecard = pd.DataFrame(collector.scores).reindex(columns=_SCORECARD)
    scorecard = scorecard.assign(fitted=scorecard["fitted"].eq(True), note=scorecard["note"].astype("str").fillna(""))
    scorecard = scorecard[~scorecard["model"].isin(NULL_LISTENERS) | scorecard["nrmse"].notna()].reset_index(drop=True)
    tables = {
        each.name: pd.concat(parts, ignore_index=True) if (parts := collector.parts[each.name]) else pd.DataFrame()
        for each in fields(Tables)
    }
    tables |= {name: tables[name].reindex(columns=columns) for name, columns in _COLUMNS.items()}
    tables |= {"scorecard": scorecard, "contrasts": tested}
    if len(tables["lesion_effects"]):
        changes = tables["lesion_effects"]
        changes["p"] = changes.groupby("model")["p_unadjusted"].transform(adjusted, "fdr_bh")
    if len(models) > 1:
        tables["ranking"] = ranking.rank_models(scorecard, [model.name for model in models])
        tables["model_differences"] = ranking.model_differences(collector.distances)
    return Tables(**tables)
