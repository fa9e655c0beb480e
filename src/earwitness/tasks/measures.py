"""The pieces that experiments build their measures from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness import space
from earwitness.tasks.psychometric import fit_psychometric
from earwitness.tasks.trial_table import cell_labels, cell_numbers, label

_CLEAR_Z = 2.5
FRONT_DEG, SIDE_DEG = (0.0, 30.0), (60.0, 90.0)


def grouping(trials: pd.DataFrame, condition: ArrayLike | str) -> list[pd.Series]:
    """Keys for listener, cell and condition. `condition` is a value for each trial, or one name for all."""
    cells = [trials["cell"]] if "cell" in trials else []
    return [trials["listener"], *cells, pd.Series(condition, index=trials.index, name="condition")]


def tidy(wide: pd.DataFrame) -> pd.DataFrame:
    """From a table indexed as `grouping` gives, with a column a measure, to one row a value."""
    table = wide.rename_axis(columns="measure").stack().rename("value").reset_index()
    table["condition"] = table["condition"].map(label)
    return table.sort_values("measure", kind="stable", ignore_index=True).astype({"value": float})


def means(trials: pd.DataFrame, condition: ArrayLike | str, **values: ArrayLike) -> pd.DataFrame:
    """Each listener's mean of each value at each condition. NaN leaves a trial out."""
    frame = pd.DataFrame({name: np.asarray(each, float) for name, each in values.items()}, index=trials.index)
    if "_weight" not in trials:
        return tidy(frame.groupby(grouping(trials, condition)).mean())
    # Pooled data come as distinct answers, with the weight of the trials that gave each.
    keys, weights = grouping(trials, condition), frame.notna().mul(trials["_weight"], axis=0)
    return tidy((frame * weights).groupby(keys).sum() / weights.groupby(keys).sum())


def root_mean_squares(trials: pd.DataFrame, condition: ArrayLike | str, **values: ArrayLike) -> pd.DataFrame:
    table = means(trials, condition, **{name: np.square(each) for name, each in values.items()})
    return table.assign(value=np.sqrt(table["value"]))


def lateral_error(target_deg: ArrayLike, response_deg: ArrayLike) -> np.ndarray:
    """Response minus target, with rear directions mirrored to the front."""
    return space.mirror_to_front(response_deg) - space.mirror_to_front(target_deg)


def localisation_measures(
    trials: pd.DataFrame, front_deg: Sequence[float] = FRONT_DEG, side_deg: Sequence[float] = SIDE_DEG
) -> pd.DataFrame:
    """Error by distance from straight ahead, its parts by signed azimuth, and its means by region."""
    target, response = (trials[f"{role}_azimuth"].to_numpy(float) for role in ("target", "response"))
    error, eccentricity = lateral_error(target, response), np.abs(target)
    size = np.abs(error)
    place = target if len(np.unique(target)) <= 73 else np.round(target / 10) * 10  # scattered targets are binned
    frontal = np.where(eccentricity <= 90, 1, np.nan)
    # Lateral angles have lost front and back, so the azimuths behind them are kept in these columns.
    true_depth = np.abs(np.asarray(trials.get("played_azimuth", target))) - 90
    heard_depth = np.abs(np.asarray(trials.get("pointed_azimuth", response))) - 90
    # Near the ears' axis, a confusion cannot be told from scatter.
    reversed_ = np.where(np.abs(true_depth) >= 15, np.sign(true_depth) * heard_depth <= -15, np.nan)

    def within(limits: Sequence[float], values: np.ndarray) -> np.ndarray:
        return np.where((eccentricity >= limits[0]) & (eccentricity <= limits[1]), values, np.nan)

    scatter = pd.DataFrame({"scatter": error}, index=trials.index).groupby(grouping(trials, place)).std()
    regions = {
        "front_error": within(front_deg, size),
        "side_error": within(side_deg, size),
        "side_error_unmirrored": within(side_deg, np.abs(space.difference(response, target))),
        "rear_error": within((90.001, 180), size),
        "mean_error": size,
        "front_back_confusions": reversed_,
    }
    return pd.concat(
        [
            means(trials, np.abs(place), error=size * frontal),
            means(trials, place, absolute_error=size, bias=error, share_correct=size < 0.5),
            root_mean_squares(trials, place, rms_error=error),
            tidy(scatter),
            means(trials, "all", **regions),
        ]
    )


