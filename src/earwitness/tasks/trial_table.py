"""The trial table, which people and models alike produce.

A trial with several sources keeps them in one cell, separated by spaces. `response_status` tells an
answer of "nothing" from a missed trial, since both leave the response cell empty.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
import pandas as pd

FORMAT_VERSION = 1
HUMAN = "human"
ANSWERED, NOTHING, MISSED = "answered", "nothing", "missed"


def to_cell(values: Iterable[float | str]) -> str:
    return " ".join(value if isinstance(value, str) else f"{value + 0.0:.6g}" for value in values)


def cell_labels(cells: pd.Series) -> list[list[str]]:
    codes, texts = pd.factorize(cells)
    lists = [str(text).split() for text in texts] + [[]]
    return [lists[code] for code in codes]


def cell_numbers(cells: pd.Series) -> np.ndarray:
    """`[trials, most sources]`, padded with NaN."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float)[:, None]
    codes, texts = pd.factorize(cells)
    lists = [str(text).split() for text in texts]
    numbers = np.full((len(lists) + 1, max(map(len, lists), default=0) or 1), np.nan)
    for row, values in zip(numbers, lists, strict=False):
        row[: len(values)] = values
    return numbers[codes]


def source_counts(cells: pd.Series) -> np.ndarray:
    return np.isfinite(cell_numbers(cells)).sum(axis=1)


def crossed(repeats: int = 1, **factors: Sequence | np.ndarray) -> pd.DataFrame:
    """Every combination of the factors' levels, with the repeats of each in adjacent rows."""
    return repeated(pd.DataFrame(product(*factors.values()), columns=list(factors)), repeats)


def repeated(conditions: pd.DataFrame, repeats: int) -> pd.DataFrame:
    return conditions.iloc[np.repeat(np.arange(len(conditions)), repeats)].reset_index(drop=True)


def label(value: object) -> str:
    """A condition as text, the same whether it was held as 15, 15.0 or '15'."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value + 0.0:.10g}" if isinstance(value, int | float | np.number) else str(value)
