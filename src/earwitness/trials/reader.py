"""A lab's trial table, read into ours."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed, unknown_name
from earwitness._io.files import PathLike, check_format
from earwitness._io.tables import TABLE_SUFFIXES, as_text, read_table, to_numbers, unguarded
from earwitness.tasks.trial_table import ANSWERED, FORMAT_VERSION, MISSED, NOTHING, cell_numbers
from earwitness.trials import filters, values
from earwitness.trials.columns import BEHIND_LATERAL, CHOICES, ROLES, assign_roles, is_known

MAX_TRIALS = 20_000_000
HORIZONTAL_WITHIN_DEG = 2.5
_SUMMARY = r"((grand|sub) ?)?(totals?|sum|mean|average|median|stdev)[:.]?"
Parts: TypeAlias = dict[str, pd.DataFrame]
Source: TypeAlias = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]


@dataclass
class Reading:
    """How a table was read. It travels in the `attrs` of the trials."""

    origin: str
    rows: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_trials(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    positive: Literal["right", "left"] = "right",
    units: Literal["degrees", "radians"] | None = None,
    layout: PathLike | Mapping | None = None,
    elevation: Literal["horizontal", "lateral"] = "horizontal",
    where: str | Sequence[str] = (),
    missing: Sequence[str | float] = (),
    lenient: bool = False,
) -> pd.DataFrame:
    """Read a lab's trials into earwitness's columns and conventions. Other columns are kept as text.

    Parameters
    ----------
    source : a CSV, TSV, Excel or MATLAB file, a folder or list of them, or a DataFrame. Without a listener
        column, each file is one listener.
    columns : the table's name for each role that is not recognised, like `{"target_azimuth": "pos"}`.
    positive : the side on which the table's azimuths are positive.
    units : needed for radians, and for degrees that look like radians or loudspeaker numbers.
    layout : the directions of loudspeaker labels, as a mapping or a table of `label` and `azimuth`.
    elevation : keep only `horizontal` targets, or keep all and score the `lateral` angle.
    where : filters on the table's own columns, like `"phase != practice"`.
    missing : the lab's own codes for no answer, like 999.
    lenient : ignore `columns` and `where` that name columns which this table lacks, as a model's answers may.
    """
    for name, value, allowed in [
        ("side for --positive", positive, ("right", "left")),
        ("units", units or "degrees", ("degrees", "radians")),
        ("rule for --elevation", elevation, ("horizontal", "lateral")),
    ]:
        if value not in allowed:
            raise unknown_name(name, value, allowed)
    convention = values.AngleConvention(positive, units, None if layout is None else values.load_layout(layout))
    table, reading = load_rows(source, list((columns or {}).values()), partial(_alike, declared=columns or {}))
    if "format_version" in table:  # a sheet of ours is in our conventions, whatever the lab's are
        for version in table["format_version"].unique():
            check_format(version, FORMAT_VERSION, reading.origin)
        table, columns, convention = table.apply(unguarded), None, values.AngleConvention(units="degrees")
        where = ()
    where, present = ([where] if isinstance(where, str) else where, {name_key(name) for name in [*table, *ROLES]})
    if lenient:
        columns = {role: name for role, name in (columns or {}).items() if name_key(name) in present}
        where = [condition for condition in where if filters.columns_of(condition) <= present]
    roles = assign_roles(table, columns or {}, reading.origin)
    reading.columns = dict(roles)

    def leave_out(trials: pd.DataFrame, rows: pd.Series, reason: str) -> pd.DataFrame:
        if rows.any():
            reading.left_out[reason] = int(rows.sum())
        if rows.all():
            raise InputError(f"No trial of {reading.origin} is left after leaving out the rows {reason}.")
        return trials[~rows]

    for condition in where:
        named = table.assign(**{role: table[name] for role, name in roles.items() if role not in table})
        table = leave_out(table, ~filters.matches(named, condition), f"not matching '{condition}'")
    scored = [
        name
        for role, name in roles.items()
        if role.startswith("target") and role.replace("target", "response") in roles and "elevation" not in role
    ]
    table = leave_out(table, table[scored].apply(values.blank).all(axis=1), "with no target (instructions or breaks)")
    labelled = table[[table.columns[0], roles.get("listener", table.columns[0])]]
    summaries = labelled.apply(lambda cells: cells.str.fullmatch(_SUMMARY, case=False)).any(axis=1)
    table = leave_out(table, summaries, "that sum up others (totals or means)")
    trials = _convert(table, roles, convention, [str(code) for code in missing], reading)
    if "target_elevation" in trials:
        if elevation == "horizontal":
            raised = pd.Series(
                (np.abs(cell_numbers(trials["target_elevation"])) > HORIZONTAL_WITHIN_DEG).any(axis=1), trials.index
            )
            trials = leave_out(
                trials, raised, "with a target off the horizontal plane (--elevation lateral keeps them)"
            )
        else:
            trials = _as_lateral(trials, reading)
    trials = trials.reset_index(drop=True)
    trials.attrs["reading"] = reading
    return trials


def load_rows(
    source: Source, declared: Sequence[str], align: Callable[[Parts], Parts] = dict
) -> tuple[pd.DataFrame, Reading]:
    """All rows as text, indexed by the file and line that each came from."""
    keys, parts = {name_key(name) for name in declared}, {}
    for number, each in enumerate([source] if isinstance(source, str | os.PathLike | pd.DataFrame) else source, 1):
        if isinstance(each, pd.DataFrame):
            parts[f"table {number}"] = as_text(each.reset_index() if any(each.index.names) else each)
            continue
        for path in _files(Path(each)):
            parts[str(path)] = read_table(path, lambda name: is_known(name) or name_key(name) in keys)
    if not parts:
        raise InputError("No trial table was given.")
    spellings: dict[str, str] = {}
    for name, part in parts.items():
        column_keys = pd.Index([name_key(column) or column for column in part])
        if part.empty:
            raise InputError(f"'{name}' has a header but no trials.")
        if any(is_known(column) for column in part.columns[column_keys.duplicated()]):
            raise InputError(
                f"'{name}' has two columns called '{part.columns[column_keys.duplicated()][0]}'; rename one."
            )
        part = part.loc[:, ~column_keys.duplicated()]
        part = part.rename(columns=lambda column: spellings.setdefault(name_key(column) or column, column))
        parts[name] = part
    labelled = (part.assign(_file=name, _line=part.index) for name, part in align(parts).items())
    table = pd.concat(labelled, ignore_index=True)
    if len(table) > MAX_TRIALS:
        raise InputError(f"The table has {len(table):,} rows, more than the limit of {MAX_TRIALS:,}.")
    origin = f"'{Path(next(iter(parts))).name}'" if len(parts) == 1 else f"{len(parts)} files"
    lines = table.pop("_line")
    table = table.fillna("")
    table.index = pd.MultiIndex.from_arrays([table.pop("_file"), lines])
    return table, Reading(origin, len(table))


def _alike(parts: Parts, declared: Mapping[str, str]) -> Parts:
    """Where files name their columns differently, give each role the first file's name for it."""
    if len({frozenset(part.columns) for part in parts.values()}) == 1:
        return parts
    names: dict[str, str] = {}
    aligned = {}
    for file, part in parts.items():
        here = {role: name for role, name in declared.items() if name_key(name) in map(name_key, part.columns)}
        renamed = {name: names.setdefault(role, name) for role, name in assign_roles(part, here, f"'{file}'").items()}
        displaced = [new for old, new in renamed.items() if new != old and new in part and new not in renamed]
        aligned[file] = part.drop(columns=displaced).rename(columns=renamed)
    return aligned


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in TABLE_SUFFIXES and not file.name.lower().startswith((".", "~$", "readme", "licen"))
    )
    if not found:
        raise InputError(f"The folder '{path}' holds no tables ({listed(TABLE_SUFFIXES, 9)}).")
    return found


