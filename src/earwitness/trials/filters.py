"""Row filters such as `phase != practice`. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Iterator

import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, unknown_name
from earwitness._io.tables import to_numbers
from earwitness.trials.rows import FILE, SHEET, Reading

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CLAUSE = re.compile(r"(.+?)\s*(==|!=|<=|>=|=|<|>|\snot in\s|\sin\s)\s*(.+)")


def _clauses(condition: str) -> Iterator[re.Match[str]]:
    for clause in re.split(r"\s+(?:and|&)\s+", condition.strip()):
        if not (parts := _CLAUSE.fullmatch(clause)):
            raise InputError(f"Cannot read the filter '{clause}'; write it like 'phase != practice' or 'block > 1'.")
        yield parts


def columns_of(condition: str) -> set[str]:
    return {name_key(parts[1]) for parts in _clauses(condition)}


def mismatches(table: pd.DataFrame, condition: str, reading: Reading, borrowed: bool) -> tuple[pd.Series, str]:
    """The rows that fail clauses like `block > 1` or `device in open, quest`, joined by `and`; and that as a reason."""
    keep, reason = pd.Series(True, table.index), f"not matching '{condition}'"
    for parts in _clauses(condition):
        name, relation = reading.column(table.columns, parts[1].strip("`'\" ")), parts[2].strip()
        if table.get("listener", table[FILE]).groupby(table[name]).nunique().max() == 1 < table[name].nunique():
            is_alone = table[name].groupby(table.get("listener", table[FILE])).nunique().max() == 1
            reason = f"of listeners whom a filter on '{parts[1]}' leaves out" if is_alone else reason
        if name in (FILE, SHEET) and reason.startswith("not"):  # these are often named after people
            reason = f"that a filter on '{parts[1]}' leaves out"
        values = parts[3].strip("[]()").split(",") if relation.endswith("in") else [parts[3]]
        wanted = pd.Series([value.strip("'\" ") for value in values], dtype="str")
        cells, numbers = table[name], to_numbers(wanted)
        if relation in _ORDER:
            if numbers.isna().any() or to_numbers(cells).isna().all():
                raise InputError(f"The filter '{parts[0]}' orders values that are not numbers.")
            keep &= _ORDER[relation](to_numbers(cells), numbers[0])
            continue
        found = pd.Series(False, table.index)
        for text, number in zip(wanted, numbers, strict=True):
            equal = cells.str.lower() == text.lower() if pd.isna(number) else to_numbers(cells) == number
            if not (equal.any() or borrowed):  # a misspelt value would otherwise keep or drop everything in silence
                raise unknown_name(f"value of '{name}'", text, cells.unique()[:100])
            found |= equal
        keep &= ~found if relation in ("!=", "not in") else found
    return ~keep, reason
