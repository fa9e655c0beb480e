"""What a published study is. Any file in this package that defines `STUDY` is one."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from earwitness import studies as package

#: Takes the folder of the study's data set, or their common parent if it has several.
Reader = Callable[[Path], pd.DataFrame]


class Origin(NamedTuple):
    """A file's `path` in the data folder, and where on GitHub it comes from."""

    path: str
    origin_repo: str
    origin_commit: str
    origin_path: str
    sha256: str
    bytes: int
    licence: str


@dataclass(frozen=True)
class Study:
    """Human results for some of the battery's experiments.

    Attributes
    ----------
    datasets : the names that `data fetch` knows its files by, each with a line for `data list`.
    readers : for each experiment, what reads its `trials`, its pooled answers to `items`, or its `measures`.
    all_trials : what `study_trials` gives.
    citation : needed only by a further study of an experiment, which is then compared apart from the first.
    files : its files, unless they are so many that they stand in `origins.csv`.
    unfetchable : if its files cannot be fetched, their `licence`, their `origin`, and a `note` on how they were got.
    listeners : where answers are pooled by item, what sums up single listeners.
    """

    datasets: Mapping[str, str]
    gives: Literal["trials", "items", "measures"]
    readers: Mapping[str, Reader]
    all_trials: Reader | None = None
    citation: str = ""
    files: Sequence[Origin] = ()
    unfetchable: Mapping[str, str] = field(default_factory=dict)
    listeners: Reader | None = None

    def key(self, experiment: str) -> str:
        """The name of its folder in `human_data`, and of its comparison in a report."""
        return f"{experiment}_{next(iter(self.datasets))}" if self.citation else experiment


@cache
def all_studies() -> list[Study]:
    names = sorted(
        {each.name for each in pkgutil.iter_modules(package.__path__)} - {"catalogue", "fetching", "published"}
    )
    modules = (import_module(f"{package.__name__}.{name}") for name in names)
    return sorted((each.STUDY for each in modules if hasattr(each, "STUDY")), key=lambda study: bool(study.citation))
