"""Analyses of single trials. They describe, and set no verdict."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, listed
from earwitness.tasks import psychometric
from earwitness.tasks.trial_table import HUMAN, cell_numbers

LEAST_OBSERVERS = 5


def trial_model(trials: pd.DataFrame, outcome: str, predictor: str, binomial: bool = False) -> dict[str, float | str]:
    """Regress an outcome on observer kind × a predictor, with errors clustered by listener.

    `trials` has `observer` ('human' or one model's name) and `listener`. The result holds the two slopes,
    their difference with its interval and p, and a `status`. With fewer than five observers of each kind
    the test gives far too many false alarms, so it is not fitted.
    """
    import statsmodels.api as sm

    trials = trials.dropna(subset=[outcome, predictor])
    is_model = (trials["observer"] != HUMAN).to_numpy(float)
    clusters = trials.groupby(["observer", "listener"]).ngroup().to_numpy()
    if min(len(np.unique(clusters[is_model == kind])) for kind in (0, 1)) < LEAST_OBSERVERS:
        return {"status": f"not fitted: it needs {LEAST_OBSERVERS} or more observers of each kind"}
    x = trials[predictor].to_numpy(float)
    design = np.column_stack([np.ones(len(x)), is_model, x, is_model * x])
    family = sm.families.Binomial() if binomial else sm.families.Gaussian()
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        fit = sm.GLM(trials[outcome].to_numpy(float), design, family).fit(
            cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
        )
        errors = fit.bse
    separated = binomial and np.abs(design @ fit.params).max() > 15
    if raised or separated or not fit.converged or not np.isfinite(errors).all() or np.linalg.matrix_rank(design) < 4:
        return {"status": "did not converge: the outcome or the predictor hardly varies for one kind of observer"}
    low, high = fit.conf_int()[3]
    return {
        "human_slope": fit.params[2],
        "model_slope": fit.params[2] + fit.params[3],
        "difference": fit.params[3],
        "ci_low": low,
        "ci_high": high,
        "p": fit.pvalues[3],
        "status": "converged",
    }


def _choices(trials: pd.DataFrame) -> pd.DataFrame:
    answered = trials[trials["response_choice"].notna() & (trials["response_choice"] != "")]
    return answered.assign(correct=answered["response_choice"] == answered["target_choice"])


def psychometric_fits(trials: pd.DataFrame, by: Sequence[str] = ("listener",), **options: float) -> pd.DataFrame:
    """A threshold with its interval for each group of choice trials, as a function of `level`.

    The options are those of `fit_psychometric`: `criterion`, `guess`, `lapse` and `logarithmic`.
    """
    groups = _choices(trials).dropna(subset="level").groupby(list(by))
    fits = {key: psychometric.fit_psychometric(g["level"], g["correct"], **options) for key, g in groups}  # type: ignore[arg-type]
    return pd.DataFrame(fits.values(), pd.MultiIndex.from_tuples(fits, names=by)).reset_index()


def d_prime(trials: pd.DataFrame, signal: str = "yes", by: Sequence[str] = ("listener",)) -> pd.DataFrame:
    """Sensitivity for each group of choice trials; `signal` is the choice that counts as a hit."""
    answered = _choices(trials)
    if signal not in set(answered["target_choice"]):
        raise InputError(f"No target is '{signal}'; the choices are {listed(answered['target_choice'].unique())}.")
    table = psychometric.sensitivity(answered, signal, [answered[name] for name in by])
    return table.rename("d_prime").reset_index()


def criterion_curve(trials: pd.DataFrame, options_deg: Sequence[float], points: int = 60) -> pd.DataFrame:
    """The share of true directions marked against false marks, over all criteria, by number of sources."""
    scores = cell_numbers(trials["direction_scores"])
    present = (cell_numbers(trials["target_azimuth"])[..., None] == np.array(options_deg)).any(axis=1)
    rows = []
    for count in np.unique(present.sum(axis=1)):
        chosen = present.sum(axis=1) == count
        values, true = scores[chosen], present[chosen]
        criteria = np.quantile(values[np.isfinite(values)], np.linspace(0, 1, points))
        for criterion in [np.nextafter(criteria[0], -np.inf), *criteria]:
            marked = values > criterion
            rows.append((count, criterion, marked[true].mean(), (marked & ~true).sum(axis=1).mean()))
    return pd.DataFrame(rows, columns=["sources", "criterion", "hit_share", "false_marks"])
