"""A user's trials as experiments: scored for the people who made them, and open for a model to sit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, UnavailableError, listed, unknown_name
from earwitness._io.files import PathLike
from earwitness._io.tables import to_numbers
from earwitness.acoustics.pairs import draw_clips
from earwitness.acoustics.scene import Scene
from earwitness.experiments.confusions import confusions
from earwitness.experiments.experiment import Context, Contrast, Experiment
from earwitness.tasks.answers import LeftOrRight, YesOrNo
from earwitness.tasks.trial_table import MISSED, cell_labels, cell_numbers, source_counts
from earwitness.trials import named_contrasts
from earwitness.trials.category_task import category_task
from earwitness.trials.choice_task import choice_task
from earwitness.trials.columns import roles_of
from earwitness.trials.design import Design, Divided, divide
from earwitness.trials.direction_tasks import direction_task
from earwitness.trials.named_contrasts import Request, in_cell
from earwitness.trials.people import People
from earwitness.trials.stimuli import Stimulus, StudyFile, build_scene, load_study, stimuli_of
from earwitness.trials.task import Task

# The model repeats each condition's trials until its own sampling error is small beside people's spread.
_TRIALS_A_CELL = (1200, 3000)
_FEWEST_A_CELL = 200
_TRIALS_IN_ALL = 20_000
_STIMULUS_COLUMNS = (
    "target_azimuth",
    "played_azimuth",
    "played_elevation",
    "target_elevation",
    "target_category",
    "target_choice",
    "level",
    "item",
)


@dataclass(frozen=True)
class OwnStudy:
    divided: Divided
    tasks: list[Task]
    experiments: list[Experiment]
    people: dict[str, People]


def build_study(
    trials: pd.DataFrame, design: Design, study: PathLike | Mapping | None = None, given: Sequence[Experiment] = ()
) -> OwnStudy:
    """One experiment for each kind of answer in trials that `read_trials` gave, or else the one `given`."""
    if given:
        return _for_experiment(trials, given)
    plan, others = load_study(study), trials.columns.difference(roles_of(trials))
    requests = [Request.parse(text, others) for text in design.contrasts]
    divided = divide(trials, design, [request.factor for request in requests if not request.axis])
    numbers, stimuli, explicit = stimuli_of(trials, plan)
    table = divided.trials.assign(stimulus_number=numbers, _explicit=explicit)
    table.attrs = {}  # pandas would copy them at every step
    tasks = list(_tasks(divided.trials, design, plan))
    for request in requests:
        if not any(_applies(request, task) for task in tasks):
            if request.axis:
                raise InputError(f"The contrast '{request.text}' needs a study that varies {request.axis}.")
            raise unknown_name("measure", request.measure, [name for task in tasks for name in task.summaries])
    experiments, people = [], {}
    for task in tasks:
        rows = task.trials_of(table)
        experiment = _experiment(task, rows, divided, stimuli, plan)
        measures = experiment.measure(rows)
        if measures.empty:
            raise InputError(f"Every response_{task.attribute} is empty.")
        contrasts = _contrasts(task, measures, divided.cells, [each for each in requests if _applies(each, task)])
        experiments.append(replace(experiment, contrasts=contrasts))
        answered = rows[rows["response_status"] != MISSED]
        items = answered if "item" in rows and task.attribute == "category" else None
        people[task.name] = People(measures, {}, confusions(experiment, rows), items, True, answered)
    return OwnStudy(divided, tasks, experiments, people)


def _tasks(trials: pd.DataFrame, design: Design, study: StudyFile) -> Iterator[Task]:
    if "response_azimuth" in trials:
        yield direction_task(trials, design, study)
    if "response_category" in trials:
        yield category_task(trials)
    if "response_choice" in trials:
        yield choice_task(trials, study)


def _for_experiment(trials: pd.DataFrame, given: Sequence[Experiment]) -> OwnStudy:
    """The user's people as the listeners of an experiment that brings its own design and measures."""
    if len(given) > 1:
        raise InputError("Human trials can be scored by one experiment at a time.")
    (experiment,), table = given, trials.copy()
    table.attrs = {}
    for name in table.select_dtypes("str").columns.difference(["listener", *roles_of(trials)]):
        numbers = to_numbers(table[name])
        table[name] = numbers if numbers.notna().all() else table[name]
    try:
        measures = experiment.measure(table)
    except KeyError as error:
        raise InputError(f"The experiment '{experiment.name}' needs the column {error} in the human trials.") from None
    people = People(measures, {}, confusions(experiment, table), trials=table[table["response_status"] != MISSED])
    return OwnStudy(Divided(table, pd.DataFrame(index=[""]), []), [], [experiment], {experiment.name: people})


