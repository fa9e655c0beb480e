"""Comparing models with published listeners, or with the user's own."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from earwitness._io.errors import InputError, refuse_given, unknown_name
from earwitness._io.files import PathLike, as_list
from earwitness._io.progress import note
from earwitness.analysis.comparison import tabulate
from earwitness.analysis.result import Result
from earwitness.experiments.battery import ExperimentsLike, load_experiments
from earwitness.listeners.protocol import Model
from earwitness.model.loading import ModelLike
from earwitness.probing.heard import Heard
from earwitness.probing.probe import probe, sit
from earwitness.probing.sheets import read_sheets
from earwitness.studies.published import published_responses
from earwitness.trials.description import pooling_notes
from earwitness.trials.design import Divided
from earwitness.trials.other_table import responses_like
from earwitness.trials.own_study import own_study, people_in
from earwitness.trials.reader import read
from earwitness.trials.responses import Responses, by_experiment, models_in
from earwitness.trials.rows import Source
from earwitness.trials.study_file import StudyFile, declared, load_study


def compare(
    heard: Heard | ModelLike | Sequence[ModelLike] | None = None,
    humans: Source | None = None,
    *,
    responses: Source | None = None,
    study: PathLike | Mapping | None = None,
    experiments: ExperimentsLike = None,
    margins: Mapping[str, float] | None = None,
    probing: Mapping[str, Any] | None = None,
    **options: Any,
) -> Result:
    """Compare models with people.

    Parameters
    ----------
    heard : Heard, model, or a list of models, optional
        What `probe` gave, or models to probe. With `humans`, its models sit that study instead.
    humans : path, DataFrame, or a list of them, optional
        Your own trials; by default, the published listeners. Alone, they are tested against zero.
    responses : path, DataFrame, or a list of them, optional
        In place of a model: a filled sheet from `stimuli`, or with `humans` any table of trials.
    study : path or mapping, optional
        With `humans`, a study file: how the table is read and divided, and what was played.
    experiments : str, Experiment, or a list of them, optional
        Which experiments to compare; with `humans`, your own experiment that scores those trials.
    margins : mapping, optional
        Margins of equivalence by contrast, in its unit, in place of the SD of people.
    probing : mapping, optional
        For models that are yet to be probed, the options of `probe`, such as `seed` and `lesions`.
    **options
        Those of `read_trials`, and with `humans` the design: `by` and `pool`, the columns to analyse level by level
        or to pool over; `between` and `within`, the factors whose levels have different people though ids recur, or
        the same people; `contrasts`, like ``"device: quest - open"`` or ``"slope snr"``; `front_deg` and
        `side_deg`, the degrees from straight ahead that count as front and as side; `criterion`, the share correct at
        a threshold; and `confusion`, `select_by`, `polar_within_deg`, `lateral_within_deg` and `quadrant`, as for
        `PointOnSphere`.

    Returns
    -------
    Result

    Raises
    ------
    InputError
        If an option would have no effect, or a table's meaning is neither certain nor declared.

    Examples
    --------
    >>> result = ew.compare("duplex", experiments="azimuth", probing={"scale": 0.05})
    >>> result.scorecard[["model", "verdict"]].iloc[0].tolist()
    ['duplex', 'at floor']
    """
    plan, divided, people = load_study(study, **options), None, list[Responses]()
    if humans is not None:
        trials = read(humans, plan.reading)
        divided, people = (
            people_in(load_experiments(experiments), trials, plan)
            if experiments
            else own_study(trials, plan, _usual_head(heard, probing or {}))
        )
        for text in [*trials.attrs["reading"].not_read, *pooling_notes(divided)]:
            note(text)
    else:
        unused = declared(plan.design) | (declared(plan.reading) if responses is None else {})
        refuse_given("it describes your own trials, so give those with --human", study=study, **unused)
    if heard is None or isinstance(heard, Heard):
        refuse_given("no model is left to probe", **(probing or {}))
    if responses is not None:
        refuse_given("a table of responses stands in its place", model=heard)
        heard, people = _from_tables(responses, people, divided, plan, experiments)
    elif heard is not None:
        heard = _from_models(heard, [each.experiment for each in people] or experiments, bool(people), probing or {})
    elif not people:
        raise InputError("There is nothing to compare: give a model, responses, or human trials.")
    heard = heard or Heard()
    everyone = [*people, *heard.responses] if people else list(_with_published(heard))
    _check_margins(margins or {}, everyone)
    tables = tabulate(everyone, margins or {}, heard.record.get("seed", 0))
    return Result(
        **tables,
        responses=everyone,
        heard=heard,
        study=plan,
        pooled=list(divided.pooled) if divided else [],
        notes=divided.notes if divided else (),
    )


def _usual_head(heard: Heard | ModelLike | Sequence[ModelLike] | None, probing: Mapping[str, Any]) -> str | None:
    models = heard.models if isinstance(heard, Heard) else as_list(heard or ())
    heads = [
        probing.get("head"),
        probing.get("ears"),
        heard.context.head if isinstance(heard, Heard) and models else None,
    ]
    heads += [each.listeners[0].ears for each in models if isinstance(each, Model)]
    return "kemar" if set(heads) <= {None, "kemar"} else None


def _from_models(
    heard: Heard | ModelLike | Sequence[ModelLike], experiments: ExperimentsLike, anew: bool, probing: Mapping[str, Any]
) -> Heard:
    if not isinstance(heard, Heard):
        known = list(inspect.signature(probe).parameters)[2:]
        for name in probing.keys() - known:
            raise unknown_name("option for probing", name, known)
        return probe(heard, experiments, **probing)
    if anew and not heard.models:
        raise InputError("Stored trials cannot sit another study; give the model itself.")
    return sit(heard.models, load_experiments(experiments), heard.context) if anew else heard.only(experiments)


def _from_tables(
    source: Source, people: list[Responses], divided: Divided | None, plan: StudyFile, experiments: ExperimentsLike
) -> tuple[Heard, list[Responses]]:
    if divided is None or experiments:
        found = read_sheets(
            source, [each.experiment for each in people] or experiments, None if people else plan.reading
        )
        return Heard(list(found)), people
    assert people[0].reading
    table = read(
        source, plan.reading.model_copy(update={"elevation": people[0].reading.options.elevation}), borrowed=True
    )
    if "stimulus_number" not in table:  # only a sheet of ours was heard as our audio
        people = [replace(each, experiment=replace(each.experiment, not_simulated=frozenset())) for each in people]
    return Heard(list(responses_like(people, divided, table))), people


def _with_published(heard: Heard) -> Iterator[Responses]:
    for experiment, group in by_experiment(heard.responses).items():
        yield from group
        for published in published_responses(experiment):
            yield published
            if published.experiment is not experiment:  # a further study
                yield from (replace(each, experiment=published.experiment) for each in group)


def _check_margins(margins: Mapping[str, float], responses: Sequence[Responses]) -> None:
    known = [contrast.name for experiment in by_experiment(responses) for contrast in experiment.contrasts]
    for name, margin in margins.items():
        if name not in {*known, *(each.split(" [")[0] for each in known)}:
            raise unknown_name("contrast for a margin", name, known)
        if not models_in(responses):
            raise InputError(f"The margin for '{name}' cannot be used here: there is no model to be equivalent.")
        if not 0 < margin < float("inf"):
            raise InputError(f"The margin for '{name}' must be positive, but got {margin}.")
