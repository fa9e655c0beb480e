"""Reading the cells of a trial table: angles, labels and choices."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed
from earwitness._io.files import PathLike
from earwitness._io.tables import is_missing, read_table, to_numbers
from earwitness.listeners.protocol import CATEGORIES
from earwitness.tasks.trial_table import label, to_cell

NOTHING_WORD = "nothing"
_NO_ANSWER = ("miss", "missed", "missing", "timeout", "time out", "timed out", "no response", "noresponse", "no answer")
_MOST_SOURCES = 72
Where = Callable[[pd.Series], str]


@dataclass(frozen=True)
class AngleConvention:
    """`units` is None when undeclared: degrees are then assumed, unless the values look otherwise."""

    positive: Literal["right", "left"] = "right"
    units: Literal["degrees", "radians"] | None = None
    layout: Mapping[str, tuple[float, float]] | None = None


def blank(cells: pd.Series, also: Sequence[str] = ()) -> pd.Series:
    """Cells that hold no value, including those with one of the lab's own codes for that."""
    codes = pd.Series([str(each).lower() for each in also], dtype="str")
    coded = to_numbers(cells).isin(to_numbers(codes).dropna()) if len(codes) else False
    return is_missing(cells) | cells.str.lower().isin([*_NO_ANSWER, *codes]) | coded


def quantities(cells: pd.Series) -> pd.Series:
    """Numbers that, unlike angles, may run into thousands, where a comma could mean either thing."""
    with_comma = cells[cells.str.contains(",", regex=False)]
    if len(with_comma) and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f"In the column '{cells.name}', the comma in '{with_comma.iloc[0]}' could mark thousands or decimals; "
            "remove it, or write a point."
        )
    return to_numbers(cells)


def spelling_key(labels: pd.Series) -> pd.Series:
    """The same for labels that differ only in case, in the form of their letters, or by a closing full stop."""
    return labels.str.normalize("NFKC").str.casefold().str.rstrip(".")


def levels(cells: pd.Series) -> pd.Series:
    """Labels that differ only in case, or in how a number is written, take one spelling."""
    codes, texts = pd.factorize(cells, sort=True)
    spellings = pd.Series(texts, dtype="str")
    numbers = to_numbers(spellings)
    if numbers[~is_missing(spellings)].notna().all():
        spellings = numbers.map(label, na_action="ignore").astype("str").fillna("")
    commonest = spellings.iloc[np.argsort(-np.bincount(codes), kind="stable")]
    chosen = commonest.groupby(spelling_key(commonest)).transform("first").sort_index()
    return chosen.iloc[codes].set_axis(cells.index)


def load_layout(layout: PathLike | Mapping) -> dict[str, tuple[float, float]]:
    """Loudspeakers' azimuths and elevations, from a mapping, from 'A=-30,B=30', or from a table."""
    if isinstance(layout, Mapping):
        rows = [[str(part) for part in (name, *np.ravel(place), 0)][:3] for name, place in layout.items()]
    elif "=" in str(layout) and not Path(layout).is_file():
        rows = [[*entry.partition("=")[::2], "0"] for entry in re.split("[,;]", str(layout))]
    else:
        words = {
            "label": "label|(loud)?speaker.*|channel|name|id|number",
            "azimuth": "az.*|angle.*",
            "elevation": "el.*",
        }
        table = read_table(Path(layout), lambda name: any(re.fullmatch(w, name_key(name)) for w in words.values()))
        found = [next((c for c in table if re.fullmatch(w, name_key(c))), None) for w in words.values()]
        if None in found[:2] or table.empty:
            raise InputError(
                f"The layout '{layout}' needs rows under the columns label and azimuth, and may have elevation."
            )
        rows = table.assign(_level="0")[[column or "_level" for column in found]].to_numpy().tolist()
    names, azimuths, elevations = (pd.Series(column, dtype="str").str.strip() for column in zip(*rows, strict=True))
    places = np.column_stack([to_numbers(azimuths), to_numbers(elevations)])
    if np.isnan(places).any() or _speaker_keys(names).duplicated().any():
        raise InputError("In the layout, each loudspeaker must appear once, with its azimuth as a number.")
    return dict(zip(_speaker_keys(names), map(tuple, places.tolist()), strict=True))


def _speaker_keys(labels: pd.Series) -> pd.Series:
    return labels.str.lower().str.replace(r"^0*(\d+?)([.,]0*)?$", r"\1", regex=True)


def _parts(cells: pd.Series, layout: Mapping | None) -> pd.Series:
    """One entry a source, indexed by its cell's position. Lists may be written '-30 30' or '[-30, 30]'."""
    cells = cells.reset_index(drop=True)
    whole = _speaker_keys(cells).isin(list(layout)) if layout else to_numbers(cells).notna()
    # Brackets around one number may be a spreadsheet's minus sign, so only a tuple's are removed.
    lists = cells[~whole & (cells != "")].str.replace(r"^\((.*, .*)\)$", r"\1", regex=True)
    lists = lists.str.replace(r"[\[\]'\"]|;|,(?=\s|-|\+)", " ", regex=True)
    lists = lists.where(~cells.str.startswith("["), lists.str.replace(",", " "))
    return pd.concat([cells[whole], lists.str.split().explode().dropna().astype("str")]).sort_index(kind="stable")


