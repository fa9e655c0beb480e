"""The header, the separator and the rows of a table in text. It needs no pandas, which is slow to import."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from earwitness._io.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 2_000
HEADER_WITHIN_ROWS = 50
NUMBER = re.compile(r"[-+−]?\d*[.,]?\d+([eE][-+]?\d+)?")

IsKnown = Callable[[str], bool]
Row = tuple[int, list[str]]  # the line on which it starts, and its cells


class Delimited(NamedTuple):
    """A stream that stands at the header, and the rows above that."""

    stream: io.StringIO
    separator: str
    above: list[Row]


def name_key(name: object) -> str:
    """A column's name without case, spacing or punctuation: 'Target Az' and 'target_az' agree."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def check_size(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file '{path}'.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"'{path}' is larger than the limit of {MAX_BYTES // 10**6} MB for a table.")


def check_unpacked(size: int, path: Path) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"'{path}' unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB; "
            "save the table alone, or as CSV."
        )


def check_width(columns: int, where: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{where} reaches column {columns:,}, past the limit of {MAX_COLUMNS:,}; delete what is not needed."
        )


def read_text(path: Path) -> str:
    check_size(path)
    content = path.read_bytes()
    return (content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""


def known_names(names: Iterable[object], is_known: IsKnown) -> int:
    texts = {str(name).strip() for name in names}
    return len({name_key(text) for text in texts if text and not NUMBER.fullmatch(text) and is_known(text)})


def best_header(rows: Iterable[Sequence[object]], is_known: IsKnown) -> tuple[tuple[int, int], int]:
    """The rank and the index of the row with the most known names or, failing any, the most cells."""

    def rank(row: Sequence[object]) -> tuple[int, int]:
        known = known_names(row[:MAX_COLUMNS], is_known)
        return known, 0 if known else sum(bool(str(cell).strip()) for cell in row)

    ranks = [rank(row) for row in rows] or [(0, 0)]
    return max(ranks), ranks.index(max(ranks))


def open_delimited(path: Path, is_known: IsKnown) -> Delimited:
    text = read_text(path)
    if not text.strip() or "\0" in text:
        raise InputError(f"'{path}' is empty, or is not a table in text, Excel, MATLAB or R format.")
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
    return Delimited(stream, separator, list(enumerate(rows[:header], 1)))


def text_rows(text: Delimited, path: Path, is_known: IsKnown) -> Iterator[Row]:
    """The header, then every row that is not blank."""
    csv.field_size_limit(MAX_BYTES)  # jsPsych keeps whole recordings in a cell
    lines = (line.replace("\t", " ").strip() + "\n" for line in text.stream) if text.separator == " " else text.stream
    # The blank line at the end comes out as a row of its own, unless a quote is still open.
    reader = csv.reader(itertools.chain(lines, ["\n"]), delimiter=text.separator, skipinitialspace=True)
    row = header = next(reader)
    start = first = len(text.above) + 1
    yield start, header
    needed = max((place for place, name in enumerate(header, 1) if name and is_known(name)), default=len(header))
    line = first + reader.line_num
    for row in reader:
        start, line = line, first + reader.line_num
        if line - start > 1 and _swallows_rows(row, text.separator, len(header), max(needed, 2)):
            break
        if row:
            yield start, row
    if row:
        raise InputError(
            f"Line {start} of '{path}' opens a quote (\") that swallows the rows below; close or delete it."
        )


def _swallows_rows(row: list[str], separator: str, width: int, needed: int) -> bool:
    """Whether the lines within a quoted cell are rows of the table, and not prose, HTML or JSON."""
    for place, cell in enumerate(row):
        if "\n" not in cell:
            continue
        whole = separator * place + cell + separator * (len(row) - place - 1)
        full = [line for line in whole.split("\n") if line.count(separator) == width - 1]
        if sum(not re.search(r"[<>{}]|[,;] ", line) for line in full) > 1:
            return True
        inner = (line.split(separator) for line in cell.split("\n")[1:] if not re.search("[<>{}]", line))
        if any(needed <= len(cells) <= width and any(NUMBER.fullmatch(c.strip()) for c in cells) for cells in inner):
            return True
    return False