def where_in_file(rows: pd.Series) -> str:
    file, line = rows.idxmax()
    return f"Line {line} of '{file}'"


def _listeners(table: pd.DataFrame, column: str | None, reading: Reading) -> pd.Series:
    files = table.index.get_level_values(0)
    names = {file: Path(file).stem for file in files.unique()}
    names = names if len(set(names.values())) == len(names) else {file: file for file in names}
    by_file = pd.Series(files.map(names), table.index, dtype="str")
    if column is None:
        reading.notes.append("There is no listener column, so each file is one listener.")
        return by_file
    given = table[column].mask(table[column] == "")
    per_file = given.groupby(level=0)
    # jsPsych often records the participant on one row only.
    given = given.fillna(per_file.transform("first").where(per_file.transform("nunique") == 1))
    given = given.fillna(by_file.where(per_file.transform("nunique") == 0))
    if given.isna().any():
        raise InputError(f"{where_in_file(given.isna())} has a target but no listener in the column '{column}'.")
    codes, spellings = pd.factorize(given, sort=True)
    return (
        pd.Series(spellings)
        .groupby(values.spelling_key(pd.Series(spellings)))
        .transform("first")
        .iloc[codes]
        .set_axis(table.index)
    )


def _convert(
    table: pd.DataFrame,
    roles: Mapping[str, str],
    convention: values.AngleConvention,
    missing: Sequence[str],
    reading: Reading,
) -> pd.DataFrame:
    cells = {
        role: table[name].mask(values.blank(table[name], missing if role.startswith("response") else ()), "")
        for role, name in roles.items()
        if role != "listener"
    }
    for role in (role for role in cells if role.startswith("response") and "elevation" not in role):
        for file, filled in (cells[role] != "").groupby(level=0).any().items():
            if not filled and (cells[role] != "").any():
                raise InputError(
                    f"'{file}' has no responses under '{roles[role]}'; fill them in, or leave the file out."
                )
    read = {"listener": _listeners(table, roles.get("listener"), reading)}
    for role in (role for role in cells if role.endswith(("azimuth", "elevation"))):
        side, attribute = role.split("_")
        rule = convention if attribute == "azimuth" else values.AngleConvention(units=convention.units)
        read[role] = values.read_angles(cells[role], rule, where_in_file, attribute, side == "target")
        if convention.layout and attribute == "azimuth" and any(place[1] for place in convention.layout.values()):
            read[f"{side}_elevation"] = values.read_angles(cells[role], convention, where_in_file, "elevation")
    if "target_azimuth" in read:
        given = "loudspeaker labels" if convention.layout else convention.units or "degrees"
        reading.notes.append(f"Directions are read as {given}, with 0 ahead and positive to the {convention.positive}.")
    if "response_azimuth" in read:
        values.check_pair(read["target_azimuth"], read["response_azimuth"], convention)
    if "response_category" in cells:
        several = "target_azimuth" in read and read["target_azimuth"].dtype.kind != "f"
        pair = values.read_categories(cells["target_category"], cells["response_category"], several)
        read |= dict(zip(["target_category", "response_category"], pair, strict=True))
    if "response_choice" in cells:
        read |= _choices(cells, roles)
    if "item" in cells:
        read["item"] = cells["item"]
    answers = [cells[role] for role in cells if role.startswith("response") and "elevation" not in role]
    heard_nothing = cells.get("response_azimuth", answers[0]).str.lower() == values.NOTHING_WORD
    if "response_status" in table:
        heard_nothing |= table["response_status"] == NOTHING
    missed = pd.concat([each == "" for each in answers], axis=1).all(axis=1)
    if (missed & ~heard_nothing).all():
        raise InputError(f"Every response in {reading.origin} is empty.")
    read["response_status"] = pd.Series(
        np.select([heard_nothing, missed], [NOTHING, MISSED], ANSWERED), table.index, "str"
    )
    read |= {name: to_numbers(table[name]) for name in BEHIND_LATERAL if name in table}
    others = {name: table[name] for name in table if name not in roles.values() and name not in read}
    return pd.DataFrame(read | others)


