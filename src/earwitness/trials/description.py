"""How a trial table was read, and what it shows, before any model is involved."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from earwitness._io.errors import InputError, listed
from earwitness._io.files import PathLike
from earwitness._io.outputs import writing_file
from earwitness.tasks.measures import AUXILIARY
from earwitness.tasks.pointing import BEHIND_LATERAL
from earwitness.tasks.trial_table import NOTHING, is_empty, label, padded, scored
from earwitness.trials.design import Divided
from earwitness.trials.own_study import own_study
from earwitness.trials.reader import read
from earwitness.trials.roles import PAIRS, named_roles
from earwitness.trials.rows import Reading, Source
from earwitness.trials.study_file import StudyFile, declared, load_study

_IN_DEGREES = (
    "front_error",
    "side_error",
    "side_error_unmirrored",
    "rear_error",
    "mean_error",
    "great_circle_error",
    "lateral_rms",
    "polar_rms",
    "elevation_bias",
)


def describe(
    trials: Source, *, study: PathLike | Mapping | None = None, write: PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """How a trial table is read and divided, and its main figures.

    Parameters
    ----------
    trials : path, DataFrame, or a list of them
        A lab's table, or what `read_trials` gave.
    study : path or mapping, optional
        A study file.
    write : path, optional
        Write the whole reading and design to this study file, to edit and to pass as `study`.
    **options
        Those of `read_trials`, and the design as for `compare`.

    Returns
    -------
    dict
        Means over listeners, over all conditions together and for each under "conditions"; keys in degrees end in
        ``_deg``. "rows" were read, of which "left_out" counts those that are no trials, by reason; "trials" were
        scored, and "missed" had no answer.

    Raises
    ------
    InputError
        If the table's meaning is neither certain nor declared, or an option does not apply to it.

    Examples
    --------
    >>> table = pd.DataFrame({"target": [0, 0, 60, 60], "response": [2, -4, 50, 80]})
    >>> described = ew.describe(table)
    >>> described["front_error_deg"], described["side_error_deg"]
    (3.0, 15.0)
    """
    plan = load_study(study, **options)
    table = read(trials, plan.reading)
    reading, (divided, people) = table.attrs["reading"], own_study(table, plan)
    answered = pd.concat(scored(each.trials)[["listener", "cell"]] for each in people if each.trials is not None)
    answered = answered[~answered.index.duplicated()]
    by_cell, sizes = (
        pd.concat(each.measures for each in people),
        answered.groupby("cell")["listener"].agg(["nunique", "size"]),
    )
    overall = _figures(by_cell)
    if divided.factors:  # conditions' curves need not run alike, so thresholds are averaged and never fitted anew
        together = (
            each.experiment.measure(each.trials.drop(columns="cell")) for each in people if each.trials is not None
        )
        overall |= {name: value for name, value in _figures(pd.concat(together)).items() if "threshold" not in name}
    if write is not None:
        _write_study(Path(write), plan, reading, divided)
    targets = table.get("played_azimuth", table.get("target_azimuth", pd.Series(dtype=float)))
    accounted_for = {*reading.columns, "listener", *BEHIND_LATERAL, *divided.factors, *divided.pooled}
    return {
        "listeners": int(answered["listener"].nunique()),
        "trials": len(answered),
        **dict.fromkeys(["front_error_deg", "side_error_deg"]),
        **overall,
        "rows": reading.rows,
        "missed": len(table) - len(answered),
        "heard_nothing": int((table["response_status"] == NOTHING).sum()),
        "rear_targets": int((abs(padded(targets)) > 90).any(axis=1).sum()),
        "left_out": reading.left_out,
        "left_out_lines": reading.left_out_lines,
        "columns": reading.columns,
        "values": {role: _range_of(table[role]) for role in reading.columns if role in table},
        "factors": {name: list(divided.cells[name].unique()) for name in divided.factors},
        "pooled_over": list(divided.pooled),
        "unused_columns": [n for n in table if n not in accounted_for and n not in (*PAIRS, "response_status")],
        "conditions": [
            {"condition": cell, "listeners": int(sizes.at[cell, "nunique"]), "trials": int(sizes.at[cell, "size"])}
            | _figures(by_cell[by_cell["cell"] == cell])
            for cell in divided.cells.index
            if divided.factors and cell in sizes.index
        ],
        "notes": [
            *reading.not_read,
            *reading.notes,
            *(
                text
                for each in people
                for text in each.experiment.assumptions
                if text.startswith(("A threshold", "Polar"))
            ),
            *pooling_notes(divided),
        ],
    }


def pooling_notes(divided: Divided) -> list[str]:
    """The columns with the fewest levels come first, as they are the likeliest to be conditions."""
    notes = [
        f"Pooled over '{name}' ({listed(each or '(blank)' for each in levels)}); --by '{name}' would split it."
        for name, levels in divided.pooled.items()
    ]
    return [*divided.notes, *notes[:12]] + [f"Also pooled over {listed(list(divided.pooled)[12:], 12)}."] * (
        len(notes) > 12
    )


def _figures(measures: pd.DataFrame) -> dict[str, float]:
    overall = measures[(measures["condition"] == "all") & ~measures["measure"].str.endswith(AUXILIARY)]
    means = overall.groupby(["measure", "listener"])["value"].mean().groupby("measure").mean()
    return {name + "_deg" * (name in _IN_DEGREES): float(mean) for name, mean in means.items()}


def _range_of(values: pd.Series) -> str:
    """What a column holds once it is in our conventions."""
    distinct = values.drop_duplicates()
    if values.dtype.kind == "f":
        return f"{distinct.count()} different, from {distinct.min():g} to {distinct.max():g}"
    return listed(sorted(map(label, distinct[~is_empty(distinct)])))


def _write_study(path: Path, study: StudyFile, reading: Reading, divided: Divided) -> None:
    """Every role is named and every convention stated, so that the file reads the same in any later release."""
    options = declared(reading.options) | {"columns": reading.columns | named_roles(reading.options.columns)}
    if "target_azimuth" in reading.columns:
        options |= {"positive": reading.options.positive, "elevation": reading.options.elevation}
    design = declared(study.design) | {"by": divided.factors}
    rest = {name: value for name, value in declared(study).items() if name not in ("reading", "design", "path")}
    if (
        study.settings & {"sound", "masker", "head", "ears", "others"}
        and os.path.relpath(path.parent, study.folder) != "."
    ):
        raise InputError(
            f"Write the new study file beside '{study.path}', as its sounds and heads are named from there."
        )
    text = tomli_w.dumps({"format_version": 1, "reading": options, "design": design, **rest})
    pooled = f"# Pooled over {listed(map(ascii, divided.pooled), 30)}; add a name to `by` to split it.\n"
    with writing_file(path, "describe", [*reading.files, *filter(None, [study.path])]) as scratch:
        scratch.write_text(pooled * bool(divided.pooled) + text, encoding="utf-8")
