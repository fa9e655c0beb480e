"""Tables in MATLAB files: a table, a struct array, or a struct of equally long vectors."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, listed


def read_matlab_table(path: Path, is_known: Callable[[str], bool]) -> pd.DataFrame:
    """The one table in the file that has the most column names that we know."""
    try:
        with warnings.catch_warnings(action="ignore"):  # matio sets a pandas option that is deprecated
            from matio import load_from_mat

            variables = {name: value for name, value in load_from_mat(str(path)).items() if not name.startswith("__")}
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as a MATLAB file ({error}).") from None
    tables = dict(_tables("the variables themselves", variables))
    known = {name: sum(is_known(str(column)) for column in table) for name, table in tables.items()}
    best = [name for name in tables if known[name] == max(known.values())]
    if len(best) != 1:
        found = (
            f"several tables ({listed(best)}); save one to a file" if best else "no table or struct with named columns"
        )
        raise InputError(f"'{path}' holds {found}.")
    return tables[best[0]]


def _tables(name: str, value: object) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, pd.DataFrame):
        yield name, value
    elif isinstance(value, np.ndarray) and value.dtype.names:
        records = [{field: record[field] for field in value.dtype.names} for record in value.ravel()]
        if len(records) == 1:
            yield from _tables(name, records[0])
        elif records:
            yield (name, _from_records([{field: _values(cell) for field, cell in each.items()} for each in records]))
    elif isinstance(value, dict):
        nested = [found for field, inner in value.items() for found in _tables(field, inner)]
        yield from nested
        columns = {field: _values(inner) for field, inner in value.items() if field not in dict(nested)}
        rows = max(map(len, columns.values()), default=0)
        if rows > 1:
            yield name, _from_vectors(columns, rows)


def _values(array: object) -> list:
    """An array as a flat list; a cell array gives one entry a cell."""
    flat = np.ravel(np.asarray(array))
    return [_cell(_values(each)) if isinstance(each, np.ndarray) else each for each in flat.tolist()]


def _cell(values: list) -> object:
    return values[0] if len(values) == 1 else values or None


def _from_vectors(columns: dict[str, list], rows: int) -> pd.DataFrame:
    """Vectors of the full length are columns, and single values hold for every row."""
    return pd.DataFrame(
        {name: values * (rows // len(values)) for name, values in columns.items() if len(values) in (1, rows)}
    )


def _from_records(records: list[dict[str, list]]) -> pd.DataFrame:
    """A record is a trial, unless its vectors are too long to list one trial's sources: then it is a listener."""
    lengths = [max(map(len, record.values())) for record in records]
    if min(lengths) > 8:
        return pd.concat(
            _from_vectors(record, rows).assign(record=number)
            for number, (record, rows) in enumerate(zip(records, lengths, strict=True), 1)
        )
    return pd.DataFrame([{field: _cell(values) for field, values in record.items()} for record in records])
