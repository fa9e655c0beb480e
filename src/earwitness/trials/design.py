"""The factors of a user's study, so that conditions and groups are never pooled in silence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed
from earwitness._io.tables import to_numbers
from earwitness.tasks.measures import FRONT_DEG, SIDE_DEG
from earwitness.trials.columns import BEHIND_LATERAL, column_called, find_column, roles_of
from earwitness.trials.values import levels, quantities

MAX_CELLS = 200
_MOST_LEVELS = 12
_OURS = ("listener", "response_status", *BEHIND_LATERAL, "format_version", "observer", "cell")
# Bookkeeping, outcomes and personal details: they vary, but are not conditions unless --by says so.
_INCIDENTAL = re.compile(
    r"(trial|block|run|session|rep|repeat|repetition|order|day|visit)s?(n|no|nr|num|number|id|index|idx|count)?"
    r"|.*(this(rep|trial)?n|thisindex|started|stopped|corr|correct|error|err|date|time|timestamp|version|framerate|index)"
    r"|(.*resp.*|slider|mouse|key.*)?rt(ms|s)?|.*(time|latency|elapsed)(ms|s)?|(is)?correct.*|acc|accuracy|hit|score|confidence|rating"
    r"|.*(ran|keys|response)|age.*|sex|gender|hand|handedness|trialtype|internalnodeid|notes?|comments?|remarks?|experimenter|record|file\d?"
)
_SEPARATE_PEOPLE = ("experiment", "exp", "study", "group", "cohort", "site", "lab")
_CONDITIONS = (*_SEPARATE_PEOPLE, "condition", "cond", "agegroup")
_PRACTICE = ("practice", "training", "familiarisation", "familiarization")


@dataclass(frozen=True)
class Design:
    """How to divide and score a study.

    Attributes
    ----------
    by : columns to analyse separately, besides those that look like conditions.
    pool : columns to pool over, though they look like conditions.
    between, within : factors whose levels have different people though ids recur, or the same people.
        Unless told, `experiment`, `group` and the like have different people.
    contrasts : differences or slopes to test, like `"device: quest - open"` or `"slope snr"`.
    front_deg, side_deg : the distances from straight ahead that count as front and as side.
    """

    by: Sequence[str] = ()
    pool: Sequence[str] = ()
    between: Sequence[str] = ()
    within: Sequence[str] = ()
    contrasts: Sequence[str] = ()
    front_deg: Sequence[float] = FRONT_DEG
    side_deg: Sequence[float] = SIDE_DEG

    def __post_init__(self) -> None:
        for name in ("by", "pool", "between", "within", "contrasts"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        (near, front), (side, far) = self.front_deg, self.side_deg
        if not 0 <= near <= front < side <= far <= 180:
            raise InputError(
                "The front and side ranges must rise in that order, within 0 to 180 degrees, without overlap."
            )


@dataclass(frozen=True)
class Divided:
    """Trials with a `cell` for their combination of factor levels, and each cell's levels."""

    trials: pd.DataFrame
    cells: pd.DataFrame
    pooled: list[str]

    @property
    def factors(self) -> list[str]:
        return list(self.cells.columns)


def _factor_like(trials: pd.DataFrame) -> dict[str, int]:
    """Unused columns whose values recur, with their numbers of levels."""
    found, used = {}, {*roles_of(trials), *_OURS}
    for name in (name for name in trials if name not in used):
        most = _MOST_LEVELS if _INCIDENTAL.fullmatch(name_key(name)) else MAX_CELLS
        if trials[name].nunique() <= 4 * most:
            counts = levels(trials[name].astype("str").fillna("")).value_counts()
            if 2 <= len(counts) <= most and counts.median() >= 3:
                found[name] = len(counts)
    return found


