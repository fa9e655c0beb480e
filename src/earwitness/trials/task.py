"""One kind of answer in a user's table, with its measures, figure and planned contrasts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import InputError, listed
from earwitness.experiments.experiment import Contrast, Panel, Term
from earwitness.tasks.answers import Answer, Point
from earwitness.tasks.trial_table import MISSED, NOTHING, label, to_cell
from earwitness.trials.named_contrasts import unit_and_floor

MOST_OPTIONS = 48


@dataclass(frozen=True, kw_only=True)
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
    axis: str | None = None
    summaries: Mapping[str, tuple[Term, ...]]
    contrasts: tuple[Contrast, ...]
    error_measure: str = "mistakes"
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
        """Hold another table to people's targets and response options, and say what that changed."""
        target, caveats = f"target_{self.attribute}", []
        theirs = people[target].unique()
        if len(theirs) <= MOST_OPTIONS:  # means over other targets would not be comparable
            if absent := sorted(set(theirs) - set(rows[target].unique())):
                raise InputError(
                    f"The responses lack targets that people had ({listed(map(label, absent))}); "
                    f"add them, or leave them out for both with --where on {target}."
                )
            if (extra := ~rows[target].isin(theirs)).any():
                caveats.append(f"{extra.sum()} of its trials, at targets that people did not have, are left out")
                rows = rows[~extra]
        if isinstance(self.answer, Point) and self.answer.options_deg and "played_azimuth" not in rows:
            codes, given = pd.factorize(rows["response_azimuth"], use_na_sentinel=False)
            chosen = space.chosen_option(given, self.answer.options_deg)
            if not np.allclose(chosen, given, equal_nan=True):
                caveats.append("its answers were moved to the closest of people's response options")
            rows = rows.assign(response_azimuth=chosen[codes])
        return rows, caveats


def _empty(cells: pd.Series) -> pd.Series:
    return cells.isna() if cells.dtype.kind == "f" else cells.isna() | (cells == "")


def _as_lists(cells: pd.Series) -> pd.Series:
    return (
        cells.map(lambda value: to_cell([value]), na_action="ignore").astype("str").fillna("")
        if cells.dtype.kind == "f"
        else cells
    )


def summaries_of(*names: str) -> dict[str, tuple[Term, ...]]:
    return {name: (Term(1, name),) for name in names}


def level_contrasts(*names: str) -> tuple[Contrast, ...]:
    return tuple(
        Contrast(name, f"the {name.replace('_', ' ')}", (Term(1, name),), *unit_and_floor(name), is_level=True)
        for name in names
    )