def _applies(request: Request, task: Task) -> bool:
    return request.axis == task.axis if request.axis else request.measure in (None, *task.summaries)


def _contrasts(
    task: Task, measures: pd.DataFrame, cells: pd.DataFrame, requests: Sequence[Request]
) -> tuple[Contrast, ...]:
    """The task's planned contrasts in each cell, after those that the user named."""
    present, contrasts = set(zip(measures["measure"], measures["cell"], strict=True)), []
    for cell in cells.index:
        planned = [each for each in task.contrasts if all((term.measure, cell) in present for term in each.terms)]
        if len(planned) < len(task.contrasts) and task.axis == "eccentricity":  # no front, or no sides
            planned.append(Contrast("mean_error", "the mean error", task.summaries["mean_error"], "degrees", 0.5, True))
        for contrast in planned:
            terms = tuple(term._replace(cell=cell) for term in contrast.terms)
            contrasts.append(
                replace(
                    contrast,
                    name=in_cell(contrast.name, cell),
                    description=in_cell(contrast.description, cell),
                    terms=terms,
                )
            )
    if not requests and cells.shape == (2, 1):  # two conditions invite their one difference
        factor, difference = cells.columns[0], f"{cells.iloc[1, 0]} - {cells.iloc[0, 0]}"
        requests = [Request(difference, f"{factor}: {difference}", None, factor, difference, None)]
    named = []
    for request in requests:
        if request.axis:
            measure = request.measure or task.panels[0].measure
            if measure not in (curves := [panel.measure for panel in task.panels]):
                raise unknown_name("measure", measure, curves)
            named += named_contrasts.build_axis_contrasts(request, measures[measures["measure"] == measure])
        else:
            named += named_contrasts.build_contrasts(request, cells, dict(task.summaries))
    contrasts = named + contrasts
    names = pd.Index([contrast.name for contrast in contrasts])
    if names.has_duplicates:
        raise InputError(f"Two contrasts are called '{names[names.duplicated()][0]}'; give each its own name.")
    return tuple(contrasts)


def _not_simulated(rows: pd.DataFrame) -> frozenset[str]:
    """Cells that a model could not tell from another: the same stimuli, and targets that overlap.

    Of such twins, one that the study file names is simulated, if it is the only one named.
    """
    traits = {}
    for cell, part in rows.groupby("cell"):
        targets = cell_numbers(part["target_azimuth"]) if "target_azimuth" in part else np.zeros((1, 1))
        counts = set(source_counts(part["target_azimuth"]).tolist()) if "target_azimuth" in part else {1}
        labels = set(part["target_category"].unique()) if "response_category" in part else {""}
        places = np.unique(targets[np.isfinite(targets)].round(-1))
        traits[cell] = (
            set(part["stimulus_number"].unique()),
            counts,
            labels,
            set(places) or {0},
            part["_explicit"].all(),
        )
    twins = set()
    for first, second in combinations(traits, 2):
        if all(a & b for a, b in zip(traits[first][:4], traits[second][:4], strict=True)):
            twins |= {
                cell for cell, other in [(first, second), (second, first)] if traits[other][4] or not traits[cell][4]
            }
    return frozenset(twins)


