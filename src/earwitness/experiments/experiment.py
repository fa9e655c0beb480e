"""What an experiment is: a design, its stimuli, the answers allowed, and how trials become measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness.acoustics.corpus import Corpus, load_corpus
from earwitness.acoustics.scene import Scene
from earwitness.acoustics.sofa import load_head
from earwitness.tasks.answers import Answer
from earwitness.tasks.trial_table import MISSED

#: A measure at one condition, in one cell of a factorial design ('' where there is just one).
KEY = ["measure", "cell", "condition"]


@dataclass(frozen=True)
class Context:
    """What a design may depend on. `scale` multiplies the number of repeats."""

    seed: int = 0
    head: str = "kemar"
    sounds: PathLike | None = None
    scale: float = 1.0

    @cached_property
    def corpus(self) -> Corpus:
        return load_corpus(self.sounds)

    def repeats(self, usual: int) -> int:
        return max(1, round(usual * self.scale))


def make_context(
    seed: int = 0, head: PathLike = "kemar", sounds: PathLike | None = None, scale: float = 1.0
) -> Context:
    if seed < 0 or not 0 < scale <= 100:
        raise InputError(f"The seed must not be negative, and the scale must lie in (0, 100]; got {seed} and {scale}.")
    context = Context(seed, str(head), sounds, scale)
    if head != "kemar":
        load_head(head)
    if sounds is not None:
        _ = context.corpus
    return context


class Term(NamedTuple):
    weight: float
    measure: str
    condition: str = "all"
    cell: str = ""


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of one listener's measures, on which the model is tested against people.

    `margin_floor` is the least margin of equivalence, in `unit`. `is_level` tells a level, such as the error
    in front, from an effect, for which it makes sense to ask whether it differs from zero.
    """

    name: str
    description: str
    terms: tuple[Term, ...]
    unit: str = ""
    margin_floor: float = 0.0
    is_level: bool = False


@dataclass(frozen=True)
class Panel:
    """One panel of an experiment's figure: a measure against its conditions."""

    measure: str
    y_label: str
    x_label: str = "Condition"
    log_x: bool = False


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """An experiment that people and models can both sit.

    Attributes
    ----------
    design : gives the sheet of trials, one row each. Rows with `practice` set are heard but not scored.
    stimulus : gives the scene for a row of the sheet, or two scenes for a discrimination.
    answers : the response columns, and what may be answered in each.
    measures : turns trials into rows of `listener`, `measure`, `condition` and `value`.
    scored : the measures whose condition means give r and nrmse; by default those of the first panel.
    confusions : which of `azimuth`, `category` and `kind` get a confusion matrix.
    error_measures : a model for which these are all zero makes no errors, and is at floor.
    highest_hz : the top of the stimuli's spectrum, to tell when a model's sampling rate cuts it off.
    """

    name: str
    design: Callable[[Context, np.random.Generator], pd.DataFrame]
    stimulus: Callable[[Any, Context], Scene | Sequence[Scene]]
    answers: Mapping[str, Answer]
    measures: Callable[[pd.DataFrame], pd.DataFrame]
    panels: tuple[Panel, ...]
    title: str = ""
    protocol: str = ""
    citation: str = ""
    assumptions: tuple[str, ...] = ()
    scored: tuple[str, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    confusions: tuple[str, ...] = ()
    error_measures: tuple[str, ...] = ()
    highest_hz: float = 0.0
    uses_corpus: bool = False
    #: The cells of a user's design that would reach a model as the same audio as another cell.
    not_simulated: frozenset[str] = field(default_factory=frozenset)

    @property
    def scored_measures(self) -> tuple[str, ...]:
        return self.scored or (self.panels[0].measure,)

    def measure(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Each listener's measures. Missed trials are left out, never read as an answer."""
        if "response_status" in trials:
            trials = trials[trials["response_status"] != MISSED]
        table = self.measures(trials.reset_index(drop=True)) if len(trials) else pd.DataFrame()
        table = table.reindex(columns=["listener", *KEY, "value"]).dropna(subset="value")
        return table.astype(dict.fromkeys(["listener", *KEY], "str")).fillna({"cell": ""}).reset_index(drop=True)
