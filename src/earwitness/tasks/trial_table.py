"""The trial table, which people and models alike produce.

A trial with several sources keeps them in one cell, as a tuple. `response_status` tells an answer of "nothing"
from collections.abc import Iterable
from collections.abc import Iterable
from a missed trial, since both leave the response cell empty.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd

FORMAT_VERSION = 1
HUMAN = "human"
ANSWERED, NOTHING, MISSED = "answered", "nothing", "missed"


def as_tuples(cells: Iterable) -> list[tuple]:
    """Each trial's sources, whether the column holds one a trial or several."""
    return [cell if isinstance(cell, tuple) else () if pd.isna(cell) or cell == "" else (cell,) for cell in cells]


def tuples_of(values: np.ndarray) -> list[tuple[float, ...]]:
    """A cell for each row of a padded array, from left to right."""
    return [tuple((np.sort(row[np.isfinite(row)]) + 0.0).tolist()) for row in values]


def padded(cells: pd.Series) -> np.ndarray:
    """Numbers as `[trials, most sources]`, padded with NaN."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float)[:, None]
    codes, distinct = pd.factorize(cells)
    sources = as_tuples(distinct)
    numbers = np.full((len(sources) + 1, max(map(len, sources), default=0) or 1), np.nan)
    for row, values in zip(numbers, sources, strict=False):
        row[: len(values)] = values
    return numbers[codes]


def source_counts(cells: pd.Series) -> np.ndarray:
    return np.isfinite(padded(cells)).sum(axis=1)


def is_empty(cells: pd.Series) -> pd.Series:
    return cells.isna() | (cells.map(lambda cell: cell in ((), "")) if cells.dtype == object else cells == "")


def scored(trials: pd.DataFrame) -> pd.DataFrame:
    """Missed trials are left out, never read as an answer."""
    return trials[trials["response_status"] != MISSED] if "response_status" in trials else trials


def crossed(repeats: int = 1, **factors: Sequence | np.ndarray) -> pd.DataFrame:
    """Every combination of the factors' levels, as a design.

    Parameters
    ----------
    repeats : int, default 1
        The trials of each combination, which stand in adjacent rows.
    **factors : sequence
        Each column's levels. Several sources in one trial are a tuple.

    Returns
    -------
    pandas.DataFrame
        One row a trial.

    Examples
    --------
    >>> ew.crossed(2, target_azimuth=[-30, 30], snr_db=[0, 10]).shape
    (8, 2)
    """
    conditions = pd.DataFrame(product(*factors.values()), columns=list(factors))
    return conditions.iloc[np.repeat(np.arange(len(conditions)), repeats)].reset_index(drop=True)


def label(value: object) -> str:
    """A condition as text, the same whether it was held as 15, 15.0 or '15'."""
    if isinstance(value, tuple):
        return " ".join(map(label, value))
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value + 0.0:.10g}" if isinstance(value, int | float | np.number) else str(value)
