"""Tables as people save them (delimited text, Excel, MATLAB), read as text cells."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness._io.delimited import HEADER_WITHIN_ROWS, IsKnown, best_header, check_size, open_delimited
from earwitness._io.errors import InputError, listed
from earwitness._io.files import writing

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".mat")
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".p", ".psydat", ".joblib")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "--", ".", "?", "[]", "undefined", "<na>")
_FORMULA = r"(?=[=@\t\r]|[+-](?![\d.]+(?:e[+-]?\d+)?(?: -?[\d.]+)*$|inf$))"


def read_table(path: Path, is_known: IsKnown) -> pd.DataFrame:
    """Read a table as stripped text, indexed by its line in the file; empty cells are ''.

    The header is the row with the most names that `is_known` accepts, so titles above it are skipped.
    """
    check_size(path)
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        pickled = file.read(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
    if pickled or suffix in _PICKLE_SUFFIXES:
        raise InputError(
            f"'{path}' is a pickle, which can run code when opened; export it where it was made, "
            "with table.to_csv('trials.csv', index=False)."
        )
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"Cannot read '{path}' in that format; save it as .xlsx or CSV.")
    if suffix == ".mat":
        from earwitness._io.matlab import read_matlab_table

        return as_text(read_matlab_table(path, is_known))
    grid = _excel_grid(path, is_known) if suffix in (".xlsx", ".xlsm") else _text_grid(path, is_known)
    return _under_header(grid, path)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table in memory as `read_table` would give it."""
    columns = [_text_cells(table.iloc[:, index]) for index in range(table.shape[1])]
    text = pd.DataFrame(dict(enumerate(columns))).set_axis([str(n).strip() for n in table.columns], axis=1)
    return text.set_axis(pd.RangeIndex(1, len(table) + 1))


def _text_cells(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if column.dtype == object:
        column = column.map(lambda v: " ".join(map(str, v)) if isinstance(v, list | tuple | np.ndarray) else v)
    text = column.astype("str").fillna("").str.strip()
    return text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True) if column.dtype != "str" else text


def _text_grid(path: Path, is_known: IsKnown) -> pd.DataFrame:
    stream, separator, header, width = open_delimited(path, is_known)
    try:
        grid = pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            names=range(width + 1),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"'{path}' has uneven rows or an unclosed quote ({str(error).strip()}).") from None
    return as_text(grid).set_axis(grid.index + header + 1)


def _excel_grid(path: Path, is_known: IsKnown) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl remarks on styles that it drops
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as an Excel workbook ({error}).") from None
    found = {
        name: best_header(sheet.head(HEADER_WITHIN_ROWS).to_numpy().tolist(), is_known)
        for name, sheet in sheets.items()
    }
    best = max(rank for rank, _ in found.values())
    names = [name for name, (rank, _) in found.items() if rank == best]
    if len(names) > 1:
        raise InputError(
            f"'{path}' has a table on each of the sheets {listed(names)}; "
            "save each as its own file, or join them on one sheet."
        )
    return as_text(sheets[names[0]]).iloc[found[names[0]][1] :]


def _under_header(grid: pd.DataFrame, path: Path) -> pd.DataFrame:
    if grid.empty:
        raise InputError(f"'{path}' holds no table.")
    names, body = grid.iloc[0].tolist(), grid.iloc[1:]
    filled = body != ""
    last_named = max(index for index, name in enumerate(names) if name or index == 0)
    overflow = filled.iloc[:, last_named + 1 :].any(axis=1)
    if overflow.any():
        raise InputError(
            f"Line {overflow.idxmax()} of '{path}' has more cells than the header has names; "
            "name every column, and quote cells that hold the separator (such as decimal commas)."
        )
    repeats_header = (body == names).all(axis=1)
    named = [index for index, name in enumerate(names) if name]
    return (
        body.loc[filled.any(axis=1) & ~repeats_header]
        .iloc[:, named]
        .set_axis([names[index] for index in named], axis=1)
    )


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(_MISSING)


def to_numbers(cells: pd.Series) -> pd.Series:
    """Text cells as numbers, with decimal commas, typeset minus signs and degree signs; others are NaN."""
    text = cells.str.replace("[−–]", "-", regex=True).str.replace(",", ".", regex=False)
    text = text.str.replace("(?i)^'|\u00a0|\\s*(°|º|deg|degrees)$", "", regex=True)
    numeric = text.str.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
    return text.where(numeric).astype("float64[pyarrow]").astype(float).copy()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write CSV in which text that a spreadsheet would run as a formula is led by an apostrophe."""

    def guarded(cells: pd.Series) -> pd.Series:
        codes, values = pd.factorize(cells)
        safe = [re.sub(f"^(?='*{_FORMULA})", "'", v) if isinstance(v, str) else v for v in values]
        return pd.Series(np.array([*safe, None], dtype=object)[codes], index=cells.index)

    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = guarded(table[name])
    safe.columns = guarded(pd.Series(table.columns))
    with writing(path) as scratch:
        safe.to_csv(scratch, index=False, float_format="%.10g", lineterminator="\n")


def unguarded(cells: pd.Series) -> pd.Series:
    """Undo the apostrophe that `write_csv` puts before formula-like text."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.map(lambda v: re.sub(f"^'(?='*{_FORMULA})", "", v), na_action="ignore").astype("str")
