"""Finding the header and the separator of a table in text. It needs no pandas, which is slow to import."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from earwitness._io.errors import InputError

MAX_BYTES = 1_000_000_000
HEADER_WITHIN_ROWS = 50

IsKnown = Callable[[str], bool]


class Delimited(NamedTuple):
    """A stream that stands at the header, the lines above that, and the most cells in its first rows."""

    stream: io.StringIO
    separator: str
    lines_above: int
    width: int


def name_key(name: object) -> str:
    """A column's name without case, spacing or punctuation: 'Target Az' and 'target_az' agree."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def check_size(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file '{path}'.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"'{path}' is larger than the limit of {MAX_BYTES // 10**6} MB for a table.")


def read_text(path: Path) -> str:
    check_size(path)
    content = path.read_bytes()
    return (content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


def best_header(rows: Iterable[Sequence[object]], is_known: IsKnown) -> tuple[tuple[int, int], int]:
    """The rank and the index of the row with the most known names or, failing any, the most cells."""

    def rank(row: Sequence[object]) -> tuple[int, int]:
        names = [text for cell in row if (text := str(cell).strip())]
        known = len({name_key(name) for name in names if is_known(name)})
        return known, 0 if known else len(names)

    ranks = [rank(row) for row in rows] or [(0, 0)]
    return max(ranks), ranks.index(max(ranks))


def open_delimited(path: Path, is_known: IsKnown) -> Delimited:
    text = read_text(path)
    if not text.strip() or "\0" in text:
        raise InputError(f"'{path}' is empty, or is not a table in text, Excel or MATLAB format.")
    stream = io.StringIO(text, newline=None)
    lines = [stream.readline()[:100_000] for _ in range(HEADER_WITHIN_ROWS)]

    def split(separator: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]

    tried = {each: split(each) for each in ",;\t|" if each == "," or any(each in line for line in lines)}
    found = {separator: best_header(rows, is_known) for separator, rows in tried.items()}
    separator = max(found, key=lambda each: found[each][0])
    header, rows = found[separator][1], tried[separator]
    if len(rows[header]) < 2:
        separator, rows = " ", split(" ")
        header = best_header(rows, is_known)[1]
    stream.seek(0)
    for _ in range(header):
        stream.readline()
    return Delimited(stream, separator, header, max(len(row) for row in rows[header:]))
