"""A user's trials as the responses of people to ordinary experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, refuse_given, unknown_name
from earwitness._io.plugins import where_it_failed
from earwitness._io.tables import as_text, to_numbers
from earwitness.experiments.experiment import Experiment
from earwitness.tasks import choosing, marking
from earwitness.tasks.answer import ScoredAnswer
from earwitness.tasks.choosing import LeftOrRight
from earwitness.tasks.measures import Contrast
from earwitness.tasks.naming import Name
from earwitness.tasks.pointing import Point, options_in
from earwitness.tasks.trial_table import MISSED, NOTHING, as_tuples, is_empty, scored
from earwitness.trials import named_contrasts
from earwitness.trials.design import Divided, divide
from earwitness.trials.named_contrasts import Request, in_cell
from earwitness.trials.own_experiment import experiment_for
from earwitness.trials.responses import PEOPLE, Responses
from earwitness.trials.rows import Reading
from earwitness.trials.stimuli import stimuli_of
from earwitness.trials.study_file import StudyFile, declared


def own_study(trials: pd.DataFrame, study: StudyFile) -> tuple[Divided, list[Responses]]:
    """People's responses for each kind of answer in trials that `read_trials` gave, each with its experiment."""
    reading: Reading = trials.attrs["reading"]
    requests = [
        Request.parse(text, trials.columns.difference(list(reading.columns))) for text in study.design.contrasts
    ]
    requests = [
        r if r.axis else replace(r, factor=reading.column(trials.columns, r.factor, "factor")) for r in requests
    ]
    divided = divide(trials, study, [request.factor for request in requests if not request.axis])
    numbers, stimuli, explicit = stimuli_of(trials, study)
    table = divided.trials.assign(stimulus_number=numbers, _explicit=explicit)
    answers = list(_answers(table, study, reading))
    for request in requests:
        if not any(_applies(request, answer) for answer in answers):
            if request.axis:
                raise InputError(f"The contrast '{request.text}' needs a study that varies {request.axis}.")
            raise unknown_name("measure", request.measure, [s.name for each in answers for s in each.summaries()])
    people = []
    for answer in answers:
        rows = trials_of(table, answer)
        experiment = experiment_for(answer, rows, stimuli, study)
        measures = experiment.measure(rows)
        contrasts = _contrasts(answer, measures, divided.cells, [each for each in requests if _applies(each, answer)])
        experiment = replace(experiment, contrasts=contrasts)
        people.append(Responses(experiment, PEOPLE, rows, {"measures": measures}, reading=reading))
    return divided, people


def people_in(
    experiments: Sequence[Experiment], trials: pd.DataFrame, study: StudyFile
) -> tuple[Divided, list[Responses]]:
    """The user's people as the listeners of an experiment that brings its own design, stimuli and measures."""
    if len(experiments) > 1:
        raise InputError("Human trials can be scored by one experiment at a time.")
    (experiment,), reading = experiments, trials.attrs["reading"]
    unused = declared(study) | declared(study.design)
    kept = ("path", "reading", "design", "within", "format_version")
    refuse_given(
        f"the experiment '{experiment.name}' has its own design", **{k: v for k, v in unused.items() if k not in kept}
    )
    divided = divide(trials, study, split=False)
    table = divided.trials.drop(columns="cell")
    for name in table.select_dtypes("str").columns.difference(["listener", *reading.columns]):
        numbers = to_numbers(table[name])
        table[name] = numbers if numbers[table[name] != ""].notna().all() else table[name]
    for column, answer in experiment.answers.items():
        if column in table and column not in reading.columns:
            table[column] = answer.parse(as_text(trials[[column]])[column].set_axis(table.index), reading.options)
    people = Responses(experiment, PEOPLE, table, reading=reading)
    try:
        people.measures, people.confusions  # noqa: B018
    except KeyError as error:
        raise InputError(f"The experiment '{experiment.name}' needs the column {error} in the human trials.") from None
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The experiment '{experiment.name}' cannot score these trials: {where_it_failed(error)}."
        ) from error
    return divided, [people]


