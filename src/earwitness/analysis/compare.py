"""Comparing models with published listeners, or with the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, unknown_name
from earwitness._io.files import PathLike
from earwitness._io.outputs import writing_folder
from earwitness._io.progress import note
from earwitness.analysis.comparison import compare_outcomes
from earwitness.analysis.result import Result
from earwitness.experiments.battery import load_experiment, load_experiments, planned_contrasts
from earwitness.experiments.experiment import Context, Experiment
from earwitness.model.loading import ModelLike
from earwitness.probing import sheets
from earwitness.probing.outcome import FROM_TABLE, ModelFacts, Outcome
from earwitness.probing.probe import ExperimentsLike, Heard, make_context, probe, sit
from earwitness.probing.runner import null_trials, prepare
from earwitness.studies.catalogue import fetched_folder
from earwitness.studies.published import TRIAL_READERS, published_people
from earwitness.tasks.trial_table import HUMAN, MISSED
from earwitness.trials.description import describe_trials
from earwitness.trials.design import Design, cells_like
from earwitness.trials.reader import Source, load_rows, read_trials, where_in_file
from earwitness.trials.study import OwnStudy, build_study


def _trials(source: Source) -> pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) and "reading" in source.attrs else read_trials(source)


def describe(trials: Source, **design: Any) -> dict[str, Any]:
    """How a trial table is read and divided, with its means over listeners. `design` is as for `compare`."""
    return describe_trials(_trials(trials), Design(**design))


def study_trials(name: str) -> pd.DataFrame:
    """The single trials of a published study that has been fetched: `llado2022` or `riedel2025`."""
    if name not in TRIAL_READERS:
        raise unknown_name("study with trials", name, TRIAL_READERS)
    return TRIAL_READERS[name](fetched_folder(name))


def compare(
    heard: Heard | ModelLike | Sequence[ModelLike] | None = None,
    humans: Source | None = None,
    *,
    responses: Source | None = None,
    study: PathLike | Mapping | None = None,
    experiments: ExperimentsLike = None,
    margins: Mapping[str, float] | None = None,
    probing: Mapping[str, Any] | None = None,
    **design: Any,
) -> Result:
    """Compare models with people.

    Parameters
    ----------
    heard : what `probe` gave, or models. With `humans`, its models sit that study instead.
    humans : your own trials, from `read_trials` or as a file; by default the published listeners.
    responses : in place of a model, a filled sheet from `stimuli`, or with `humans` any table of trials.
    study : with `humans`, a study file that says what was played.
    experiments : which experiments models sit; with `humans`, your own experiment that scores those trials.
    margins : margins of equivalence by contrast, in place of the SD of people.
    probing : for models that are yet to be probed, the options of `probe`, such as `seed` and `lesions`.
    design : with `humans`: `by`, `pool`, `between`, `within`, `contrasts`, `front_deg` and `side_deg`.
    """
    if heard is not None and responses is not None:
        raise InputError("Give either a model or a table of responses, not both.")
    if humans is not None:
        return _with_own(
            heard, _trials(humans), responses, Design(**design), study, experiments, margins or {}, probing or {}
        )
    if study is not None or Design(**design) != Design():
        raise InputError("A study file, factors and contrasts describe your own trials; give those with --human.")
    if responses is not None:
        heard = read_sheets(responses, experiments)
    elif heard is None:
        raise InputError("There is nothing to compare: give a model, responses, or human trials.")
    elif not isinstance(heard, Heard):
        heard = probe(heard, experiments, **(probing or {}))
    people = {each.experiment.name: published_people(each.experiment.name) for each in heard.outcomes}
    return _result(heard, people, planned_contrasts(), margins or {})


def _result(
    heard: Heard, people: Mapping, planned: Sequence[str], margins: Mapping[str, float], reading: Any = None
) -> Result:
    known = [c.name for each in heard.outcomes for c in each.experiment.contrasts]
    for name, margin in margins.items():
        if name not in {*known, *planned, *(each.split(" [")[0] for each in known)}:
            raise unknown_name("contrast for a margin", name, known)
        if not margin > 0:
            raise InputError(f"The margin for '{name}' must be positive, but got {margin}.")
    tables = compare_outcomes(heard.outcomes, people, heard.facts, planned, margins, heard.context.seed)
    return Result(**vars(tables), heard=heard, people=people, planned=planned, reading=reading)


def _with_own(
    heard: Heard | ModelLike | Sequence[ModelLike] | None,
    trials: pd.DataFrame,
    responses: Source | None,
    design: Design,
    study: PathLike | Mapping | None,
    experiments: ExperimentsLike,
    margins: Mapping[str, float],
    probing: Mapping[str, Any],
) -> Result:
    own = build_study(trials, design, study, load_experiments(experiments) if experiments else ())
    if own.divided.factors:
        note(f"Analysing each level of {', '.join(own.divided.factors)} separately; --pool joins a factor's levels.")
    if own.divided.pooled:
        note(f"Pooling over {', '.join(own.divided.pooled)}; --by separates a column's levels.")
    if responses is not None:
        heard = read_sheets(responses, own.experiments) if experiments else _responses_to(own, _trials(responses))
    elif heard is None:
        heard = Heard([Outcome(each, pd.DataFrame()) for each in own.experiments], [], Context())
    elif isinstance(heard, Heard) and not heard.models:
        raise InputError("Stored trials cannot sit another study; give the model itself.")
    elif isinstance(heard, Heard):
        heard = sit(heard.models, own.experiments, heard.context)
    else:
        heard = probe(heard, own.experiments, **probing)
    return _result(heard, own.people, (), margins, trials.attrs["reading"])


def _name_for(origin: str) -> str:
    stem = Path(origin.strip("'")).stem if origin.startswith("'") else "responses"
    return "responses" if stem in ("trials", HUMAN) or stem.startswith("table ") else stem


def _responses_to(own: OwnStudy, table: pd.DataFrame) -> Heard:
    """A table's listeners stand as a model's networks. Only a sheet of ours was heard as our audio."""
    name, is_sheet = _name_for(table.attrs["reading"].origin), "stimulus_number" in table
    table = cells_like(table, own.divided).assign(observer=name)
    table.attrs = {}
    outcomes = []
    for task, experiment in zip(own.tasks, own.experiments, strict=True):
        experiment = experiment if is_sheet else replace(experiment, not_simulated=frozenset())
        if f"response_{task.attribute}" not in table:
            outcomes.append(Outcome(experiment, pd.DataFrame(), {name: f"its table has no response_{task.attribute}"}))
            continue
        rows = task.trials_of(table).drop(columns=["trial", "experiment", "format_version"], errors="ignore")
        target, response = f"target_{task.attribute}", f"response_{task.attribute}"
        if task.answer.form == "angle" and any(rows[column].dtype.kind != "f" for column in (target, response)):
            raise InputError("The responses list several directions a trial, where people's trials have one.")
        people = own.people[experiment.name].trials
        assert people is not None
        rows, caveats = task.like_people(rows, people)
        rows = rows.sort_values(["cell", target, response], ignore_index=True)
        if missed := int((rows["response_status"] == MISSED).sum()):
            caveats.append(f"{missed} of its {len(rows)} trials have no answer, and are left out")
        sheet = rows.iloc[:: 1 + len(rows) // 20_000].drop(
            columns=["observer", "listener", "pointed_azimuth"], errors="ignore"
        )
        everyone = pd.concat([rows, *null_trials(experiment, sheet, 0)], ignore_index=True)
        outcomes.append(Outcome(experiment, everyone, caveats={name: caveats}))
    if all(outcome.skipped for outcome in outcomes):
        raise InputError("The responses and the people's trials hold different kinds of answer.")
    return Heard(outcomes, [ModelFacts(name, table["listener"].nunique(), FROM_TABLE)], Context())


def read_sheets(source: Source, experiments: ExperimentsLike = None) -> Heard:
    """Filled sheets from `stimuli`, as if a model had been probed. Pass an experiment of your own again."""
    table, reading = load_rows(source, sheets.BOOKKEEPING)
    table = table.rename(columns=lambda name: name.strip().lower().replace(" ", "_") if name_key(name) else name)
    if not {"format_version", "experiment", "trial"} <= set(table):
        raise InputError(
            f"{reading.origin} is not a sheet from `earwitness stimuli`; to compare it with people, add --human."
        )
    if (stray := table["experiment"] == "").any():
        raise InputError(f"{where_in_file(stray)} names no experiment; remove it if it is not a trial.")
    given = {each.name: each for each in load_experiments(experiments)} if experiments else {}
    name, outcomes = _name_for(reading.origin), []
    for experiment, rows in table.groupby(table["experiment"].str.lower()):
        if experiment.startswith("your_"):
            raise InputError(f"{reading.origin} is a sheet for your own study; give that study's trials with --human.")
        rows = rows.loc[:, (rows != "").any() | (rows.columns == "listener")]
        outcomes.append(
            sheets.read_responses(rows, given.get(experiment) or load_experiment(experiment), name, where_in_file)
        )
    networks = max(outcome.by_observer[name]["listener"].nunique() for outcome in outcomes)
    return Heard(outcomes, [ModelFacts(name, networks, FROM_TABLE)], Context())


def stimuli(
    experiment: str | Experiment | None,
    out: PathLike,
    *,
    sampling_rate: int = 48_000,
    humans: Source | None = None,
    study: PathLike | Mapping | None = None,
    seed: int = 0,
    head: PathLike = "kemar",
    sounds: PathLike | None = None,
    scale: float = 1.0,
    **design: Any,
) -> Path:
    """Write the WAVs and trial sheet of an experiment, or of your own study (`humans`). Returns the sheet."""
    if (experiment is None) == (humans is None):
        raise InputError("Name an experiment, or give your own trials with --human, but not both.")
    if not 8000 <= sampling_rate <= 192_000:
        raise InputError(f"The sampling rate must be from 8,000 to 192,000 Hz, but got {sampling_rate}.")
    chosen = (
        load_experiments(experiment)
        if humans is None
        else build_study(_trials(humans), Design(**design), study).experiments
    )
    context = make_context(seed, head, sounds, scale)
    session = prepare(chosen[0], context)
    # Several kinds of answer in one study are given to the same sounds.
    answers = {column: answer for each in chosen for column, answer in each.answers.items()}
    with writing_folder(Path(out)) as folder:
        sheets.write_stimuli(
            replace(session, experiment=replace(chosen[0], answers=answers)), context, sampling_rate, folder
        )
    return Path(out) / sheets.SHEET
