"""How a trial table was read, and what it shows, before any model is involved."""

from typing import Any

import numpy as np
import pandas as pd

from earwitness._io.errors import listed
from earwitness.tasks.trial_table import MISSED, NOTHING
from earwitness.trials.columns import BEHIND_LATERAL, roles_of
from earwitness.trials.design import Design
from earwitness.trials.study import build_study

_JSON_NAMES = {
    name: f"{name}_deg" for name in ("front_error", "side_error", "side_error_unmirrored", "rear_error", "mean_error")
}


def _figures(measures: pd.DataFrame) -> dict[str, float]:
    overall = measures[(measures["condition"] == "all") & (measures["measure"] != "mistakes")]
    return {
        _JSON_NAMES.get(name, name): float(mean) for name, mean in overall.groupby("measure")["value"].mean().items()
    }


def _range_of(values: pd.Series) -> str:
    """What a column holds once it is in our conventions."""
    distinct = values.dropna().drop_duplicates().sort_values()
    if values.dtype.kind == "f":
        return f"{len(distinct)} different, from {distinct.min():g} to {distinct.max():g}"
    return listed(distinct[distinct != ""])


def describe_trials(trials: pd.DataFrame, design: Design) -> dict[str, Any]:
    """Figures are means over listeners: at the top over all conditions together, and then for each."""
    reading, study = trials.attrs["reading"], build_study(trials, design)
    table, factors = study.divided.trials, study.divided.factors
    answered = [people.trials.index for people in study.people.values() if people.trials is not None]
    scored = table.loc[np.unique(np.concatenate(answered))]
    measures = pd.concat(people.measures for people in study.people.values())
    pooled = measures
    if factors:
        together = table.drop(columns="cell")
        pooled = pd.concat(
            e.measure(t.trials_of(together)) for e, t in zip(study.experiments, study.tasks, strict=True)
        )
    sizes = scored.groupby("cell")["listener"].agg(["nunique", "size"])
    targets = table["target_azimuth"] if "target_azimuth" in table else pd.Series(dtype=float)
    accounted_for = {*roles_of(trials), "listener", *BEHIND_LATERAL, *factors, *study.divided.pooled, "response_status"}
    return {
        "listeners": int(scored["listener"].nunique()),
        "trials": len(scored),
        "front_error_deg": None,
        "side_error_deg": None,
        **_figures(pooled),
        "rows": reading.rows,
        "missed": int((table["response_status"] == MISSED).sum()),
        "heard_nothing": int((table["response_status"] == NOTHING).sum()),
        "rear_targets": int(np.sum(table.get("played_azimuth", targets).abs() > 90))
        if targets.dtype.kind == "f"
        else 0,
        "left_out": reading.left_out,
        "columns": reading.columns,
        "values": {role: _range_of(trials[role]) for role in reading.columns if role in trials},
        "factors": {name: list(study.divided.cells[name].unique()) for name in factors},
        "pooled_over": study.divided.pooled,
        "unused_columns": [name for name in trials if name not in accounted_for],
        "conditions": [
            {"condition": cell, "listeners": int(sizes.at[cell, "nunique"]), "trials": int(sizes.at[cell, "size"])}
            | _figures(measures[measures["cell"] == cell])
            for cell in study.divided.cells.index
            if factors and cell in sizes.index
        ],
        "notes": reading.notes,
    }