def trials_of(table: pd.DataFrame, answer: ScoredAnswer) -> pd.DataFrame:
    """The rows that ask for this answer, with the status of this answer alone."""
    rows = _asking(table, answer.attribute)
    several = isinstance(answer, marking.PointToEach | marking.Mark)
    return rows if several else rows.replace({"response_status": {NOTHING: MISSED}})


def _asking(table: pd.DataFrame, attribute: str) -> pd.DataFrame:
    rows = table[~is_empty(table[f"target_{attribute}"])]
    nothing = (rows["response_status"] == NOTHING) & (attribute == "azimuth")
    return rows.assign(
        response_status=rows["response_status"].mask(is_empty(rows[f"response_{attribute}"]) & ~nothing, MISSED)
    )


def _answers(table: pd.DataFrame, study: StudyFile, reading: Reading) -> Iterator[ScoredAnswer]:
    """What people were asked for."""
    given = {a: scored(_asking(table, a)) for a in ("azimuth", "category", "choice") if f"response_{a}" in table}
    for attribute in (attribute for attribute, rows in given.items() if is_empty(rows[f"response_{attribute}"]).all()):
        raise InputError(f"Every response_{attribute} is empty.")
    answers: list[ScoredAnswer] = []
    regions = {name: getattr(study.design, name) for name in ("front_deg", "side_deg")}
    if (rows := given.get("azimuth")) is not None:
        options = np.unique(study.answers.options_deg) if study.answers.options_deg else None
        pair = (table["target_azimuth"], table["response_azimuth"])
        options_deg = options_in(*pair) if options is None else tuple(options)
        single = all(each.dtype.kind == "f" for each in pair)
        answers.append(Point(options_deg, **regions) if single else marking.asked_in(rows, options_deg))
    if (rows := given.get("category")) is not None:
        cells = pd.concat([rows["target_category"], rows["response_category"]]).drop_duplicates()
        answers.append(Name(tuple(sorted({name for names in as_tuples(cells) for name in names}))))
    if (rows := given.get("choice")) is not None:
        answers.append(choosing.asked_in(rows, reading.options))
    settings = declared(study.design) | declared(study.answers)
    for kinds, task, names in [
        (Point, "one direction", regions),
        (Point | marking.PointToEach | marking.Mark, "directions", ["options_deg"]),
        (LeftOrRight, "left or right", ["intervals"]),
    ]:
        if not any(isinstance(answer, kinds) for answer in answers):
            refuse_given(f"the listeners did not answer with {task}", **{name: settings.get(name) for name in names})
    yield from answers


def _applies(request: Request, answer: ScoredAnswer) -> bool:
    if request.axis:
        return request.axis == answer.axis and answer.panels()[0].x_label != ""
    return request.measure in (None, *(each.name for each in answer.summaries()))


def _contrasts(
    answer: ScoredAnswer, measures: pd.DataFrame, cells: pd.DataFrame, requests: Sequence[Request]
) -> tuple[Contrast, ...]:
    """The answer's planned contrasts in each cell, after those that the user named."""
    present = measures.groupby("cell")["measure"].agg(set)
    planned = [
        replace(
            each,
            name=in_cell(each.name, cell),
            description=in_cell(each.description, cell),
            terms=tuple(term._replace(cell=cell) for term in each.terms),
        )
        for cell in cells.index.intersection(present.index, sort=False)
        for each in answer.planned(present[cell])
    ]
    if not requests and cells.shape == (2, 1):  # two conditions invite their one difference
        factor, difference = cells.columns[0], f"{cells.iloc[1, 0]} - {cells.iloc[0, 0]}"
        requests = [Request(difference, f"{factor}: {difference}", None, factor, difference, None)]
    named = []
    for request in requests:
        if request.axis:
            curves = [panel.measure for panel in answer.panels() if panel.x_label]
            if (measure := request.measure or curves[0]) not in curves:
                raise unknown_name("measure", measure, curves)
            curve = measures[measures["measure"] == measure]
            named += named_contrasts.build_axis_contrasts(request, curve, answer.summaries())
        else:
            named += named_contrasts.build_contrasts(request, cells, answer.summaries())
    names = pd.Index([contrast.name for contrast in named + planned])
    if names.has_duplicates:
        raise InputError(f"Two contrasts are called '{names[names.duplicated()][0]}'; give each its own name.")
    return tuple(named + planned)
