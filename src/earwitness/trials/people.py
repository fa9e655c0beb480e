"""Human results for one experiment, at whatever level of detail exists."""

from dataclasses import dataclass, field

import pandas as pd

#: Stands for the listener where only the group's figures are known.
POOLED = "pooled"


@dataclass(frozen=True)
class People:
    """
    Attributes
    ----------
    measures : rows of `listener`, `measure`, `cell`, `condition` and `value`.
    items : the answers to each sound, pooled, with their `weight`; `counted` if that is a number of trials.
    trials : single trials, if they are at hand; otherwise `fetch` may name the data set that has them.
    """

    measures: pd.DataFrame
    source: dict[str, str] = field(default_factory=dict)
    confusions: pd.DataFrame | None = None
    items: pd.DataFrame | None = None
    counted: bool = False
    trials: pd.DataFrame | None = None
    fetch: str | None = None

    @property
    def are_individuals(self) -> bool:
        return not (self.measures["listener"] == POOLED).all()