def _choices(cells: Mapping[str, pd.Series], roles: Mapping[str, str]) -> dict[str, pd.Series]:
    read = {role: values.levels(cells[role].str.lower()) for role in ("target_choice", "response_choice")}
    if set(pd.concat(read.values())) <= {"", *CHOICES}:
        read = {role: column.replace(CHOICES) for role, column in read.items()}
    options = sorted(set(read["target_choice"].unique()) - {""})
    foreign = ~read["response_choice"].isin(["", *options])
    if len(options) > 2:
        raise InputError(
            f"'{roles['target_choice']}' has more than two choices ({listed(options)}); read it as target_category."
        )
    if foreign.any() and len({*options, *read["response_choice"][foreign]}) > 2:
        raise InputError(
            f"{where_in_file(foreign)} answers '{read['response_choice'][foreign].iloc[0]}', but the choices are "
            f"{listed(options)}; if it means no answer, add --missing."
        )
    if "level" in cells:
        read["level"] = values.quantities(cells["level"])
        if (bad := read["level"].isna() & (cells["level"] != "")).any():
            raise InputError(
                f"{where_in_file(bad)} has '{cells['level'][bad].iloc[0]}' as its level, which is not a number."
            )
    return read


def _as_lateral(trials: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Score the angle from the median plane, and keep where each source really was for rendering."""
    if any(trials[column].dtype.kind != "f" for column in trials if column.endswith(("_azimuth", "_elevation"))):
        raise InputError("--elevation lateral needs one source and one response a trial.")
    if "target_azimuth" not in trials:
        return trials
    height = trials["target_elevation"].fillna(0)
    lateral = trials.assign(
        played_azimuth=trials["target_azimuth"],
        played_elevation=height,
        target_azimuth=space.Directions(trials["target_azimuth"], height).lateral_deg,
    )
    if "response_azimuth" in trials:
        if "response_elevation" not in trials:
            reading.notes.append("Responses have no elevation, so each is taken to be at its target's.")
        lateral["pointed_azimuth"] = trials["response_azimuth"]
        lateral["response_azimuth"] = space.Directions(
            trials["response_azimuth"], trials.get("response_elevation", height).fillna(height)
        ).lateral_deg
    reading.notes.append("Directions are scored as lateral angles.")
    return lateral.drop(columns=["target_elevation", "response_elevation"], errors="ignore")
