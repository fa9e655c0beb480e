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
from earwitness.tasks.choosing import Choice, LeftOrRight
from earwitness.tasks.measures import Contrast, level_of
from earwitness.tasks.naming import SAME_MISTAKE, BySound, Name
from earwitness.tasks.pointing import Point, options_in
from earwitness.tasks.sphere import HORIZONTAL_WITHIN_DEG, PointOnSphere, options_on_sphere
from earwitness.tasks.trial_table import MISSED, NOTHING, as_tuples, is_empty, scored
from earwitness.trials.design import Divided, divide
from earwitness.trials.named_contrasts import Effect, Request, build_contrasts, in_cell
from earwitness.trials.own_experiment import experiment_for
from earwitness.trials.responses import PEOPLE, Responses
from earwitness.trials.rows import Reading
from earwitness.trials.stimuli import stimuli_of
from earwitness.trials.study_file import StudyFile, declared


def own_study(
    trials: pd.DataFrame, study: StudyFile, usual_head: str | None = "kemar"
) -> tuple[Divided, list[Responses]]:
    """People's responses for each kind of answer in trials that `read_trials` gave, each with its experiment.

    `usual_head` is the head and ears that the models have where the study sets none, if that is known.
    """
    reading: Reading = trials.attrs["reading"]
    requests = [
        Request.parse(text, trials.columns.difference(list(reading.columns))) for text in study.design.contrasts
    ]

    def located(effect: Effect) -> Effect:
        return (
            effect
            if effect.is_axis
            else replace(effect, factor=reading.column(trials.columns, effect.factor, "factor"))
        )

    requests = [replace(each, effects=tuple(map(located, each.effects))) for each in requests]
    divided = divide(trials, study, [e.factor for request in requests for e in request.effects if not e.is_axis])
    numbers, stimuli, explicit = stimuli_of(trials, study)
    audio = pd.factorize(pd.Series([each.as_heard(usual_head) for each in stimuli]))[0]
    table = divided.trials.assign(stimulus_number=numbers, _explicit=explicit, _audio=audio[numbers])
    times = [level_of("response_time", "", 0.0)] * ("response_time" in reading.columns)
    answers = {answer: [*answer.summaries(), *times] for answer in _answers(table, study, reading)}
    for request in (each for each in requests if not any(each.applies(*pair) for pair in answers.items())):
        for axis in (each.factor for each in request.effects if each.is_axis):
            raise InputError(f"The contrast '{request.name}' needs a study that varies {axis}.")
        if request.measure in ("hit_rate", "false_alarm_rate", "criterion") and "response_choice" in table:
            raise InputError(
                f"For the {request.measure}, say which choice is the signal, like --labels go=yes,stay=no."
            )
        raise unknown_name(
            "measure", request.measure, [each.name for summaries in answers.values() for each in summaries]
        )
    people = []
    for answer, summaries in answers.items():
        rows = trials_of(table, answer)
        experiment = experiment_for(answer, rows, stimuli, study)
        measures = experiment.measure(rows)
        contrasts = _contrasts(
            answer, summaries, measures, divided.cells, [r for r in requests if r.applies(answer, summaries)]
        )
        if (
            "item" in reading.columns
            and isinstance(answer, Name)
            and not divided.factors
            and rows["target_category"].dtype != object
        ):
            contrasts += (BySound("confusion_pattern", SAME_MISTAKE, test="confusions"),) * ("sound" in study.settings)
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
    regions = {name: getattr(study.design, name) for name in ("front_deg", "side_deg", "confusion")}
    definitions = {
        name: getattr(study.design, name)
        for name in ("select_by", "polar_within_deg", "lateral_within_deg", "quadrant")
    }
    if (rows := given.get("azimuth")) is not None:
        listed_, pair = study.answers.options_deg, (table["target_azimuth"], table["response_azimuth"])
        single, heights = (
            all(each.dtype.kind == "f" for each in pair),
            table.filter(regex="^(target|response)_elevation$"),
        )
        on_sphere = single and heights.shape[1] == 2 and (heights.abs() > HORIZONTAL_WITHIN_DEG).any(axis=None)
        if listed_ and np.ndim(listed_) != 1 + on_sphere:
            raise InputError(
                f"options_deg must list {'pairs of azimuth and elevation' if on_sphere else 'azimuths'} here."
            )
        if on_sphere:
            answers.append(PointOnSphere(listed_ or options_on_sphere(rows), **regions, **definitions))
        else:
            options_deg = tuple(np.unique(listed_)) if listed_ else options_in(*pair)
            answers.append(Point(options_deg, **regions) if single else marking.asked_in(rows, options_deg))
    if (rows := given.get("category")) is not None:
        cells = pd.concat([rows["target_category"], rows["response_category"]]).drop_duplicates()
        answers.append(Name(tuple(sorted({name for names in as_tuples(cells) for name in names}))))
    if (rows := given.get("choice")) is not None:
        answers.append(choosing.asked_in(rows, reading.options, study.design.criterion))
    settings = declared(study.design) | declared(study.answers)
    for kinds, task, names in [
        (Point, "one direction", regions),
        (Point | marking.PointToEach | marking.Mark, "directions", ["options_deg"]),
        (PointOnSphere, "directions on the sphere", definitions),
        (LeftOrRight, "left or right", ["intervals"]),
        (Choice if "level" in reading.columns else (), "choices at several levels", ["criterion"]),
    ]:
        if not any(isinstance(answer, kinds) for answer in answers):
            refuse_given(f"the listeners did not answer with {task}", **{name: settings.get(name) for name in names})
    yield from answers


def _contrasts(
    answer: ScoredAnswer,
    summaries: Sequence[Contrast],
    measures: pd.DataFrame,
    cells: pd.DataFrame,
    requests: Sequence[Request],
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
        requests = [Request(f"{factor}: {difference}", None, (Effect(factor, difference),), family="")]
    named = [each for request in requests for each in build_contrasts(request, cells, answer, summaries, measures)]
    names = pd.Index([contrast.name for contrast in named + planned])
    if names.has_duplicates:
        raise InputError(f"Two contrasts are called '{names[names.duplicated()][0]}'; give each its own name.")
    return tuple(named + planned)
