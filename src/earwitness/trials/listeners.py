"""Who gave each trial of a lab's table."""

import pandas as pd

from earwitness._io.errors import InputError
from earwitness.tasks.coding import is_no_label, on_distinct, refusal, spelling
from earwitness.trials.roles import is_doubtful_listener, named_roles
from earwitness.trials.rows import FILE, SHEET, Reading

_ENOUGH_TO_BE_A_COPY = 10


def read_listeners(table: pd.DataFrame, everything: pd.DataFrame, reading: Reading) -> pd.Series:
    """`everything` still has the rows that are no trials, on one of which jsPsych often records the participant."""
    column, options = reading.columns.get("listener"), reading.options
    if column is None:
        if SHEET in table and "listener" not in named_roles(options.columns):
            raise InputError(
                f"{reading.origin} has trials on several sheets, and no listener column; declare --column "
                f"listener={SHEET} if each sheet is a listener, or --column listener={FILE} if each file is."
            )
        reading.notes.append("There is no listener column, so each file is one listener.")
        return table[FILE]
    given = everything["listener"].mask(everything["listener"].isin(["", "null", "undefined"]))
    by_file = given.groupby(level=0)
    counts = by_file.transform("nunique")
    given = given.fillna(by_file.transform("first").where(counts == 1)).fillna(everything[FILE].where(counts == 0))
    given = on_distinct(given.loc[table.index].rename(column), lambda ids: ids.str.normalize("NFKC"))
    if given.isna().any():
        raise refusal(given.fillna(""), given.isna(), "leaves a trial with no listener")
    if column == "source_record" and table[FILE].nunique() > 1:
        given = table[FILE] + "/" + given
    if is_doubtful_listener(column) and "listener" not in named_roles(options.columns):
        _check_are_people(given, table)
    ids = given.drop_duplicates().sort_values()
    same = ids.groupby(spelling(ids).to_numpy()).transform("first")
    if (same != ids).any() and not options.ids:
        twin = same[same != ids].iloc[0]
        way_out = "declare --ids any-case if they are one listener, or --ids exact if they are two"
        raise refusal(ids, same != ids, f"differs from '{twin}' only in how it is written; {way_out}")
    listeners = given.map(dict(zip(ids, same, strict=True))) if options.ids == "any-case" else given
    _check_once(listeners, table, reading)
    return listeners


def _check_are_people(ids: pd.Series, table: pd.DataFrame) -> None:
    """A column such as `ID` may as well number the stimuli or the rows."""
    targets = table.filter(regex="^(target_|level$)")
    one_target_each = len(targets.drop_duplicates()) > 1 and targets.groupby(ids).nunique().max(axis=None) == 1
    in_each_file = ids.groupby(level=0).nunique().min() > 1 and table[FILE].groupby(ids).nunique().min() > 1
    if one_target_each or in_each_file:
        raise InputError(
            f"'{ids.name}' could name the listeners or the stimuli; declare --column listener={ids.name}, or "
            f"--column listener={FILE} if each file is one listener."
        )


def _check_once(listeners: pd.Series, table: pd.DataFrame, reading: Reading) -> None:
    """Rows that were pasted in twice repeat even their trial numbers or times, which no second run would."""
    others = table.columns.difference([*reading.columns, FILE, SHEET])
    if not len(others):
        return
    again = table.duplicated()
    for listener, share in again.groupby(listeners).mean().items():
        first = table.loc[(listeners == listener) & ~again, others] if share == 0.5 else table.iloc[:0]
        if len(first) >= _ENOUGH_TO_BE_A_COPY and any(
            first[n].is_unique and not is_no_label(first[n]).any() for n in first
        ):
            raise refusal(
                listeners, again & (listeners == listener), "has every row twice, from here on; remove the copy"
            )