def read_angles(
    cells: pd.Series, convention: AngleConvention, where: Where, attribute: str = "azimuth", is_target: bool = True
) -> pd.Series:
    """Degrees in our convention: floats if no cell lists several sources, and otherwise space-separated text."""
    codes, texts = pd.factorize(cells)
    distinct = pd.Series(texts, dtype="str")
    parts = _parts(distinct.mask(distinct.str.lower() == NOTHING_WORD, ""), convention.layout)

    def refuse(bad: pd.Series, reason: str) -> InputError:
        place = where(pd.Series(codes == bad.idxmax(), cells.index))
        return InputError(f"{place}, column '{cells.name}': '{parts[bad].iloc[0]}' {reason}.")

    if convention.layout:
        axis = 0 if attribute == "azimuth" else 1
        numbers = (
            _speaker_keys(parts).map({name: place[axis] for name, place in convention.layout.items()}).astype(float)
        )
        if numbers.isna().any():
            raise refuse(
                numbers.isna(),
                f"is not in the layout ({listed(convention.layout)}); if it means no answer, add --missing",
            )
    else:
        numbers = to_numbers(parts)
        if numbers.isna().any():
            advice = "loudspeaker labels need --layout, and a code for no answer needs --missing"
            raise refuse(numbers.isna(), f"is not an angle; {advice}")
        _check_units(numbers, str(cells.name), convention, is_target and attribute == "azimuth")
    degrees = np.degrees(numbers).round(2) if convention.units == "radians" else numbers
    if (beyond := degrees.abs() > 360.5).any():
        raise refuse(
            beyond,
            f"is too large for an angle in {convention.units or 'degrees'}; if it means no answer, add --missing",
        )
    degrees[:] = space.wrap(-degrees if convention.positive == "left" and attribute == "azimuth" else degrees).round(6)
    if attribute == "elevation" and (beyond := degrees.abs() > 90).any():
        raise refuse(beyond, "is not an elevation between -90 and 90 degrees")
    if degrees.index.is_unique:
        return pd.Series(degrees.reindex(range(len(texts))).to_numpy(float)[codes], cells.index)
    if degrees.groupby(level=0).size().max() > _MOST_SOURCES:
        raise InputError(f"A cell of '{cells.name}' lists more than the limit of {_MOST_SOURCES} directions.")
    joined = degrees.groupby(level=0).agg(to_cell).reindex(range(len(texts)), fill_value="").astype("str")
    return joined.iloc[codes].set_axis(cells.index)


def _check_units(numbers: pd.Series, name: str, convention: AngleConvention, is_target: bool) -> None:
    values = np.unique(numbers)
    if convention.units or not len(values):
        return
    whole = bool(np.all(values == values.round()))
    if re.search("rad(ians?)?$", name_key(name)) or (
        np.abs(values).max() <= 2 * np.pi + 0.1 and not whole and is_target
    ):
        raise InputError(f"The column '{name}' looks like radians; declare --units radians, or --units degrees.")
    if (
        is_target
        and whole
        and len(values) > 1
        and values[0] >= 0
        and values[-1] < 100
        and np.median(np.diff(values)) == 1
    ):
        raise InputError(
            f"The column '{name}' looks like loudspeaker numbers ({listed(map(label, values))}); "
            "give their directions with --layout, or declare --units degrees."
        )


def check_pair(target: pd.Series, response: pd.Series, convention: AngleConvention) -> None:
    """Refuse responses that are plainly on another scale, or the other way round, than their targets."""
    if target.dtype.kind != "f" or response.dtype.kind != "f":
        return
    both = np.isfinite(target + response)
    sides = np.sin(np.radians([target[both], response[both]]))
    if both.sum() < 6 or np.ptp(sides, axis=1).min() < 1e-9:
        return
    counting = response.min() >= 0 and response.max() < 64 and np.median(np.diff(np.unique(response[both]))) == 1
    if (
        not convention.units
        and np.ptp(target[both]) >= 60
        and (response.abs().max() < 6.4 or (counting and target.min() <= -30))
    ):
        raise InputError(
            "The targets are in degrees but the responses look like radians or loudspeaker numbers; "
            "convert them, or declare --units degrees."
        )
    if np.corrcoef(sides)[0, 1] < -0.6 and both.sum() >= 20 and not convention.units:
        raise InputError(
            "The responses run opposite to the targets, so the two columns probably count positive to different "
            "sides; negate one, or declare --units degrees if listeners really did answer so."
        )


def read_categories(target: pd.Series, response: pd.Series, several_sources: bool) -> list[pd.Series]:
    """Lower-case labels. Spaces separate sources only where the words are labels themselves: 'dog bark' is one."""
    columns = [spelling_key(each).str.replace(r"[\[\]'\"]", "", regex=True) for each in (target, response)]
    texts = {text for each in columns for text in each.unique()}
    words = {word for text in texts for word in re.split(r"[\s,;]+", text)}
    are_lists = several_sources or words <= {*texts, *CATEGORIES}
    return [
        each.str.replace(r"[\s,;]+" if are_lists else r"\s+", " " if are_lists else "_", regex=True) for each in columns
    ]
