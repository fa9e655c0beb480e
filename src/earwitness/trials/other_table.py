"""Another table of trials in place of a model, held to the targets, conditions and options of a user's people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from earwitness._io.errors import InputError, listed
from earwitness.tasks.answer import ScoredAnswer
from earwitness.tasks.pointing import MOST_OPTIONS
from earwitness.tasks.trial_table import as_tuples, label
from earwitness.trials.design import Divided, cells_like
from earwitness.trials.own_study import trials_of
from earwitness.trials.responses import FROM_TABLE, RESERVED_NAMES, Observer, Responses, from_table, null_responses


def observer_name(files: Sequence[Path], taken: Sequence[str] = ()) -> str:
    """A lone file's stem, unless that says nothing, is one of ours, or would put a listener's name on the page."""
    stem = files[0].stem if len(files) == 1 else "trials"
    return "responses" if stem.lower() in ("trials", *RESERVED_NAMES, *map(str.lower, taken)) else stem


def responses_like(people: Sequence[Responses], divided: Divided, table: pd.DataFrame) -> Iterator[Responses]:
    reading = table.attrs["reading"]
    name, table = observer_name(reading.files, divided.trials["listener"].unique()), cells_like(table, divided)
    if not any(column in table for each in people for column in each.experiment.answers):
        raise InputError("The responses and the people's trials hold different kinds of answer.")
    for humans in people:
        experiment, ((column, answer),) = humans.experiment, humans.experiment.answers.items()
        assert humans.trials is not None and isinstance(answer, ScoredAnswer)
        if column not in table:
            yield Responses(experiment, Observer(name, 1, FROM_TABLE), skipped=f"its table has no {column}")
            continue
        rows = trials_of(table, answer).drop(columns=["trial", "experiment", "format_version"], errors="ignore")
        rows, caveats = _held_to(humans.trials, rows, f"target_{answer.attribute}")
        if "played_azimuth" not in rows:
            given, rows = as_tuples(rows[column]), answer.allowed(rows, column)
            caveats += ["its answers were moved to the closest of people's options"] * (
                as_tuples(rows[column]) != given
            )
        caveats += [f"{count:,} rows of its table are left out, {reason}" for reason, count in reading.left_out.items()]
        rows = rows.sort_values(["cell", f"target_{answer.attribute}", column], ignore_index=True)
        yield replace(from_table(experiment, name, rows, caveats), reading=reading)
        sheet = rows.iloc[:: 1 + len(rows) // 20_000].filter(regex="^(?!listener$|response_|pointed_)")
        yield from null_responses(experiment, sheet)


def _held_to(people: pd.DataFrame, rows: pd.DataFrame, target: str) -> tuple[pd.DataFrame, list[str]]:
    """Means over other conditions or targets would not be comparable."""
    caveats = []
    for what, column in [("conditions", "cell"), ("targets", target)]:
        theirs, ours = (each[column].map(label, na_action="ignore") for each in (people.drop_duplicates(column), rows))
        if what == "targets" and len(theirs) > MOST_OPTIONS:
            continue
        if what == "targets" and (absent := sorted(set(theirs) - set(ours.unique()))):
            raise InputError(
                f"The responses lack {what} that people had ({listed(absent)}); add them, or leave them out for both "
                f"with --where on {column}."
            )
        if (extra := ~ours.isin(theirs)).any():
            caveats.append(f"{extra.sum():,} of its trials, at {what} that people did not have, are left out")
            rows = rows[~extra]
    return rows, caveats
