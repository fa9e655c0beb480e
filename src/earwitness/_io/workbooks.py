"""The sheets of an Excel workbook, read cell by cell, so that a stray cell far away costs nothing."""

import bisect
import itertools
import warnings
import zipfile
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from earwitness._io.delimited import HEADER_WITHIN_ROWS, IsKnown, Row, best_header, check_unpacked, check_width
from earwitness._io.errors import InputError
from earwitness._io.grids import Grid, gathered

Sheet = dict[int, dict[int, str]]  # the filled cells, by row and column
_UNCALCULATED = "#UNCALCULATED!"


class _Parser(WorkSheetParser):
    """openpyxl's own rows are padded to the farthest cell, and show a formula with no value as empty."""

    never_calculated = False  # such a workbook may hold 0 in place of each formula's value

    def parse_cell(self, element: Any) -> dict:
        cell = super().parse_cell(element)
        unset = cell["data_type"] == "n" and (cell["value"] is None or (self.never_calculated and cell["value"] == 0))
        return cell | {"value": _UNCALCULATED} if unset and element.find(FORMULA_TAG) is not None else cell


def read_sheets(path: Path) -> dict[str, Sheet]:
    """The sheets that are not empty."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # on styles that openpyxl drops
            archive = zipfile.ZipFile(file)
            check_unpacked(sum(member.file_size for member in archive.infolist()), path)
            never_calculated = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
            sheets = {sheet.title: _cells(sheet, never_calculated) for sheet in book.worksheets}
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as an Excel workbook ({error}).") from None
    return {name: rows for name, rows in sheets.items() if rows}


def _cells(sheet: Any, never_calculated: bool) -> Sheet:
    book, rows = sheet.parent, {}
    with sheet._get_source() as source:
        parser = _Parser(source, sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        parser.never_calculated = never_calculated
        for number, cells in parser.parse():
            if row := {cell["column"]: text for cell in cells if (text := _text(cell["value"]))}:
                rows[number] = row
    numbers = sorted(rows)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():  # a label that spans several rows
        if label := rows.get(merged.min_row, {}).get(merged.min_col):
            for number in numbers[bisect.bisect(numbers, merged.min_row) : bisect.bisect(numbers, merged.max_row)]:
                rows[number][merged.min_col] = label
    return rows


def _text(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def sheet_header(sheet: Sheet, is_known: IsKnown) -> tuple[tuple[int, int], int]:
    return best_header((list(row.values()) for row in itertools.islice(sheet.values(), HEADER_WITHIN_ROWS)), is_known)


def sheet_table(sheet: Sheet, where: str, is_known: IsKnown, notes: list[str]) -> pd.DataFrame:
    def padded(number: int) -> Row:
        row, width = sheet[number], max(sheet[number])
        check_width(width, f"Row {number} of {where}")
        return number, [row.get(column, "") for column in range(1, width + 1)]

    rows = map(padded, sheet)
    above = list(itertools.islice(rows, sheet_header(sheet, is_known)[1]))
    table = Grid(next(rows), gathered(rows), where, "Row").table(above, is_known, notes)
    for name, cells in table.items():
        if is_known(str(name)) and (unset := cells == _UNCALCULATED).any():
            raise InputError(
                f"Row {unset.idxmax()} of {where} has a formula with no stored value under '{name}'; "
                "open the workbook in Excel and save it again."
            )
    return table
