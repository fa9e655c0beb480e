"""One observer's measures in one experiment: people, a model's networks, or a null listener."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from earwitness.analysis.inference import Sample, mean_test
from earwitness.analysis.similarity import by_listener
from earwitness.experiments.experiment import KEY, Experiment, Term

# A prime, so that taking every eleventh trial cuts across the cycles of any design.
_JACKKNIFE_GROUPS = 11
_ROWS_AT_ONCE = 300_000


@dataclass(frozen=True)
class Observer:
    """`trials` are given for models only, whose single networks are resampled."""

    name: str
    experiment: Experiment
    measures: pd.DataFrame
    trials: pd.DataFrame | None = None

    @cached_property
    def wide(self) -> pd.DataFrame:
        return by_listener(self.measures)

    @property
    def scored(self) -> pd.DataFrame:
        """The measures that r and nrmse are taken over."""
        chosen = self.measures["measure"].isin(self.experiment.scored_measures)
        return self.measures[chosen & ~self.measures["cell"].isin(self.experiment.not_simulated)]

    @cached_property
    def _replicates(self) -> pd.DataFrame:
        """The measures with each eleventh of the trials left out in turn."""
        assert self.trials is not None
        trials = self.trials.sort_values("trial", kind="stable") if "trial" in self.trials else self.trials
        group = np.arange(len(trials)) % _JACKKNIFE_GROUPS
        together = max(1, _ROWS_AT_ONCE // len(trials))
        tables = []
        for first in range(0, _JACKKNIFE_GROUPS, together):
            numbers = range(first, min(first + together, _JACKKNIFE_GROUPS))
            tables.append(
                self.experiment.measure(pd.concat(trials[group != n].assign(listener=str(n)) for n in numbers))
            )
        return by_listener(pd.concat(tables)).reindex(columns=self.wide.columns)

    def sample(self, statistic: Callable[[pd.DataFrame], np.ndarray]) -> Sample:
        """A statistic of each listener's measures. A single network's error comes from its trials."""
        values = statistic(self.wide)
        if len(self.wide) != 1 or self.trials is None:
            return Sample.of(values)
        return _jackknifed(values, statistic(self._replicates))

    def change_from(self, intact: "Observer", statistic: Callable[[pd.DataFrame], np.ndarray]) -> Sample:
        """The paired difference from the same networks without a lesion, on the same trials."""
        values = statistic(self.wide) - statistic(intact.wide.reindex(self.wide.index))
        if len(self.wide) != 1:
            return Sample.of(values)
        return _jackknifed(values, statistic(self._replicates) - statistic(intact._replicates))

    def effect(self, terms: Sequence[Term]) -> Sample:
        """A contrast: within listeners if most have all its cells, and otherwise between groups."""
        cells = list(dict.fromkeys(term.cell for term in terms))
        parts = [weighted_sum([term for term in terms if term.cell == cell]) for cell in cells]
        has = np.isfinite([part(self.wide) for part in parts])
        if 2 * has.all(axis=0).sum() > has.any(axis=0).sum() or len(cells) == 1:
            return self.sample(weighted_sum(terms))
        return Sample.combine([1] * len(parts), [self.sample(part) for part in parts])

    def makes_no_errors(self, cells: Sequence[str]) -> bool:
        chosen = self.measures["measure"].isin(self.experiment.error_measures) & self.measures["cell"].isin(cells)
        return bool(chosen.any() and (self.measures.loc[chosen, "value"].abs() < 1e-9).all())

    def curves(self) -> pd.DataFrame:
        """Means over listeners, with 95% t intervals where there are several."""
        n = self.wide.count()
        variance = self.wide.var()
        test = mean_test(Sample(self.wide.mean(), variance, variance / n, (n - 1).where(n > 1), 0))
        columns = {"observer": self.name, "mean": test.estimate, "ci_low": test.ci_low, "ci_high": test.ci_high, "n": n}
        return pd.DataFrame(columns).rename_axis(KEY).reset_index()


def _jackknifed(values: np.ndarray, replicates: np.ndarray) -> Sample:
    return Sample.of(values, (_JACKKNIFE_GROUPS - 1) * np.var(replicates), _JACKKNIFE_GROUPS - 1)


def weighted_sum(terms: Sequence[Term]) -> Callable[[pd.DataFrame], np.ndarray]:
    keys = pd.MultiIndex.from_tuples([(term.measure, term.cell, term.condition) for term in terms])
    return lambda wide: wide.reindex(columns=keys).to_numpy(float) @ [term.weight for term in terms]
