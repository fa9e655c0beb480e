"""Rows of cells, from text or a sheet, made into a table under their header with no row lost."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from earwitness._io.delimited import NUMBER, IsKnown, Row, check_width, known_names, name_key, open_delimited, text_rows
from earwitness._io.errors import InputError

MAX_CELLS = 200_000_000
Body = tuple[np.ndarray, np.ndarray, pa.Array]  # each row's line, the bounds of the rows, and all their cells


def gathered(rows: Iterator[Row]) -> Body:
    lines, ends, cells = [], [0], []
    for line, row in rows:
        cells += row
        lines.append(line)
        ends.append(len(cells))
    return np.array(lines, int), np.array(ends), pa.array(cells, pa.large_string())


def _split(text: str, separator: str, first_line: int) -> Body | None:
    """The same several times as fast, unless a quote does more than wrap one plain cell."""
    rows = pc.split_pattern(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten(), separator)
    cells = rows.flatten()
    if quotes := text.count('"'):
        wrapped = cells.filter(pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"')))
        if quotes != 2 * len(wrapped) or pc.any(pc.equal(wrapped, '"')).as_py():
            return None
        cells = pc.ascii_trim(cells, '"')
    return np.arange(len(rows)) + first_line, rows.offsets.to_numpy(), cells


class Grid:
    """The rows under a header. Their cells lie end to end, so that short rows take no room."""

    def __init__(self, header: Row, body: Body, where: str, unit: str = "Line") -> None:
        self.where, self.unit, self.header_line = where, unit, header[0]
        self.names = [name.strip() for name in header[1]]
        self.width = max((place for place, name in enumerate(self.names, 1) if name), default=0)
        self.lines, ends, cells = body
        if len(self.lines) * self.width > MAX_CELLS:
            raise InputError(f"The table in {where} has more than the limit of {MAX_CELLS:,} cells; split it.")
        self.starts, self.counts, self.cells = ends[:-1], np.diff(ends), pc.utf8_trim_whitespace(cells)
        self.filled = pc.not_equal(self.cells, "")
        self.keep(self.count(self.filled) > 0)

    def keep(self, rows: np.ndarray) -> None:
        self.lines, self.starts, self.counts = self.lines[rows], self.starts[rows], self.counts[rows]

    def at(self, line: int) -> str:
        return f"{self.unit} {line} of {self.where}"

    def row(self, index: int) -> list[str]:
        return self.cells.slice(self.starts[index], self.counts[index]).to_pylist()

    def column(self, place: int) -> pd.Series:
        return pd.Series(
            self.cells.take(pa.array(self.starts + place, mask=place >= self.counts)).fill_null(""), dtype="str"
        )

    def count(self, cells: pa.Array, from_place: int = 0) -> np.ndarray:
        """How many of each row's cells are true."""
        total = np.concatenate([[0], np.cumsum(cells)])
        return total[self.starts + self.counts] - total[self.starts + np.minimum(from_place, self.counts)]

    def table(self, above: Sequence[Row], is_known: IsKnown, notes: list[str]) -> pd.DataFrame:
        self.keep(~self._repeated_headers(is_known))
        if (self.counts > self.width).any() and (overflow := self.count(self.filled, self.width) > 0).any():
            raise InputError(
                f"{self.at(self.lines[overflow][0])} has more cells than the header has names; "
                "name every column, and quote cells that hold the separator (such as decimal commas)."
            )
        if len(self.lines):
            self._check_above(above, self.row(0), is_known, notes)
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
        alike = self.count(pc.is_in(self.cells, pa.array(names, pa.large_string()))) >= min(2, self.width)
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
    rows = text_rows(text, path, is_known)
    header = next(rows)
    check_width(len(header[1]), f"Line {header[0]} of '{path}'")
    start, rest = text.stream.tell(), text.stream.read()
    text.stream.seek(start)
    first_line = header[0] + 1 + "".join(header[1]).count("\n")
    body = (text.separator != " " and _split(rest, text.separator, first_line)) or gathered(rows)
    grid, quoted = Grid(header, body, f"'{path}'"), bool(re.match(r'"\d+"', rest))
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
