"""How alike two curves are, and how alike people are to each other."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from earwitness.tasks.measures import KEY


def _shared(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    both = np.array([first, second], dtype=float)
    return both[:, np.isfinite(both).all(axis=0)]


def why_no_correlation(model: ArrayLike, people: ArrayLike) -> str | None:
    both = _shared(model, people)
    if both.shape[1] < 3:
        return "there are fewer than three conditions"
    flat = np.ptp(both, axis=1) < 1e-9
    return "the model's values do not vary" if flat[0] else "people's values do not vary" if flat[1] else None


def correlation(model: ArrayLike, people: ArrayLike) -> float:
    """Pearson's r over the conditions that both have; NaN where it is undefined."""
    return np.nan if why_no_correlation(model, people) else float(np.corrcoef(_shared(model, people))[0, 1])


def nrmse(model: ArrayLike, people: ArrayLike) -> float:
    """The RMS difference, divided by the range of the human means."""
    ours, theirs = _shared(model, people)
    span = np.ptp(theirs) if len(theirs) else 0
    return float(np.sqrt(np.mean((ours - theirs) ** 2)) / span) if span > 1e-9 else np.nan


def by_listener(measures: pd.DataFrame) -> pd.DataFrame:
    """From one row a value to a row a listener, with a column for each measure, cell and condition."""
    table = measures.assign(**{name: "" for name in KEY if name not in measures})
    order = pd.MultiIndex.from_frame(table[KEY].drop_duplicates())
    return table.pivot(index="listener", columns=KEY, values="value").reindex(columns=order)


def finite_mean(values: ArrayLike) -> float:
    return float(pd.Series(values, dtype=float).mean())


def noise_ceiling(people: pd.DataFrame) -> pd.DataFrame:
    """Each listener's r and nrmse against the mean of the others.

    `people` has the columns `listener`, `condition` and `value`. Listeners with a flat curve have no r.
    """
    wide = by_listener(people)
    others = (wide.sum() - wide.fillna(0)) / (wide.count() - wide.notna())
    rows = [(correlation(a, b), nrmse(a, b)) for a, b in zip(wide.to_numpy(), others.to_numpy(), strict=True)]
    return pd.DataFrame(rows, index=wide.index, columns=["r", "nrmse"])


def profile_similarity(people: pd.DataFrame, model: pd.DataFrame) -> dict[str, float | str]:
    """The model's mean curve against people's, and its mean r with single listeners.

    Only the latter is comparable with the noise ceiling: the group's mean is smoother than any listener.
    """
    humans = by_listener(people)
    curve, mean = by_listener(model).mean().reindex(humans.columns), humans.mean()
    reason = why_no_correlation(curve, mean)
    return {
        "r": correlation(curve, mean),
        "nrmse": nrmse(curve, mean),
        "r_with_listeners": finite_mean([correlation(curve, row) for row in humans.to_numpy() if len(humans) > 1]),
        "note": f"r is undefined, as {reason}" if reason else "",
    }
