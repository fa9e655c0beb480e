"""A confidence band for the difference between two curves, by resampling listeners and networks."""

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.seeds import generator
from earwitness.analysis.inference import ALPHA, NO_VARIANCE, Sample, welch_test
from earwitness.tasks.measures import by_listener

FEWEST_LISTENERS = 8
MAX_RESAMPLES = 1_000_000
_RESAMPLES_AT_ONCE = 2000
# At a ceiling many resamples hold one value only, and their t would be infinite. So a resample keeps at least these
# shares of the variance of people and of networks. With a few networks, such resamples rightly widen the band.
_LEAST_SHARES = (0.1, 0.01)


def difference_band(people: pd.DataFrame, model: pd.DataFrame, resamples: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """Model minus people at each condition, with a band that holds the whole true curve 95% of the time.

    Whole listeners and networks are drawn, so the band allows for how conditions go together. Its half-width, in
    standard errors, is the 95th percentile of the largest absolute t in a resample.

    Parameters
    ----------
    people, model : DataFrame
        Rows of `listener`, `condition` and `value`, and optionally `measure` and `cell`. A model's listeners are
        its networks. A single network's curve is taken as exact.
    resamples : int
        From 100 to 1,000,000.
    seed : int
        Of the draws.

    Returns
    -------
    DataFrame
        For each shared condition, `difference`, `band_low` and `band_high`; NaN where people do not vary.

    Raises
    ------
    InputError
        With fewer than eight listeners, a missing value, or `resamples` out of range.

    Examples
    --------
    >>> people = ew.crossed(listener=range(8), condition=["front", "side"]).assign(value=range(16))
    >>> model = pd.DataFrame({"listener": "net", "condition": ["front", "side"], "value": [7, 30]})
    >>> (ew.stats.difference_band(people, model)["band_low"] > 0).tolist()
    [False, True]
    """
    humans, networks = by_listener(people).sort_index().align(by_listener(model).sort_index(), "inner", axis=1)
    groups = [each.to_numpy(float) for each in (humans, networks)]
    _check(groups, resamples)
    samples = [Sample.of(each.T, sampling_variance=0.0) for each in groups]
    test, error = welch_test(*samples), np.sqrt(sum(each.error_variance for each in samples))
    varies, rng, largest = samples[0].variance > NO_VARIANCE, generator(seed, "resamples"), []
    for done in range(0, resamples, _RESAMPLES_AT_ONCE):
        count = min(_RESAMPLES_AT_ONCE, resamples - done)
        (theirs, their_error), (ours, our_error) = (
            _resampled(each[:, varies], least, count, rng) for each, least in zip(groups, _LEAST_SHARES, strict=True)
        )
        t = np.abs(ours - theirs) / np.sqrt(their_error + our_error)
        largest.append(t.max(axis=1, initial=0))
    half = np.where(varies, np.quantile(np.concatenate(largest), 1 - ALPHA) * error, np.nan)
    # A few networks resample poorly, so the band is never narrower than a single condition's t interval.
    half = np.maximum(half, test.ci_high - test.estimate)
    keys = humans.columns.to_frame(index=False)
    return keys.assign(difference=test.estimate, band_low=test.estimate - half, band_high=test.estimate + half)


def _resampled(
    values: np.ndarray, least_share: float, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """How far each resample's mean lies from the sample's, and its squared standard error."""
    n, centred = len(values), values - values.mean(axis=0)
    drawn = rng.integers(n, size=(count, n)) + n * np.arange(count)[:, None]
    shares = np.bincount(drawn.ravel(), minlength=count * n).reshape(count, n) / n
    shift = shares @ centred
    variance = np.maximum(shares @ centred**2 - shift**2, least_share * values.var(axis=0))
    return shift, variance / max(n - 1, 1)


def _check(groups: list[np.ndarray], resamples: int) -> None:
    if not 100 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"The number of resamples must be from 100 to {MAX_RESAMPLES:,}, but got {resamples}.")
    if len(groups[0]) < FEWEST_LISTENERS:
        raise InputError(
            f"Resampling needs {FEWEST_LISTENERS} or more listeners, but got {len(groups[0])}; "
            "condition_tests and compare_effects work with fewer."
        )
    if not all(each.size and np.isfinite(each).all() for each in groups):
        raise InputError("Resampling needs conditions that both tables share, with a value for everyone in each.")
