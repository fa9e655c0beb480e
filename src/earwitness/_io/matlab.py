"""Tables in MATLAB files: tables, structs, cells, vectors, and matrices of listeners by trials."""

import re
import struct
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from earwitness._io.delimited import IsKnown, check_unpacked, known_names, name_key
from earwitness._io.errors import InputError, listed

RECORD = "source_record"
MOST_SOURCES = 8  # a longer vector cannot list the sources of one trial
_LISTENER = re.compile(
    "(listener|subject|subj|sub|participant|observer|ppt|pp|vp)s?(id|no|nr|num|number|code|name)?s?|[ps]?ids?"
)
_WAY_OUT = "save a table with a row for each trial and a column 'subject', and several sources as text like '-30 30'"
Fields = dict[str, np.ndarray]


def matlab_tables(path: Path, is_known: IsKnown, notes: list[str]) -> dict[str, pd.DataFrame]:
    """Each table by its variable. Where each listener has a record, `source_record` numbers them."""
    try:
        check_unpacked(_unpacked_size(path), path)
        with warnings.catch_warnings(action="ignore"):  # matio sets a pandas option that is deprecated
            from matio import load_from_mat

            variables = {name: value for name, value in load_from_mat(str(path)).items() if not name.startswith("__")}
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read '{path}' as a MATLAB file ({error}).") from None
    search = _Search(path, is_known, [])
    tables = search.tables("", {name: _plain(value) for name, value in variables.items()})
    notes += [
        f"The variable or field '{name}' of '{path}' was not read, as it has no value for each trial."
        for name in dict.fromkeys(search.unread)
    ]
    return {name or "workspace": table for name, table in tables.items()}


def _unpacked_size(path: Path) -> int:
    import h5py

    sizes = []
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
        return sum(sizes)
    with path.open("rb") as file:
        tags = {b"IM": "<II", b"MI": ">II"}.get(file.read(128)[126:])
        while tags and len(tag := file.read(8)) == 8:
            (kind, size), start = struct.unpack(tags, tag), file.tell()
            compressed = kind == 15  # then its first bytes state its full size
            sizes.append(
                struct.unpack(tags, zlib.decompressobj().decompress(file.read(1024), 8))[1] if compressed else size
            )
            file.seek(start + size)
    return sum(sizes)


def _plain(value: Any) -> Any:
    """A struct as a dict, several structs or tables as a list, and all else but a table as an array."""
    if isinstance(value, pd.DataFrame):
        return value
    array = np.asarray(value)
    if array.dtype.names:
        items = [{field: _plain(record[field]) for field in array.dtype.names} for record in array.ravel()]
    elif array.dtype == object and array.size and all(_is_record(each) or not np.size(each) for each in array.flat):
        items = [_plain(each) if np.size(each) else {} for each in array.flat]
    else:
        return array
    if not any(map(len, items)):
        return np.full(len(items), None)
    return items[0] if len(items) == 1 else _Records(items, np.squeeze(array).ndim > 1)


def _is_record(value: object) -> bool:
    return isinstance(value, pd.DataFrame) or (isinstance(value, np.ndarray) and bool(value.dtype.names))


@dataclass
class _Records:
    items: list
    is_matrix: bool


def _cell(value: Any) -> Any:
    """One value, a list of several, or None."""
    if not isinstance(value, np.ndarray):
        return value
    items = [_cell(each) for each in value.flat]
    return items[0] if len(items) == 1 else items or None


def _listener(fields: Any) -> str | None:
    return next((name for name in fields if _LISTENER.fullmatch(name_key(name))), None)


