"""Another table of trials in place of a model, held to the targets, conditions and options of a user's people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from earwitness._io.errors import InputError, listed
from earwitness.tasks.answer import ScoredAnswer
from earwitness.tasks.choosing import Choice
from earwitness.tasks.coding import on_distinct
from earwitness.tasks.pointing import MOST_OPTIONS
from earwitness.tasks.sphere import PointOnSphere
from earwitness.tasks.trial_table import as_tuples, label
from earwitness.trials.design import Divided, cells_like
from earwitness.trials.named_contrasts import in_cell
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
        rows, caveats = _held_to(humans.trials, rows, answer)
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


def _held_to(people: pd.DataFrame, rows: pd.DataFrame, answer: ScoredAnswer) -> tuple[pd.DataFrame, list[str]]:
    """Means over other conditions, targets or levels would not be comparable."""
    targets, caveats = [f"target_{answer.attribute}", *["target_elevation"] * isinstance(answer, PointOnSphere)], []
    keys = {
        "conditions": lambda table: table["cell"],
        "targets": lambda table: _as_text(table.reindex(columns=targets)),
    }
    if isinstance(answer, Choice) and (form := answer.psychometric):
        if "level" not in rows or rows["level"].dtype.kind != "f":
            raise InputError("The responses have no level, and a model must hear the levels that people heard.")
        heard = form.sizes(rows)
        for cell, theirs in form.sizes(people).groupby(people["cell"]):
            (low, high), ours = theirs.quantile([0.2, 0.8]), heard[rows["cell"] == cell]
            if len(ours) and not (ours.min() <= low and ours.max() >= high):
                raise InputError(
                    f"The responses must span the levels that people heard, {in_cell(f'{low:g} to {high:g}', cell)}."
                )
        if not form.adaptive:  # no two staircases visit the same levels, and only their thresholds are compared
            keys["levels"] = lambda table: _as_text(form.sizes(table).dropna().to_frame()).reindex(table.index)
    for what, key in keys.items():
        theirs, ours = key(people), key(rows)
        if what != "conditions":
            if theirs.nunique() > 2 * MOST_OPTIONS:
                continue
            if people["cell"].nunique() > 1:
                theirs, ours = theirs + " in " + people["cell"], ours + " in " + rows["cell"]
            if absent := sorted(set(theirs[people["cell"].isin(rows["cell"])].dropna().unique()) - set(ours.unique())):
                raise InputError(
                    f"The responses lack {what} that people had ({listed(absent)}); add them, or leave them out for "
                    "both with --where."
                )
        if (extra := ~ours.isin(theirs.dropna().unique()) & (ours.notna() | (what == "conditions"))).any():
            caveats.append(f"{extra.sum():,} of its trials, at {what} that people did not have, are left out")
            rows = rows[~extra]
    return rows, caveats


def _as_text(columns: pd.DataFrame) -> pd.Series:
    texts = [
        on_distinct(cells.round(2).fillna(0) if cells.dtype.kind == "f" else cells, lambda each: each.map(label))
        for _, cells in columns.items()
    ]
    return texts[0].str.cat(texts[1:], " ") if texts[1:] else texts[0]
