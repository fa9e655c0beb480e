"""Directions as labs write them. Values can refuse a reading here, and never choose one."""

import re
from functools import partial

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed
from earwitness._io.tables import to_numbers
from earwitness.tasks.coding import Coding, has_code, is_no_number, on_distinct, read_lists, refusal, spelling
from earwitness.tasks.trial_table import NOTHING, label, padded

_AS_DEGREES = "or declare --units degrees"
_BINARY_FRACTIONS = ("25", "75", "125", "375", "625", "875")


def uses_layout(cells: pd.Series, coding: Coding) -> bool:
    """A lab may log loudspeakers for its targets and angles for its answers, so each column is taken on its own."""
    if not coding.layout:
        return False
    given = cells[~is_no_number(cells) & ~has_code(cells, coding) & (cells.str.lower() != NOTHING)]
    first = given.str.extract(r"([^\s\[('\",;]+)")[0].fillna("")
    named = on_distinct(given, spelling).isin(list(coding.layout)) | on_distinct(first, spelling).isin(
        list(coding.layout)
    )
    return bool(named.mean() > 0.5 or on_distinct(first, to_numbers).isna().any())


def read_angles(cells: pd.Series, coding: Coding, is_target: bool = False, elevation: bool = False) -> pd.Series:
    """Degrees in our convention: floats, or tuples if any cell lists several. Elevations can come from a layout."""
    layout = coding.layout if uses_layout(cells, coding) else {}
    # A lab's code for no answer, such as -1, may be a true target too.
    cells = cells.mask(is_no_number(cells) | (has_code(cells, coding) & (not is_target or bool(layout))), "")
    if coding.comma == "list":
        cells = cells.str.replace(",", " ")
    elif not coding.comma and not layout:
        _check_commas(cells.drop_duplicates())

    def is_one(text: pd.Series) -> pd.Series:
        return spelling(text).isin(list(layout)) if layout else to_numbers(text).notna()

    return read_lists(cells, is_one, partial(_degrees, coding, layout, is_target, elevation))


def _degrees(coding: Coding, layout: dict, is_target: bool, elevation: bool, parts: pd.Series) -> pd.Series:
    numbers = spelling(parts).map({k: v[elevation] for k, v in layout.items()}) if layout else to_numbers(parts)
    if (bad := numbers.isna()).any():
        what = f"is not in the layout ({listed(layout)})" if layout else "is not an angle; loudspeakers need --layout"
        raise refusal(parts, bad, f"{what}, and a code for no answer needs --missing")
    numbers = numbers.astype(float)
    if coding.slider and not (is_target or elevation or layout):
        (low, first), (high, last) = sorted(coding.slider.items())
        if (bad := ~numbers.between(low, high)).any():
            raise refusal(parts, bad, f"lies off the slider, which runs from {low:g} to {high:g}")
        numbers = first + (numbers - low) * (last - first) / (high - low)
    elif coding.units == "radians" and not layout:
        numbers = np.degrees(numbers).round(2)
    elif not (coding.units or layout):
        _check_units(numbers, is_target and not elevation)
    if (bad := numbers.abs() > 360.5).any():
        raise refusal(parts, bad, "is too large for an angle; if it means no answer, add --missing")
    numbers[:] = space.wrap(-numbers if coding.positive == "left" and not elevation else numbers).round(6) + 0.0
    if coding.coordinates == "lateral-polar" and not layout:
        if not elevation and (bad := numbers.abs() > 90).any():
            raise refusal(parts, bad, "is not a lateral angle between -90 and 90 degrees")
    elif elevation and (bad := numbers.abs() > 90).any():
        way_out = "if the angles are lateral and polar, declare --coordinates lateral-polar"
        raise refusal(parts, bad, f"is not an elevation between -90 and 90 degrees; {way_out}")
    return numbers


