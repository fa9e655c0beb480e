"""The kinds of answer that a user's table can hold, each with its measures, figure and planned contrasts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from earwitness.core import angles
from earwitness.core.psychometric import fit_psychometric, sensitivity
from earwitness.core.trials import MISSED, NOTHING, cell_labels, cell_numbers, source_counts, to_cell
from earwitness.experiments import azimuth, scoring
from earwitness.experiments.answers import Answer, LeftOrRight, Mark, Name, Point, PointToEach, YesOrNo
from earwitness.experiments.experiment import Contrast, Panel, Term
from earwitness.humans.own.design import Design
from earwitness.humans.own.named_contrasts import unit_and_floor
from earwitness.humans.own.stimuli import CUES, StudyFile

_MOST_OPTIONS = 48


@dataclass(frozen=True)
class Task:
    """`summaries` are the measures with one value a listener and cell; the first is the default for contrasts.

    `obstacle` says why no model can be played this task, if none can.
    """

    name: str
    title: str
    attribute: str
    answer: Answer
    measures: Callable[[pd.DataFrame], pd.DataFrame]
    panels: tuple[Panel, ...]
    axis: str | None
    summaries: Mapping[str, tuple[Term, ...]]
    contrasts: tuple[Contrast, ...]
    error_measure: str
    assumptions: tuple[str, ...] = ()
    obstacle: str | None = None

    def trials_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that ask this task, with the status of this answer alone."""
        target, response = f"target_{self.attribute}", f"response_{self.attribute}"
        rows = table[~_empty(table[target])]
        nothing = (rows["response_status"] == NOTHING) & (self.answer.form == "angles")
        rows = rows.assign(response_status=rows["response_status"].mask(_empty(rows[response]) & ~nothing, MISSED))
        if self.answer.form == "angles":
            rows = rows.assign(**{name: _as_lists(rows[name]) for name in (target, response)})
        return rows

    def like_people(self, rows: pd.DataFrame, people: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Hold another table's answers to people's options, and say where its targets differ from theirs."""
        target, caveats = f"target_{self.attribute}", []
        if isinstance(self.answer, Point) and self.answer.options_deg and "source_azimuth" not in rows:
            codes, given = pd.factorize(rows["response_azimuth"], use_na_sentinel=False)
            chosen = angles.nearest(given, self.answer.options_deg)
            if not np.allclose(chosen, given, equal_nan=True):
                caveats.append("its answers were moved to the closest of people's response options")
            rows = rows.assign(response_azimuth=chosen[codes])
        ours, theirs = set(rows[target].unique()), set(people[target].unique())
        if len(theirs) <= _MOST_OPTIONS and ours != theirs:
            caveats.append("its targets are not the same as people's, so its means are not over the same trials")
        return rows, caveats


def _empty(cells: pd.Series) -> pd.Series:
    return cells.isna() if cells.dtype.kind == "f" else cells.isna() | (cells == "")


def _as_lists(cells: pd.Series) -> pd.Series:
    return (
        cells.map(lambda value: to_cell([value]), na_action="ignore").astype("str").fillna("")
        if cells.dtype.kind == "f"
        else cells
    )


def _summaries(*names: str) -> dict[str, tuple[Term, ...]]:
    return {name: (Term(1, name),) for name in names}


def _levels(*names: str) -> tuple[Contrast, ...]:
    return tuple(
        Contrast(name, f"the {name.replace('_', ' ')}", (Term(1, name),), *unit_and_floor(name), is_level=True)
        for name in names
    )


def find_tasks(trials: pd.DataFrame, design: Design, study: StudyFile) -> Iterator[Task]:
    if "response_azimuth" in trials:
        single = all(trials[f"{side}_azimuth"].dtype.kind == "f" for side in ("target", "response"))
        options, assumption = _response_options(trials, study)
        yield (_one_source(design, options, assumption) if single else _several_sources(trials, options, assumption))
    if "response_category" in trials:
        yield _categories(trials)
    if "response_choice" in trials:
        yield _choices(trials, study)


def _response_options(trials: pd.DataFrame, study: StudyFile) -> tuple[tuple[float, ...] | None, tuple[str, ...]]:
    if study.answers.options_deg is not None:
        return tuple(np.unique(angles.wrap(study.answers.options_deg))) or None, ()
    responses = cell_numbers(trials["response_azimuth"])
    responses, targets = responses[np.isfinite(responses)], cell_numbers(trials["target_azimuth"])
    options = np.union1d(responses, targets[np.isfinite(targets)])
    if len(options) <= min(_MOST_OPTIONS, len(responses) / 2) and np.isin(responses, targets).mean() > 0.3:
        return tuple(options), (
            f"The response options are the directions that occur in the table: {to_cell(options)}.",
        )
    return None, ("Responses are free angles, since people's do not fall on a few directions.",)


def _one_source(design: Design, options: tuple[float, ...] | None, assumption: tuple[str, ...]) -> Task:
    (near, front), (side, far) = design.front_deg, design.side_deg
    return Task(
        "your_azimuth",
        "Your study: localisation",
        "azimuth",
        Point(options),
        partial(scoring.localisation_measures, front_deg=design.front_deg, side_deg=design.side_deg),
        azimuth.PANELS,
        "eccentricity",
        _summaries("mean_error", "front_error", "side_error", "rear_error", "front_back_confusions")
        | {"side_minus_front": azimuth.SIDE_MINUS_FRONT.terms},
        (azimuth.SIDE_MINUS_FRONT, azimuth.FRONT_ERROR),
        "mean_error",
        (
            *assumption,
            f"The front is {near:g}° to {front:g}° from straight ahead, and the sides are {side:g}° to {far:g}°.",
            "Errors are taken after mirroring rear directions to the front. Rear targets and front-back "
            "confusions are reported apart.",
        ),
    )


def _source_measures(trials: pd.DataFrame) -> pd.DataFrame:
    targets, responses = trials["target_azimuth"], trials["response_azimuth"]
    hits, false = scoring.mark_scores(targets, responses)
    error = scoring.row_means(np.abs(scoring.lateral_error(*scoring.matched_responses(targets, responses))))
    values = {"error": error, "hit_share": hits, "false_marks": false}
    overall = {f"mean_{name}": each for name, each in values.items()} | {"mistakes": 1 - hits + false}
    by_count = scoring.means(trials, source_counts(targets), **values, reported_number=source_counts(responses))
    return pd.concat([by_count, scoring.means(trials, "all", **overall)])


def _several_sources(trials: pd.DataFrame, options: tuple[float, ...] | None, assumption: tuple[str, ...]) -> Task:
    answered = trials[trials["response_status"] != MISSED]
    told = np.mean(source_counts(answered["target_azimuth"]) == source_counts(answered["response_azimuth"])) > 0.98
    answer: Answer = PointToEach(options)
    if not told:
        answer = Mark(options) if options else PointToEach(at_most=cell_numbers(answered["response_azimuth"]).shape[1])
    panels = [
        Panel("hit_share", "Share of true directions marked", "Sources"),
        Panel("false_marks", "False marks a trial", "Sources"),
        Panel("error", "Mean absolute error (°)", "Sources"),
        Panel("reported_number", "Directions reported", "Sources"),
    ]
    main = ("mean_hit_share", "mean_false_marks") if isinstance(answer, Mark) else ("mean_error",)
    return Task(
        "your_sources",
        "Your study: several sources",
        "azimuth",
        answer,
        _source_measures,
        tuple(panels if isinstance(answer, Mark) else panels[2 : 3 if told else 4]),
        "sources",
        _summaries(*main, "mean_error", "mean_hit_share", "mean_false_marks"),
        _levels(*main),
        "mistakes",
        (
            *assumption,
            f"Like people, to judge by their answers, the model is {'' if told else 'not '}told the number of sources.",
        ),
    )


def _category_measures(trials: pd.DataFrame) -> pd.DataFrame:
    overlap = scoring.label_overlap(trials["target_category"], trials["response_category"])
    by_class = scoring.means(trials, trials["target_category"], accuracy_by_category=overlap)
    return pd.concat([by_class, scoring.means(trials, "all", accuracy=overlap, mistakes=1 - overlap)])


def _categories(trials: pd.DataFrame) -> Task:
    cells = pd.concat([trials["target_category"], trials["response_category"]]).drop_duplicates()
    options = tuple(sorted({name for names in cell_labels(cells) for name in names}))
    panel = Panel("accuracy_by_category", "Share correct", "Category")
    return Task(
        "your_categories",
        "Your study: identification",
        "category",
        Name(options),
        _category_measures,
        (panel,),
        None,
        _summaries("accuracy"),
        _levels("accuracy"),
        "mistakes",
    )


@dataclass(frozen=True)
class _ChoiceScale:
    """How levels are read, fixed on the people's trials so that every observer is scored alike."""

    signal: str
    signed: bool = False
    falling: bool = False
    logarithmic: bool = False

    def size(self, trials: pd.DataFrame) -> pd.Series:
        return trials["level"].abs() if self.signed else trials["level"]

    def threshold(self, trials: pd.DataFrame) -> float:
        guess, correct = 0.5, trials["response_choice"] == trials["target_choice"]
        usable = trials["level"].notna() & ((self.size(trials) > 0) | (not self.logarithmic))
        if self.signal == "yes":  # the floor of a yes-or-no function is the false-alarm rate
            absent = trials["target_choice"] != "yes"
            guess, usable = min(0.6, 1 - correct[absent].mean()) if absent.any() else 0.0, usable & ~absent
        x = np.log(self.size(trials)[usable]) if self.logarithmic else self.size(trials)[usable]
        sign = -1 if self.falling else 1
        return sign * fit_psychometric(sign * x, correct[usable], guess=guess).threshold

    def measures(self, trials: pd.DataFrame) -> pd.DataFrame:
        correct, keys = trials["response_choice"] == trials["target_choice"], scoring.grouping(trials, "all")
        tables = [scoring.means(trials, "all", share_correct=correct, mistakes=~correct)]
        tables.append(scoring.tidy(sensitivity(trials, self.signal, keys).to_frame("d_prime")))
        if "level" in trials:
            size = self.size(trials)
            shown = size if size.nunique() <= 30 else size.round(1 - int(np.floor(np.log10(np.ptp(size.dropna()) * 3))))
            tables.append(scoring.means(trials, shown, correct_by_level=correct))
            fitted = trials[["level", "target_choice", "response_choice"]].groupby(keys).apply(self.threshold)
            tables.append(scoring.tidy(fitted.to_frame(self.threshold_name)))
        return pd.concat(tables)

    @property
    def threshold_name(self) -> str:
        return "log_threshold" if self.logarithmic else "threshold"


def _choices(trials: pd.DataFrame, study: StudyFile) -> Task:
    rows = trials[(trials["target_choice"] != "") & (trials["response_choice"] != "")]
    options = sorted({*rows["target_choice"].unique(), *rows["response_choice"].unique()})
    scale, names, assumptions = _ChoiceScale(options[-1]), ["share_correct", "d_prime"], []
    panels = [Panel("share_correct", "Share correct", ""), Panel("d_prime", "d′", "")]
    if "level" in rows and rows["level"].nunique() > 1:
        moved = rows[rows["level"].fillna(0) != 0]
        scale = replace(
            scale,
            signed=(moved["level"] > 0).groupby(moved["target_choice"]).mean().diff().abs().max() == 1
            and scale.signal != "yes",
        )
        tested = rows[rows["level"].notna() & ((rows["target_choice"] == "yes") | (scale.signal != "yes"))]
        size, correct = scale.size(tested), tested["target_choice"] == tested["response_choice"]
        positive = size[size > 0]
        wide = bool(size.min() >= 0 and positive.max() >= 10 * positive.min())
        scale = replace(scale, falling=bool(size.rank().cov(correct.astype(float)) < 0), logarithmic=wide)
        names.append(scale.threshold_name)
        panels.insert(0, Panel("correct_by_level", "Share correct", "Level", log_x=wide and size.min() > 0))
        assumptions.append(
            f"A threshold is the level at 70.7% {'hits' if scale.signal == 'yes' else 'correct'}"
            f"{', as its natural logarithm' if wide else ''}, held within an eighth of the range of levels beyond them."
        )
    obstacle = None
    if set(options) <= {"yes", "no"}:
        assumptions.append("A model says yes when its score at the target's direction passes its marking criterion.")
        obstacle = None if study.sets("masker") else "a yes-or-no task needs a masker in the study file"
    elif set(options) != {"left", "right"}:
        obstacle = (
            "a model can only answer left or right, or yes or no; use --responses or --experiment for other choices"
        )
    elif "target_azimuth" not in trials and not any(map(study.sets, CUES)):
        obstacle = "the study file must say what moves the sound, such as itd_us = 'level' under [columns]"
    if (
        "level" in rows
        and "level"
        not in {name.lower() for name in study.columns.values()}
        | {
            role
            for role, name in getattr(trials.attrs.get("reading"), "columns", {}).items()
            if name in study.columns.values()
        }
        and "target_azimuth" not in trials
    ):
        obstacle = obstacle or "the study file must say which setting the level is, under [columns]"
    answer = YesOrNo() if set(options) <= {"yes", "no"} else LeftOrRight()
    return Task(
        "your_choices",
        "Your study: choices",
        "choice",
        answer,
        scale.measures,
        tuple(panels),
        "level",
        _summaries(*names),
        _levels(*names),
        "mistakes",
        tuple(assumptions),
        obstacle,
    )
