"""Contrasts that a user names: `[NAME =] [MEASURE of] FACTOR: A - B`, or `[NAME =] [MEASURE of] slope FACTOR`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed
from earwitness._io.tables import to_numbers
from earwitness.tasks.measures import Contrast, Term, level_of
from earwitness.tasks.trial_table import label

#: What the curves of a study run along; a contrast can name these as it would a factor.
AXES = ("eccentricity", "sources", "level")
_SYNTAX = re.compile(
    r"(?:(?P<name>[^=:]+?)\s*=\s*)?(?:(?P<measure>\w+) of )?"
    r"(?:slope[ :(]\s*(?P<slope>[^)]+)\)?|(?P<factor>[^:]+?)\s*:\s*(?P<levels>.+))"
)


@dataclass(frozen=True)
class Request:
    text: str
    name: str
    measure: str | None
    factor: str
    #: None for a slope.
    levels: str | None
    #: Set if it runs along a curve, not over a factor.
    axis: str | None

    @classmethod
    def parse(cls, text: str, factors: Iterable[str] = ()) -> "Request":
        parts = _SYNTAX.fullmatch(text.strip())
        if not parts:
            raise InputError(f"Cannot read the contrast '{text}'; write it like 'device: quest - open' or 'slope snr'.")
        factor = (parts["slope"] or parts["factor"]).strip()
        axis = name_key(factor) if name_key(factor) in set(AXES) - set(map(name_key, factors)) else None
        return cls(text, parts["name"] or text.strip(), parts["measure"], factor, parts["levels"], axis)

    def weights(self, levels: list[str]) -> dict[str, float]:
        if self.levels is None:
            x = to_numbers(pd.Series(levels, dtype="str")).to_numpy()
            if np.isnan(x).any() or len(x) < 2:
                raise InputError(f"A slope needs two or more numeric levels, but '{self.factor}' has {listed(levels)}.")
            return dict(zip(levels, (x - x.mean()) / np.sum((x - x.mean()) ** 2), strict=True))

        def known(text: str) -> str | None:
            number = to_numbers(pd.Series([text.strip()], dtype="str"))[0]
            wanted = text.strip(" '\"") if np.isnan(number) else label(number)
            return next((level for level in levels if level.casefold() == wanted.casefold()), None)

        # Levels may hold minus signs themselves, so every one is tried as the separator.
        for minus in re.finditer("[-−]| vs ", self.levels):
            first, second = known(self.levels[: minus.start()]), known(self.levels[minus.end() :])
            if first and second and first != second:
                return {first: 1.0, second: -1.0}
        raise InputError(
            f"The contrast '{self.text}' must subtract one level from another, out of {listed(levels, 12)}."
        )


def in_cell(name: str, cell: str) -> str:
    return f"{name} [{cell}]" if cell else name


def build_contrasts(request: Request, cells: pd.DataFrame, summaries: Sequence[Contrast]) -> list[Contrast]:
    """One contrast for each combination of the other factors. `summaries` starts with the default measure."""
    measure, factor = next(each for each in summaries if request.measure in (None, each.name)), request.factor
    others = [name for name in cells if name != factor]
    all_weights, contrasts = request.weights(list(cells[factor].unique())), []
    for key, group in cells.groupby(others, sort=False) if others else [((), cells)]:
        if group[factor].isin(list(all_weights)).sum() < 2:
            continue
        weights = request.weights(list(group[factor]))
        terms = tuple(
            term._replace(weight=term.weight * weights[level], cell=cell)
            for cell, level in group[factor].items()
            if level in weights
            for term in measure.terms
        )
        contrasts.append(
            _contrast(request, measure, ", ".join(f"{n}={v}" for n, v in zip(others, key, strict=True)), terms, weights)
        )
    if not contrasts:
        raise InputError(
            f"The contrast '{request.text}' is confounded with {listed(others)}; pool over those with --pool."
        )
    return contrasts


def build_axis_contrasts(request: Request, curve: pd.DataFrame, summaries: Sequence[Contrast]) -> list[Contrast]:
    """A contrast along the curve in each cell; `curve` holds the people's values of its measure."""
    contrasts, name = [], curve["measure"].iloc[0]
    overall = {each.name: each for each in summaries}.get(
        "mean_error" if name in ("bias", "scatter") else f"mean_{name}"
    )
    measure = replace(overall or level_of(name), name=name)
    for cell, part in curve.groupby("cell"):
        weights = request.weights(list(part["condition"].unique()))
        terms = tuple(Term(weight, name, condition, cell) for condition, weight in weights.items())
        contrasts.append(_contrast(request, measure, cell, terms, weights))
    return contrasts


def _contrast(
    request: Request, measure: Contrast, cell: str, terms: tuple[Term, ...], weights: dict[str, float]
) -> Contrast:
    unit, floor, words = measure.unit, measure.margin_floor, measure.name.replace("_", " ")
    if request.levels is None:
        description = f"the slope of the {words} on {request.factor}"
        floor /= float(np.ptp(to_numbers(pd.Series(list(weights), dtype="str"))))
        unit = f"{unit} a unit" if unit else ""
    else:
        description = f"the {words} with {request.factor} {' minus that with '.join(weights)}"
    return Contrast(in_cell(request.name, cell), in_cell(description, cell), terms, unit, floor)