def _check_commas(cells: pd.Series) -> None:
    """'-30,30' is one direction with a decimal comma, or two. Measured decimals are not all so round."""
    tails = cells.str.extract(r"^[-+−]?\d+,(\d+)$")[0]
    doubtful = tails.str.len().between(2, 3) & ~tails.isin(_BINARY_FRACTIONS)
    numbers, heads = to_numbers(tails.dropna()), to_numbers(cells.str.replace(",.*", "", regex=True)).abs()
    as_directions = ((numbers % 5 == 0) | numbers.isin(heads)).all() and not tails.str.match(r"0\d").any()
    if doubtful.any() and as_directions:
        advice = "declare --comma list or --comma decimal"
        raise refusal(cells, doubtful, f"has a comma that could part two directions or mark decimals; {advice}")


def _are_numbered(values: np.ndarray) -> bool:
    """Whether these count loudspeakers or buttons, with perhaps a code for no answer among them."""
    distinct = np.unique(values)
    counts = distinct[(distinct >= 0) & (distinct < 99)]
    whole = np.all(distinct == distinct.round())
    return bool(
        whole
        and len(counts) >= max(2, len(distinct) - 1)
        and np.median(np.diff(counts)) <= 1 + (len(counts) == len(distinct) > 3)
    )


def _check_units(numbers: pd.Series, is_target: bool) -> None:
    small = is_target and numbers.abs().max() <= 2 * np.pi + 0.1 and (numbers != numbers.round()).any()
    if small or re.search("rad(ians?)?$", name_key(numbers.name)):
        raise InputError(f"The column '{numbers.name}' looks like radians; declare --units radians, {_AS_DEGREES}.")
    if is_target and _are_numbered(numbers.to_numpy()):
        raise InputError(
            f"The column '{numbers.name}' looks like loudspeaker numbers ({listed(map(label, np.unique(numbers)))}); "
            f"give their directions with --layout, read intervals with --column target_choice=NAME, {_AS_DEGREES}."
        )


def check_scales(targets: pd.Series, responses: pd.Series, coding: Coding) -> None:
    """Refuse responses that are plainly on another scale, or the other way round, than their targets."""
    target, response = (padded(each) * (1 if coding.positive == "right" else -1) for each in (targets, responses))
    given, span = response[np.isfinite(response)], np.nanmax(target) - np.nanmin(target)
    if coding.units == "degrees" or len(given) < 6 or np.ptp(given) == 0:
        return
    if (
        span >= 30
        and _are_numbered(given)
        and given.min() < 10
        and np.isin(given, target).mean() < 0.5
        and np.nanmin(target) < 0
    ):
        raise InputError(
            f"The responses look like loudspeaker numbers; give their directions with --layout, {_AS_DEGREES}."
        )
    if span >= 30 and np.abs(given).max() < span / 8:
        way_out = "declare a slider's ends with --slider, loudspeaker numbers with --layout"
        raise InputError(f"The targets are in degrees but the responses look like radians; {way_out}, {_AS_DEGREES}.")
    single = (np.isfinite(target).sum(axis=1) == 1) & (np.isfinite(response).sum(axis=1) == 1)
    sides = np.sin(np.radians([target[single, 0], response[single, 0]]))
    if single.sum() < 6 or np.ptp(sides, axis=1).min() < 1e-9:
        return
    if np.corrcoef(sides)[0, 1] < -0.6 and single.sum() >= 20:
        raise InputError(
            "The responses run opposite to the targets, so the two columns probably count positive to different "
            f"sides; negate one, {_AS_DEGREES} if listeners really did answer so."
        )
    on_slider = response[single, 0] % 360
    left = target[single, 0] <= (-5 if np.median(on_slider) > 30 and np.nanmin(target) > -30 else -30)
    follows = pd.Series(target[single, 0]).rank().corr(pd.Series(on_slider).rank()) > 0.5
    if left.any() and (on_slider[target[single, 0] < 0] <= 181).mean() > 0.9 and follows:
        raise InputError(
            f"The targets span {np.nanmin(target):g} to {np.nanmax(target):g} but the responses lie to the right "
            "whatever the target; declare a slider's ends like --slider 0=-90,100=90, "
            f"{_AS_DEGREES}."
        )