def matched_responses(targets: pd.Series, responses: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Targets `[trials, most]`, and the response that the Hungarian method pairs with each, or NaN."""
    from scipy.optimize import linear_sum_assignment

    target, response = cell_numbers(targets), cell_numbers(responses)
    both = pd.DataFrame(np.hstack([target, response]))
    codes = both.groupby(list(both), dropna=False, sort=False).ngroup().to_numpy()
    firsts = np.unique(codes, return_index=True)[1]
    matched = np.full((len(firsts), target.shape[1]), np.nan)
    distances = np.abs(space.difference(target[firsts, :, None], response[firsts, None, :]))
    # A power just above 1 breaks the many ties on a line in favour of pairs that do not cross.
    costs = np.nan_to_num(distances**1.0001, nan=1e4)
    for row, cost, answers in zip(matched, costs, response[firsts], strict=True):
        sources, chosen = linear_sum_assignment(cost)
        row[sources] = answers[chosen]
    return target, np.where(np.isnan(target), np.nan, matched[codes])


def row_means(values: np.ndarray) -> np.ndarray:
    """The mean of the finite entries of each row; NaN where there are none."""
    return pd.DataFrame(values).mean(axis=1).to_numpy()


def mark_scores(targets: pd.Series, responses: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """For each trial, the share of true directions that were marked, and the number of other marks."""
    target, response = cell_numbers(targets), cell_numbers(responses)
    same = np.abs(target[:, :, None] - response[:, None, :]) < 0.5
    hits = row_means(np.where(np.isnan(target), np.nan, same.any(axis=2)))
    return hits, (np.isfinite(response) & ~same.any(axis=1)).sum(axis=1).astype(float)


def label_overlap(targets: pd.Series, responses: pd.Series) -> np.ndarray:
    """The F1 of each trial's named categories; with their number given, it is the share named correctly."""
    pairs = zip(map(set, cell_labels(targets)), map(set, cell_labels(responses)), strict=True)
    return np.array([2 * len(true & named) / (len(true) + len(named)) for true, named in pairs])


def thresholds(trials: pd.DataFrame, levels: str, by: Sequence[str]) -> pd.Series:
    """The smallest level that gives 70.7% correct choices, for each listener and combination of `by`."""
    correct = trials["response_choice"] == trials["target_choice"]
    groups = trials.assign(correct=correct).groupby(["listener", *by])[[levels, "correct"]]
    return groups.apply(lambda group: _threshold(group[levels].to_numpy(float), group["correct"].to_numpy(bool)))


def _threshold(levels: np.ndarray, correct: np.ndarray) -> float:
    """Large differences can be ambiguous, and then heard reversed. A rising curve is fitted only up to there."""
    steps, which = np.unique(levels, return_inverse=True)
    total, right = np.bincount(which), np.bincount(which, correct)
    shares = (right + 0.5) / (total + 1)
    variances, best = shares * (1 - shares) / total, int(shares.argmax())
    is_clearly_heard = shares[best] - 0.5 > _CLEAR_Z * np.sqrt(0.25 / total[best])
    falls = shares[best] - shares[-1] > _CLEAR_Z * np.sqrt(variances[best] + variances[-1])
    rising = levels <= steps[max(best, 1)] if is_clearly_heard and falls else levels > 0
    return fit_psychometric(levels[rising], correct[rising], logarithmic=True).threshold


def accuracy_by_class(trials: pd.DataFrame, attribute: str, name: str) -> pd.DataFrame:
    """The share correct in each class, over all trials (`overall_`), and with classes equal (`balanced_`)."""
    target = trials[f"target_{attribute}"]
    correct = trials[f"response_{attribute}"] == target
    by_class = means(trials, target, **{name: correct})
    balanced = means(by_class, "all", **{f"balanced_{name}": by_class["value"]})
    return pd.concat([by_class, balanced, means(trials, "all", **{f"overall_{name}": correct})])