@dataclass
class _Search:
    path: Path
    is_known: IsKnown
    unread: list[str]

    def refusal(self, cause: str, way_out: str = _WAY_OUT) -> InputError:
        return InputError(f"In '{self.path}', {cause}; {way_out}.")

    def tables(self, name: str, value: Any) -> dict[str, pd.DataFrame]:
        if isinstance(value, pd.DataFrame):
            if any(
                self.is_known(str(field)) and _longest(cells.to_numpy()) > MOST_SOURCES
                for field, cells in value.items()
            ):
                return self.tables(name, {str(field): cells.to_numpy() for field, cells in value.items()})
            return {name: value}
        if isinstance(value, dict):
            return self.in_struct(name, value)
        if isinstance(value, _Records):
            return self.in_records(name, value)
        if value.dtype == object and value.ndim == 2 and min(value.shape) > 1:
            header = [_cell(each) for each in value[0]]
            if all(isinstance(each, str) for each in header) and known_names(header, self.is_known) > 1:
                return self.tables(
                    name, pd.DataFrame([list(map(_cell, row)) for row in value[1:]], columns=header, dtype=object)
                )
        return {}

    def in_struct(self, name: str, value: dict) -> dict[str, pd.DataFrame]:
        """The tables within a struct, which take its single known values, and the table that its vectors make."""
        found: dict[str, pd.DataFrame] = {}
        fields: Fields = {}
        for field, inner in value.items():
            found |= (within := self.tables(f"{name}.{field}".lstrip("."), inner))
            if not within and isinstance(inner, np.ndarray):
                fields[field] = inner
            elif not within:
                self.unread.append(field)
        shared = {field: _cell(each) for field, each in fields.items() if each.size == 1 and _listener([field])}
        found = {key: table if _listener(table) else table.assign(**shared) for key, table in found.items()}
        vectors = [field for field, each in fields.items() if each.size > 1 or _longest(each) > 1]
        if vectors and (not found or known_names(vectors, self.is_known) > 1) and known_names(vectors, self.is_known):
            return found | {name: self.from_fields(fields)}
        if not found and len(vectors) > 1 and (length := _commonest([fields[field].size for field in vectors])):
            # No name is known. The table is there so that a refusal can list its columns.
            return {name: pd.DataFrame({key: fields[key].ravel() for key in vectors if fields[key].size == length})}
        self.unread += [field for field in fields if not (found and field in shared)]
        return found

    def in_records(self, name: str, records: _Records) -> dict[str, pd.DataFrame]:
        """Records that are trials or listeners, or that each hold a listener's table."""
        structs = [each for each in records.items if isinstance(each, dict)]
        arrays = [{key: each for key, each in item.items() if isinstance(each, np.ndarray)} for item in structs]
        names = {field for record in arrays for field in record}
        nested = len(structs) < len(records.items) or any(len(a) < len(b) for a, b in zip(arrays, structs, strict=True))
        if nested and known_names(names - {_listener(names)}, self.is_known) < 2:
            tables = []
            for number, item in enumerate(records.items, 1):
                within = self.tables(name, item)
                chosen = [table for table in within.values() if known_names(table, self.is_known) > 1]
                if len(chosen) > 1 or (chosen and RECORD in chosen[0]):
                    raise self.refusal(f"record {number} of '{name}' holds several tables")
                self.unread += [f"{name}({number})"] * (not chosen)
                tables += [table.assign(**{RECORD: number}) for table in chosen]
            found = {name: pd.concat(tables)} if tables else {}
        else:
            self.unread += [
                key for item, plain in zip(structs, arrays, strict=True) for key in item if key not in plain
            ]
            found = {name: self.from_records(arrays)}
        if records.is_matrix and found and known_names(found[name], self.is_known) > 1 and not _listener(found[name]):
            raise self.refusal(f"nothing says which side of '{name}' is the listeners", "give each a field 'subject'")
        return found

    def from_fields(self, fields: Fields) -> pd.DataFrame:
        """Vectors as long as those with known names are columns, and single values hold for every row."""
        known = {name: each for name, each in fields.items() if self.is_known(name) and each.size > 1}
        listener = _listener(fields)
        if matrices := {name: each.shape for name, each in known.items() if each.squeeze().ndim > 1}:
            shape, people = next(iter(matrices.values())), fields[listener].size if listener else 0
            if len(set(matrices.values())) > 1 or len(shape) > 2:
                raise self.refusal(f"{listed(matrices)} are not matrices of one size")
            if listener not in matrices and not (people == 1 and min(shape) > MOST_SOURCES):
                if shape.count(people) != 1:
                    raise self.refusal(
                        f"nothing says which side of {listed(matrices)} ({shape[0]} by {shape[1]}) is the listeners",
                        f"add a vector 'subject' as long as that side alone, or {_WAY_OUT}",
                    )
                return self.from_records(_split(fields, shape, shape.index(people)))
        rows = _commonest([each.size for each in known.values()] or [1])
        if not rows or (listener and fields[listener].size not in (0, 1, rows)):
            sizes = listed(f"{name} has {each.size}" for name, each in known.items())
            raise self.refusal(f"the vectors differ in length ({sizes})", "give each one value for each trial")
        columns = {name: each.ravel() for name, each in fields.items() if each.size in (1, rows)}
        self.unread += [name for name in fields if name not in columns]
        for name, each in columns.items():  # a character for each trial, like 'LRRL...'
            text = _cell(each) if each.size == 1 and name != listener else None
            if isinstance(text, str) and len(text) == rows > max(MOST_SOURCES, 2 * len(set(text))):
                columns[name] = np.array(list(text))
        if any(self.is_known(name) and _longest(each) > 1 for name, each in columns.items()):
            return self.from_records(
                [{name: np.ravel(each[row % each.size]) for name, each in columns.items()} for row in range(rows)]
            )
        return pd.DataFrame(
            {
                name: np.resize(pd.Series(map(_cell, each)) if each.dtype == object else each, rows)
                for name, each in columns.items()
            }
        )

    def from_records(self, records: list[Fields]) -> pd.DataFrame:
        """A record is a trial, whose vectors list its sources, or a listener, whose vectors list trials."""
        listener = _listener({name for record in records for name in record})
        sizes = [
            {each.size for name, each in record.items() if self.is_known(name) and name != listener}
            for record in records
        ]
        longest = max(max(each, default=0) for each in sizes)
        people = {str(_cell(record.get(listener or ""))) for record in records}
        if longest > MOST_SOURCES or (longest > 1 and listener and len(people) == len(records)):
            filled = {number: record for number, record in enumerate(records, 1) if any(sizes[number - 1])}
            self.unread += [f"record {number}" for number in range(1, len(records) + 1) if number not in filled]
            return pd.concat(self.from_fields(record).assign(**{RECORD: number}) for number, record in filled.items())
        always_paired = all(len(each - {1}) == 1 and 0 not in each for each in sizes)
        if always_paired and (not listener or longest > MOST_SOURCES / 2):
            raise self.refusal("each record's short vectors could be one trial's sources or one listener's trials")
        large = {name for record in records for name, each in record.items() if each.size > MOST_SOURCES}
        self.unread += sorted(large)
        cells = [{name: _cell(each) for name, each in record.items() if name not in large} for record in records]
        return pd.DataFrame(cells, dtype=object)


def _longest(cells: np.ndarray) -> int:
    return max(map(np.size, cells.flat), default=0) if cells.dtype == object else 1


def _commonest(lengths: list[int]) -> int | None:
    (length, count), *others = Counter(lengths).most_common(2)
    return None if others and others[0][1] == count else length


def _split(fields: Fields, shape: tuple[int, ...], axis: int) -> list[Fields]:
    """A record for each listener, who lie along an axis of the matrices. Vectors of trials are shared by all."""

    def own(values: np.ndarray, index: int) -> np.ndarray:
        if values.shape == shape:
            return values.take(index, axis)
        return values.ravel()[index : index + 1] if values.size == shape[axis] else values

    return [{name: own(values, index) for name, values in fields.items()} for index in range(shape[axis])]
