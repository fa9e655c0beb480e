"""Inference from one listener's trials. It is about that person only, and says nothing of other people."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness.analysis.effect_tests import compare_with_margin
from earwitness.analysis.inference import NO_VARIANCE, Sample, Test, as_sample, mean_test

# No errors in n trials allow a rate of up to about 3 / n, which is two standard errors of this many trials.
_LEAST_ERROR_IN_TRIALS = 1.5


def with_least_error(sample: Sample, resolution: float) -> Sample:
    variance = np.maximum(sample.error_variance, (_LEAST_ERROR_IN_TRIALS * resolution) ** 2)
    return sample._replace(error_variance=np.where(variance > NO_VARIANCE, variance, np.nan)[()])


def within_listener_test(listener: Sample, resolution: float = 0.0) -> Test:
    """Does one listener show an effect? A t test on the error that the sampling of trials leaves.

    Parameters
    ----------
    listener : Sample
        For errors, shares and d′, `Sample.jackknifed(value, replicates)` over about 11 groups of trials. That
        understates a threshold's error: use `Sample.of(threshold, ((ci_high - ci_low) / 3.92) ** 2)` from each
        fit, on the scale of the fit, and `Sample.combine` for a contrast of thresholds.
    resolution : float
        For a share, or a difference of shares, one over the trials a condition. It keeps the interval open at
        floor and ceiling.

    Returns
    -------
    Test
        `estimate` with its 95% interval `ci_low` to `ci_high`, and `t`, `df` and the two-sided `p`. All but the
        estimate and `df` are NaN if the error is unknown, or is zero and there is no resolution.

    Examples
    --------
    >>> errors = np.array([2, 5, 3, 8, 4, 6, 1, 7, 5, 4, 10])
    >>> listener = ew.stats.Sample.jackknifed(errors.mean(), (errors.sum() - errors) / 10)
    >>> test = ew.stats.within_listener_test(listener)
    >>> print(np.round(test[:3], 1))
    [5.  3.2 6.8]
    """
    return mean_test(with_least_error(listener, resolution))


def compare_with_listener(
    listener: Sample, model: Sample | ArrayLike, margin: float | None = None, resolution: float = 0.0
) -> pd.Series:
    """A model against one listener: the interval of their difference, and a verdict if there is a margin.

    Parameters
    ----------
    listener, resolution
        As for `within_listener_test`.
    model : Sample or array_like
        One value a network. For one network, pass `Sample.jackknifed(value, replicates)`.
    margin : float, optional
        The largest difference that is negligible, in the values' unit. One person has no SD to stand for it.

    Returns
    -------
    Series
        The fields of `compare_effects`. One person has no range to lie outside, so `p` is NaN and the verdict is
        never 'different'. `welch_p` tests the difference against zero.

    Examples
    --------
    >>> errors = np.array([2, 5, 3, 8, 4, 6, 1, 7, 5, 4, 10])
    >>> listener = ew.stats.Sample.jackknifed(errors.mean(), (errors.sum() - errors) / 10)
    >>> ew.stats.compare_with_listener(listener, [11, 12, 13], margin=2)["verdict"]
    'atypical'
    """
    listener, networks = with_least_error(listener, resolution), as_sample(model)
    difference = Sample.combine([-1, 1], [listener, networks])
    note = "this is about one listener only"
    if np.isnan(difference.error_variance):
        note += f"; {'the listener' if np.isnan(listener.error_variance) else 'the model'}'s sampling error is unknown"
    elif not margin:
        note += "; a verdict needs a margin"
    return compare_with_margin(listener, networks, difference, margin or np.nan, note)
