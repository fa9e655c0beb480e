"""Rows of cells, from text or a sheet, made into a table under their header with no row lost."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness._io.delimited import NUMBER, IsKnown, Row, check_width, known_names, name_key, open_delimited, text_rows
from earwitness._io.errors import InputError

MAX_CELLS = 200_000_000


class Grid:
    """The rows under a header. Their cells lie end to end, so that short rows take no room."""

    def __init__(self, rows: Iterator[Row], where: str, unit: str = "Line") -> None:
        self.where, self.unit = where, unit
        self.header_line, header = next(rows)
        self.names = [name.strip() for name in header]
        self.width = max((place for place, name in enumerate(self.names, 1) if name), default=0)
        check_width(self.width, self.at(self.header_line))
        lines, ends = [], [0]
        self.raw: list[str] = []
        for line, row in rows:
            self.raw += row
            lines.append(line)
            ends.append(len(self.raw))
        if len(lines) * self.width > MAX_CELLS:
            raise InputError(f"The table in {where} has more than the limit of {MAX_CELLS:,} cells; split it.")
        self.lines, self.starts, self.counts = np.array(lines, int), np.array(ends[:-1], int), np.diff(ends)
        self.cells = pd.Series(self.raw, dtype="str").str.strip()

    def at(self, line: int) -> str:
        return f"{self.unit} {line} of {self.where}"

    def row(self, index: int) -> list[str]:
        return [cell.strip() for cell in self.raw[self.starts[index] : self.starts[index] + self.counts[index]]]

    def column(self, place: int) -> pd.Series:
        places = np.where(place < self.counts, self.starts + place, -1)
        return pd.Series(self.cells.array.take(places, allow_fill=True, fill_value=""))

    def count(self, cells: pd.Series, from_place: int = 0) -> np.ndarray:
        """How many of each row's cells are true."""
        total = np.concatenate([[0], np.cumsum(cells.to_numpy())])
        return total[self.starts + self.counts] - total[self.starts + np.minimum(from_place, self.counts)]

    def table(self, above: Sequence[Row], is_known: IsKnown, notes: list[str]) -> pd.DataFrame:
        filled = self.cells != ""
        keep = (self.count(filled) > 0) & ~self._repeated_headers(is_known)
        if (overflow := keep & (self.count(filled, self.width) > 0)).any():
            raise InputError(
                f"{self.at(self.lines[overflow][0])} has more cells than the header has names; "
                "name every column, and quote cells that hold the separator (such as decimal commas)."
            )
        if keep.any():
            self._check_above(above, self.row(int(keep.argmax())), is_known, notes)
        self.lines, self.starts, self.counts = self.lines[keep], self.starts[keep], self.counts[keep]
        named = [place for place, name in enumerate(self.names) if name]
        notes += [
            f"Column {place + 1} of {self.where} has no name, and was not read."
            for place in range(1, self.width)  # pandas and R number the rows in a first column with no name
            if not self.names[place] and (self.column(place) != "").any()
        ]
        table = pd.DataFrame({place: self.column(place) for place in named}, range(len(self.lines)))
        return table.set_axis([self.names[place] for place in named], axis=1).set_axis(pd.Index(self.lines))

    def _repeated_headers(self, is_known: IsKnown) -> np.ndarray:
        """Which rows repeat the header. One that names other columns is refused."""
        repeats, keys = np.zeros(len(self.lines), bool), [name_key(name) for name in self.names[: self.width]]
        names = {spelling(name) for name in self.names if name for spelling in (str, str.lower, str.upper, str.title)}
        alike = self.count(self.cells.isin(names)) >= min(2, self.width)
        for index in np.flatnonzero(alike | (np.diff(self.lines, prepend=self.header_line) > 1)).tolist():
            row = self.row(index)
            if alike[index] and [name_key(cell) for cell in row[: self.width]] == keys:
                repeats[index] = not any(row[self.width :])
            elif _is_header(row, is_known):
                raise self._two_tables(self.header_line, self.lines[index])
        return repeats

    def _check_above(self, above: Sequence[Row], first: list[str], is_known: IsKnown, notes: list[str]) -> None:
        """Titles may stand above the header, but another table or rows like those below it may not."""

        def kinds(row: list[str]) -> list[bool | None]:
            known = (cell.strip() for cell, name in zip(row, self.names, strict=False) if name and is_known(name))
            return [bool(NUMBER.fullmatch(cell)) if cell else None for cell in known]

        rows = [(line, row) for line, row in above if sum(bool(cell.strip()) for cell in row) > 1]
        for line, row in rows:
            if line < rows[-1][0] and _is_header(row, is_known) and len({*row} & {*self.names} - {""}) > 1:
                raise self._two_tables(line, self.header_line)
            if kinds(row) == kinds(first) and kinds(row).count(True) > 1:
                raise InputError(f"{self.at(line)} holds data above the header; put the header first, or delete it.")
        if rows:
            notes.append(f"{self.at(self.header_line)} is the header, and what stands above it was not read.")

    def _two_tables(self, first: int, second: int) -> InputError:
        return InputError(
            f"{self.at(second)} starts a second table, with other columns than {self.unit.lower()} {first}; "
            "give each table its own file or sheet."
        )


def _is_header(row: list[str], is_known: IsKnown) -> bool:
    return not any(map(NUMBER.fullmatch, row)) and known_names(row, is_known) > 1


def text_table(path: Path, is_known: IsKnown, notes: list[str]) -> pd.DataFrame:
    text = open_delimited(path, is_known)
    start = text.stream.tell()
    quoted = bool(re.match(r'".*\n"\d+"', text.stream.readline() + text.stream.readline()))
    text.stream.seek(start)
    grid = Grid(text_rows(text, path, is_known), f"'{path}'")
    if _has_row_names(grid, text.separator, quoted):
        notes.append(f"The first cell of each row of '{path}' has no column name, and is taken as R's row name.")
        grid.starts, grid.counts = grid.starts + 1, grid.counts - 1
    if text.separator == " " and (short := grid.counts < grid.width).any():
        raise InputError(
            f"{grid.at(grid.lines[short][0])} has fewer cells than the header has names, and spaces do not show "
            "which are empty; write NA in empty cells, or save it as CSV."
        )
    return grid.table(text.above, is_known, notes)


def _has_row_names(grid: Grid, separator: str, quoted: bool) -> bool:
    """R's write.table leads each row with its number, unique and quoted by default, and gives that no header."""
    if not len(grid.lines) or (grid.counts != len(grid.names) + 1).any() or not all(grid.names):
        return False
    first, filled = grid.column(0), grid.column(grid.width) != ""
    if not (first.is_unique and first.str.fullmatch(r"[1-9]\d*").all() and (filled.any() if quoted else filled.all())):
        return False
    decimal_comma = re.compile(r"(^|,)[-+−–]?\d+,\d[^,.]*(,|$)")
    rows = (",".join(grid.row(index)) for index in range(len(first)))
    return quoted or ((first == "1").any() and not (separator == "," and all(map(decimal_comma.search, rows))))