def _is_condition(trials: pd.DataFrame, name: str, count: int) -> bool:
    column = trials[name].astype("str").fillna("").str.lower()
    if name_key(name) in _CONDITIONS or column.isin(_PRACTICE).any():
        return True
    if count > _MOST_LEVELS or _INCIDENTAL.fullmatch(name_key(name)):
        return False
    # A column that follows from the targets or responses, or is each listener's own, only restates them.
    roles = [role for role in roles_of(trials) if role != "listener" and trials[role].nunique() < len(trials) / 2]
    restates = any(column.groupby(trials[role], dropna=False).nunique().max() == 1 for role in roles)
    listeners = trials["listener"]
    personal = listeners.groupby(column).nunique().max() == 1 and column.groupby(listeners).nunique().max() == 1
    return not restates and not personal


def divide(trials: pd.DataFrame, design: Design, named: Sequence[str] = ()) -> Divided:
    """Split by the factors asked for or `named` elsewhere, and by all others that look like conditions."""

    def resolve(names: Sequence[str]) -> list[str]:
        return [column_called(trials, name, "factor") for name in names]

    pool, within, between = resolve(design.pool), resolve(design.within), resolve(design.between)
    asked = [*resolve([*design.by, *named]), *(name for name in between + within if name not in pool)]
    for name in set(asked) & {*pool, "listener"}:
        raise InputError(f"'{name}' cannot be a factor, as it is {'pooled' if name in pool else 'the listener'}.")
    candidates = _factor_like(trials)
    factors = list(dict.fromkeys(asked))
    for name in candidates:
        if name not in pool and name not in factors and _is_condition(trials, name, candidates[name]):
            redundant = factors and trials.groupby(factors, dropna=False)[name].nunique().max() == 1
            factors += [] if redundant else [name]
    between += [n for n in factors + pool if name_key(n) in _SEPARATE_PEOPLE and n not in within + between]
    return _with_cells(trials, factors, between, [name for name in candidates if name not in factors])


def _with_cells(trials: pd.DataFrame, factors: list[str], between: list[str], pooled: list[str]) -> Divided:
    for name in factors:
        quantities(trials[name].drop_duplicates().astype("str"))
    text = {name: levels(trials[name].astype("str").fillna("")).replace("", "(blank)") for name in {*factors, *between}}
    listener = trials["listener"]
    for name in between:
        if text[name].groupby(listener).nunique().max() > 1:
            listener = text[name] + "/" + listener
    cell = pd.Series("", trials.index, dtype="str")
    for index, name in enumerate(factors):
        cell = cell + f"{', ' if index else ''}{name}=" + text[name]
    cells = pd.DataFrame({name: text[name] for name in factors}, trials.index).set_axis(cell)[
        ~cell.duplicated().to_numpy()
    ]
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"The factors {listed(factors)} make {len(cells)} conditions, more than the limit of {MAX_CELLS}; "
            "pool some with --pool, or select with --where."
        )
    if factors:
        cells = cells.sort_values(
            factors, key=lambda c: to_numbers(c) if to_numbers(c).notna().all() else c.str.lower()
        )
    return Divided(trials.assign(listener=listener, cell=cell), cells, pooled)


def cells_like(trials: pd.DataFrame, reference: Divided) -> pd.DataFrame:
    """Give a table of responses the cells of the people's study, which it must have the factors of."""
    if not reference.factors:
        return trials.assign(cell="")
    if "stimulus_number" in trials:  # a sheet of ours names them itself
        return trials[trials["cell"].isin(reference.cells.index)]
    renamed = trials.rename(
        columns={find_column(trials, name, "column in the responses"): name for name in reference.factors}
    )
    divided = _with_cells(renamed, reference.factors, [], []).trials
    cells = divided["cell"].str.casefold().map({cell.casefold(): cell for cell in reference.cells.index})
    if cells.isna().all():
        raise InputError(f"The responses share no condition with the people's ({listed(reference.cells.index)}).")
    return divided.assign(cell=cells)[np.asarray(cells.notna())]
