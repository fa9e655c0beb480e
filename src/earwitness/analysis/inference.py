"""Tests of a model against people. The unit is the listener, and for a model the trained network.

Every function also works elementwise on arrays of samples, which is how they are calibrated.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05
DIFFERENT, EQUIVALENT, INCONCLUSIVE, AT_FLOOR = "different", "equivalent", "inconclusive", "at floor"
NO_VERDICT, NOT_SIMULATED = "no verdict", "not simulated"


class Sample(NamedTuple):
    """A summary of `n` listeners or networks. `variance` is between them, and is 0 for a single one.

    `error_variance` is that of the mean, on `df` degrees of freedom. For a single network it comes from
    the sampling of its trials, and is NaN if unknown.
    """

    mean: Any
    variance: Any
    error_variance: Any
    df: Any
    n: int

    @classmethod
    def of(cls, values: ArrayLike, sampling_variance: Any = np.nan, sampling_df: float = np.inf) -> "Sample":
        """Summarise values along their last axis. NaNs in a one-dimensional input are left out."""
        array = np.atleast_1d(np.asarray(values, dtype=float))
        array = array[~np.isnan(array)] if array.ndim == 1 else array
        n = array.shape[-1]
        if n < 2:
            return cls(array[..., 0][()] if n else np.nan, 0.0, sampling_variance, sampling_df, n)
        variance = array.var(axis=-1, ddof=1)
        return cls(array.mean(axis=-1), variance, variance / n, n - 1, n)

    @classmethod
    def combine(cls, weights: Sequence[float], samples: Sequence["Sample"]) -> "Sample":
        """A weighted sum over independent groups, such as the difference between two groups of people."""
        pairs = list(zip(weights, samples, strict=True))
        errors = [weight**2 * sample.error_variance for weight, sample in pairs]
        return cls(
            sum(weight * sample.mean for weight, sample in pairs),
            sum(weight**2 * sample.variance for weight, sample in pairs),
            sum(errors),
            _satterthwaite(errors, [sample.df for sample in samples]),
            min(sample.n for sample in samples),
        )

    @property
    def sd(self) -> Any:
        return np.sqrt(self.variance)


class Test(NamedTuple):
    """An estimate with its 95% interval and a two-sided t test against zero."""

    estimate: Any
    ci_low: Any
    ci_high: Any
    t: Any
    df: Any
    p: Any


class Equivalence(NamedTuple):
    """`within_reach` is false where the interval is too wide to fit the margin wherever it lay."""

    equivalent: Any
    margin: Any
    ci_low: Any
    ci_high: Any
    within_reach: Any


def _satterthwaite(variances: Sequence[Any], dfs: Sequence[Any]) -> Any:
    spread = sum(variance**2 / df for variance, df in zip(variances, dfs, strict=True))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(spread > 0, np.divide(sum(variances) ** 2, spread), min(map(np.min, dfs)))[()]


def _t_test(estimate: Any, variance: Any, df: Any) -> Test:
    error = np.sqrt(variance)
    with np.errstate(invalid="ignore", divide="ignore"):
        t = np.where((np.abs(estimate) < 1e-12) & ~np.isnan(error), 0.0, np.divide(estimate, error))[()]
    half = special.stdtrit(df, 1 - ALPHA / 2) * error
    return Test(estimate, estimate - half, estimate + half, t, df, 2 * special.stdtr(df, -np.abs(t)))


def _sample(values: Sample | ArrayLike) -> Sample:
    return values if isinstance(values, Sample) else Sample.of(values)


def mean_test(values: Sample | ArrayLike) -> Test:
    """Does the mean differ from zero?"""
    sample = _sample(values)
    return _t_test(sample.mean, sample.error_variance, sample.df)


def welch_test(people: Sample | ArrayLike, model: Sample | ArrayLike) -> Test:
    """Model minus people, as a difference of means. Seeds of one recipe are too alike for it to judge likeness."""
    return mean_test(Sample.combine([-1, 1], [_sample(people), _sample(model)]))


def single_case_test(people: Sample | ArrayLike, model: Sample | ArrayLike) -> Test:
    """Does the model lie outside the range of people? With one network this is Crawford and Howell's test."""
    humans, networks = _sample(people), _sample(model)
    variance = humans.variance + humans.error_variance + networks.variance / max(networks.n, 1)
    return _t_test(networks.mean - humans.mean, variance if humans.n > 1 else np.nan, humans.df)


def equivalence_test(
    people: Sample | ArrayLike, model: Sample | ArrayLike, margin: Any = None, margin_floor: float = 0.0
) -> Equivalence:
    """Does the 95% interval of the difference lie inside the margin, by default the SD of people?"""
    humans = _sample(people)
    margin = np.maximum(humans.sd, margin_floor) if margin is None else margin
    test = welch_test(humans, model)
    inside = (test.ci_low > -margin) & (test.ci_high < margin)
    return Equivalence(inside, margin, test.ci_low, test.ci_high, test.ci_high - test.ci_low < 2 * margin)


def effect_size(people: Sample | ArrayLike, model: Sample | ArrayLike) -> tuple[Any, Any, Any]:
    """The difference in SDs of people, with its 95% interval from the noncentral t; NaN if people do not vary."""
    humans, networks = _sample(people), _sample(model)
    sd = np.where(humans.variance > 1e-20, humans.sd, np.nan)
    size = (networks.mean - humans.mean) / sd
    scale = np.sqrt(humans.error_variance + np.nan_to_num(networks.error_variance)) / sd
    low, high = (special.nctdtrinc(humans.df, p, size / scale) * scale for p in (1 - ALPHA / 2, ALPHA / 2))
    return size[()], low[()], high[()]


def verdict(p: ArrayLike, equivalent: ArrayLike) -> Any:
    """A difference known to lie inside the margin is negligible, even where people hardly vary."""
    return np.select([np.asarray(equivalent), np.less(p, ALPHA)], [EQUIVALENT, DIFFERENT], INCONCLUSIVE)[()]


def adjusted(p: ArrayLike, method: str = "holm", family_size: int = 0) -> np.ndarray:
    """Holm's or (`fdr_bh`) Benjamini and Hochberg's p. Planned tests that were not run count as p = 1."""
    from statsmodels.stats.multitest import multipletests

    values = np.array(p, dtype=float)
    run = ~np.isnan(values)
    if run.any():
        family = np.pad(values[run], (0, max(0, family_size - run.sum())), constant_values=1)
        values[run] = multipletests(family, method=method)[1][: run.sum()]
    return values
