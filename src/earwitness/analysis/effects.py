"""One number a network: its summaries, contrasts and likeness to people; and how a lesion changes them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from earwitness.analysis import similarity
from earwitness.analysis.inference import mean_test
from earwitness.analysis.observers import Observer, weighted_sum
from earwitness.experiments.experiment import Term

Statistic = Callable[[pd.DataFrame], np.ndarray]


def _against(people: pd.Series, compare: Callable[..., float], wide: pd.DataFrame) -> np.ndarray:
    return np.array([compare(row, people) for row in wide.reindex(columns=people.index).to_numpy()])


def statistics(observer: Observer, people: Observer | None, by_condition: bool = False) -> dict[str, Statistic]:
    """The planned contrasts, the overall measures, and r and nrmse. `by_condition` adds the scored curve's points."""
    found = {contrast.name: weighted_sum(contrast.terms) for contrast in observer.experiment.contrasts}
    for measure, cell, condition in observer.wide.columns:
        is_point = by_condition and measure in observer.experiment.scored_measures
        if (condition == "all" and measure != "mistakes") or is_point:
            name = measure + (f" at {condition}" if is_point else "") + (f" [{cell}]" if cell else "")
            found.setdefault(name, weighted_sum([Term(1, measure, condition, cell)]))
    if people and len(people.scored):
        mean = similarity.by_listener(people.scored).mean()
        found |= {
            "r": partial(_against, mean, similarity.correlation),
            "nrmse": partial(_against, mean, similarity.nrmse),
        }
    return found


def lesion_effects(lesioned: Observer, intact: Observer, people: Observer | None) -> pd.DataFrame:
    """Lesioned minus intact, paired by network."""
    rows = []
    for name, statistic in statistics(intact, people).items():
        test = mean_test(lesioned.change_from(intact, statistic))
        before, after = (similarity.finite_mean(statistic(each.wide)) for each in (intact, lesioned))
        rows.append((name, before, after, test.estimate, test.ci_low, test.ci_high, test.p))
    columns = ["measure", "intact_mean", "lesioned_mean", "difference", "ci_low", "ci_high", "p_unadjusted"]
    return pd.DataFrame(rows, columns=columns)