def _sheet(rows: pd.DataFrame, context: Context) -> pd.DataFrame:
    """People's trials in each cell, repeated or evenly thinned, which keeps the proportions of the targets."""
    columns = ["cell", "stimulus_number", *(name for name in _STIMULUS_COLUMNS if name in rows)]
    distinct = rows.groupby(columns, dropna=False).size().rename("_count").reset_index()
    share = _TRIALS_IN_ALL // distinct["cell"].nunique()
    fewest, most = (context.repeats(max(_FEWEST_A_CELL, min(limit, share))) for limit in _TRIALS_A_CELL)
    sheets = []
    for _, part in distinct.groupby("cell"):
        counts = part["_count"].to_numpy() // np.gcd.reduce(part["_count"].to_numpy())
        order = np.repeat(np.arange(len(part)), counts * -(-fewest // counts.sum()))
        kept = order[((np.arange(most) + 0.5) * len(order) / most).astype(int)] if len(order) > most else order
        sheets.append(part.iloc[kept][columns])
    return pd.concat(sheets, ignore_index=True)


def _experiment(
    task: Task, rows: pd.DataFrame, divided: Divided, stimuli: list[Stimulus], plan: StudyFile
) -> Experiment:
    from_corpus = "response_category" in rows and not plan.sets("sound")

    def design(context: Context, rng: np.random.Generator) -> pd.DataFrame:
        if task.obstacle:
            raise UnavailableError(task.obstacle)
        sheet = _sheet(rows, context)
        if from_corpus:
            sheet["sounds"] = _corpus_sounds(sheet["target_category"], context, rng)
        if isinstance(task.answer, YesOrNo):
            fallback = [stimuli[number].azimuth_deg or 0.0 for number in sheet["stimulus_number"]]
            sheet["attended_azimuth"] = sheet.get("target_azimuth", pd.Series(fallback)).fillna(0.0)
        return sheet

    def stimulus(trial: Any, context: Context) -> list[Scene]:
        settings = stimuli[trial.stimulus_number]
        azimuths = _numbers(getattr(trial, "played_azimuth", getattr(trial, "target_azimuth", ""))) or [
            settings.azimuth_deg
        ]
        recordings = [context.corpus.root / path for path in trial.sounds.split("|")] if from_corpus else None
        count = max(len(azimuths), len(recordings or []))
        heights = _numbers(getattr(trial, "played_elevation", getattr(trial, "target_elevation", ""))) or [0.0]
        places = [(azimuths[index % len(azimuths)], heights[index % len(heights)] or 0.0) for index in range(count)]
        recordings = recordings and (recordings * count)[:count]
        if isinstance(task.answer, LeftOrRight):
            signs = [0, 1 if trial.target_choice == "right" else -1][-plan.answers.intervals :]
            return [build_scene(settings, places, recordings, sign) for sign in signs]
        present = not isinstance(task.answer, YesOrNo) or trial.target_choice == "yes"
        return [build_scene(settings, places, recordings, target_present=present)]

    assumptions = list(task.assumptions)
    if from_corpus:
        assumptions.append("No study file names the sounds, so a model hears unseen recordings of the same categories.")
    elif not plan.sets("sound"):
        assumptions.append(
            "No study file names the sound, so a model hears noise: by default pink, 250 ms and 65 dB SPL."
        )
    if not plan.sets("room"):
        assumptions.append("A model hears no room.")
    if divided.pooled:
        assumptions.append(f"Trials are pooled over {listed(divided.pooled, 12)}; --by separates them.")
    return Experiment(
        name=task.name,
        title=task.title,
        protocol=f"{rows['listener'].nunique()} listeners gave {len(rows):,} trials, of which "
        f"{(rows['response_status'] == MISSED).sum():,} were missed and are not scored. A model sits the same targets "
        "in the same proportions, with the same response options, and more repeats.",
        assumptions=tuple(assumptions),
        design=design,
        stimulus=stimulus,
        answers={f"response_{task.attribute}": task.answer},
        measures=task.measures,
        panels=task.panels,
        scored=tuple(panel.measure for panel in task.panels[: 2 if task.panels[0].measure == "hit_share" else 1]),
        confusions=(task.attribute,) if task.attribute != "choice" else (),
        error_measures=(task.error_measure,),
        uses_corpus=from_corpus,
        not_simulated=_not_simulated(rows),
    )


def _numbers(cell: float | str) -> list[float | None]:
    return [float(part) for part in str(cell).split() if part != "nan"]


def _corpus_sounds(categories: pd.Series, context: Context, rng: np.random.Generator) -> list[str]:
    clips, wanted = context.corpus.split("eval"), cell_labels(categories)
    if unknown := sorted({name for names in wanted for name in names} - set(clips["category"])):
        raise UnavailableError(f"there are no sounds of the categories {listed(unknown)}; name them in a study file")
    paths = clips["path"].to_numpy()[draw_clips(clips, np.concatenate(wanted), rng)]
    return ["|".join(each) for each in np.split(paths, np.cumsum([len(names) for names in wanted])[:-1])]
