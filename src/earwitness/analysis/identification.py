"""Do a model and people make the same mistakes on the same sounds?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness._io.seeds import generator
from earwitness.analysis.similarity import correlation, why_no_correlation

_RESAMPLES = 2000


class Consistency(NamedTuple):
    """Cohen's kappa of being right or wrong, its 95% interval, and the most that the two accuracies allow."""

    kappa: float
    ci_low: float
    ci_high: float
    bound: float
    note: str


def error_consistency(
    first: ArrayLike, second: ArrayLike, trials: ArrayLike | None = None, seed: int = 0
) -> Consistency:
    """Error consistency (Geirhos et al. 2020): are two observers right and wrong on the same items?

    Parameters
    ----------
    first, second : array_like
        Each observer's share correct on each item: 0 or 1 for a single trial.
    trials : array_like, optional
        The items' weights.
    seed : int
        Of the interval, which resamples items, since trials of one item are not independent.

    Returns
    -------
    Consistency
        Cohen's `kappa`, its 95% interval `ci_low` to `ci_high`, and the `bound` that the two accuracies allow.
        They are NaN, with a `note`, if an observer is always right or always wrong.

    Examples
    --------
    >>> ew.stats.error_consistency([1, 1, 0, 0], [1, 1, 1, 0]).kappa
    0.5
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    weights = np.ones(len(a)) if trials is None else np.asarray(trials, dtype=float)
    parts = np.stack([a, b, a * b + (1 - a) * (1 - b)], axis=1)

    def kappas(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        one, other, observed = ((counts * weights) @ parts).T / (counts @ weights)
        expected = one * other + (1 - one) * (1 - other)
        room = np.where(expected < 1 - 1e-12, 1 - expected, np.nan)
        return (observed - expected) / room, (1 - np.abs(one - other) - expected) / room

    if any(np.all(each == 1) or np.all(each == 0) for each in (a, b)):
        return Consistency(
            np.nan, np.nan, np.nan, np.nan, "kappa is undefined, as an observer is always right or always wrong"
        )
    kappa, bound = kappas(np.ones(len(a)))
    counts = generator(seed, "kappa").multinomial(len(a), np.full(len(a), 1 / len(a)), _RESAMPLES)
    low, high = np.nanquantile(kappas(counts)[0], [0.025, 0.975])
    return Consistency(float(kappa), float(low), float(high), float(bound), "")


def _off_diagonal(people: pd.DataFrame, model: pd.DataFrame) -> list[np.ndarray]:
    labels = sorted({*people["target"], *people["response"], *model["response"]})
    targets = sorted(set(people["target"]) & set(model["target"]))
    wrong = np.array(targets)[:, None] != np.array(labels)
    matrices = [each.pivot_table("count", "target", "response", "sum") for each in (model, people)]
    filled = [each.reindex(index=targets, columns=labels).fillna(0).to_numpy() for each in matrices]
    return [(each / each.sum(axis=1, keepdims=True))[wrong] for each in filled]


def confusion_similarity(people: pd.DataFrame, model: pd.DataFrame) -> float:
    """The r of two confusion matrices off the diagonal, which would dominate.

    Parameters
    ----------
    people, model : DataFrame
        Rows of `target`, `response` and `count`. Each target's counts are turned into shares.

    Returns
    -------
    float
        NaN with fewer than three cells, or if either's do not vary.

    Examples
    --------
    >>> people = ew.crossed(target=list("abc"), response=list("abc")).assign(count=[8, 2, 0, 0, 8, 2, 2, 0, 8])
    >>> round(ew.stats.confusion_similarity(people, people.assign(count=[8, 0, 2, 2, 8, 0, 0, 2, 8])), 2)
    -1.0
    """
    return correlation(*_off_diagonal(people, model))


def _by_item(trials: pd.DataFrame, attribute: str) -> pd.DataFrame:
    weight = trials["weight"] if "weight" in trials else pd.Series(1.0, trials.index)
    correct = trials[f"response_{attribute}"] == trials[f"target_{attribute}"]
    sums = pd.DataFrame({"weight": weight, "correct": weight * correct}).groupby(trials["item"]).sum()
    return sums.assign(correct=sums["correct"] / sums["weight"])


def item_difficulty(people: pd.DataFrame, model: pd.DataFrame, attribute: str = "category") -> pd.DataFrame:
    """Each item's share correct, for people and for the model.

    Parameters
    ----------
    people, model : DataFrame
        Trials with `item`, `target_<attribute>` and `response_<attribute>`, and optionally a `weight`.
    attribute : str
        What was named, such as 'category' or 'kind'.

    Returns
    -------
    DataFrame
        For each shared `item`, `people`, `model_share`, and the number of human `trials`.

    Examples
    --------
    >>> people = pd.DataFrame({"item": "bell", "target_category": "music", "response_category": ["music", "urban"]})
    >>> ew.stats.item_difficulty(people, people[:1])
       item  people  model_share  trials
    0  bell     0.5          1.0     2.0
    """
    humans, networks = _by_item(people, attribute), _by_item(model, attribute)
    shares = {"people": humans["correct"], "model_share": networks["correct"], "trials": humans["weight"]}
    return pd.DataFrame(shares).dropna().reset_index()


def identification_scores(
    people: pd.DataFrame, model: pd.DataFrame, items: pd.DataFrame | None, counted: bool, seed: int
) -> dict[str, float | str]:
    """All the above for one confusion matrix. `items` is what `item_difficulty` gives."""
    cells = _off_diagonal(people, model)
    scores: dict[str, float] = {"confusion_r": correlation(*cells)}
    notes = [f"the r of confusions is undefined, as {reason}"] if (reason := why_no_correlation(*cells)) else []
    if items is not None and len(items):
        scores["item_r"] = correlation(items["model_share"], items["people"])
        if reason := why_no_correlation(items["model_share"], items["people"]):
            notes.append(f"the r of items is undefined, as {reason}")
        if counted:
            *numbers, note = error_consistency(items["people"], items["model_share"], items["trials"], seed)
            scores |= dict(zip(["kappa", "kappa_ci_low", "kappa_ci_high", "kappa_bound"], numbers, strict=True))
            notes += [note] if note else []
        else:
            notes.append("kappa needs single human trials, which do not exist")
    return {**scores, "note": "; ".join(notes)}
