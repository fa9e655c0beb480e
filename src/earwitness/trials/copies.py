"""Files and sheets that repeat others: a second export, an autosave, a cleaned copy, a table of means."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.tables import to_numbers
from earwitness.tasks.coding import on_distinct, spelling
from earwitness.trials.rows import FILE, SHEET

_RUN = 10
_WAY_OUT = f"leave one out, as --where '{SHEET} == NAME' does for sheets"


def check_copies(table: pd.DataFrame, roles: Sequence[str]) -> None:
    """Refuse trials that would be counted twice."""
    if len(table.index.levels[0]) < 2:
        return
    cells = table.drop(columns=[FILE, SHEET], errors="ignore")
    for pair in _with_runs_in_common(_hashed(cells[list(roles)])):
        short, long = sorted((cells.loc[place] for place in pair), key=len)
        shared = [name for name in cells if (short[name] != "").any() and (long[name] != "").any()]
        rest = iter(_hashed(long[shared]).tolist())
        if all(row in rest for row in _hashed(short[shared]).tolist()):
            raise InputError(
                f"{pair[0]} and {pair[1]} hold the same trials; {_WAY_OUT}, or name the listeners in a column if they "
                "are two people."
            )
    if "response_azimuth" in roles:
        _check_means(cells)


def _hashed(cells: pd.DataFrame) -> pd.Series:
    codes = cells.apply(on_distinct, change=lambda each: pd.util.hash_pandas_object(spelling(each), index=False))
    return pd.util.hash_pandas_object(codes, index=False)


def _with_runs_in_common(rows: pd.Series) -> Iterator[tuple[str, str]]:
    """Files that start alike, or of which one has most of its runs of rows in the other."""
    same_start: dict[bytes, list[str]] = {}
    for place, start in rows.groupby(level=0):
        same_start.setdefault(start.to_numpy()[:_RUN].tobytes(), []).append(place)
    yield from (pair for places in same_start.values() for pair in combinations(places, 2))
    runs = pd.Series(sum(np.roll(rows.to_numpy(), -step) * np.uint64(2 * step + 1) for step in range(_RUN)))
    found = pd.DataFrame({"place": rows.index.codes[0], "run": runs}).drop_duplicates()
    found["earlier"], sizes = found.groupby("run")["place"].transform("first"), found["place"].value_counts()
    for pair, common in found[found["earlier"] != found["place"]].value_counts(["earlier", "place"]).items():
        if common > sizes[list(pair)].min() / 3:
            yield tuple(rows.index.levels[0][list(pair)])


def _check_means(cells: pd.DataFrame) -> None:
    keys = [cells[name] for name in ("listener", "target_azimuth") if name in cells]
    found = on_distinct(cells["response_azimuth"], to_numbers).groupby([cells.index.get_level_values(0), *keys])
    means, repeats = found.mean(), found.size().groupby(level=0).max()
    for single in repeats.index[repeats == 1]:
        for other in repeats.index[repeats > 1]:
            gaps = (means[single] - means[other].reindex(means[single].index)).abs()
            if len(gaps) >= 3 and (gaps < 0.06).all():
                raise InputError(f"{single} holds the means of {other}; {_WAY_OUT}.")
