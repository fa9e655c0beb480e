"""Verdicts on identification, from answers pooled by sound. They allow for the sampling of sounds and of networks."""

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness.analysis import inference
from earwitness.analysis.effect_tests import compare_with_margin
from earwitness.analysis.inference import NO_VERDICT, ZERO, Sample

FEWEST_SOUNDS = 8
# Sounds that all happen to agree do not show that others would. So the variance of a difference gains that of
# this many sounds that differ wholly.
_UNSEEN_SOUNDS = 1.0


def agreement_test(
    people: pd.DataFrame,
    model: pd.DataFrame,
    attribute: str = "category",
    raters: int | None = None,
    margin: float = 0.05,
) -> pd.Series:
    """Does the model agree with a listener as often as two listeners agree? Sounds are the unit.

    Parameters
    ----------
    people : DataFrame
        Rows of `item`, `response_<attribute>` and `weight`, the number of people who gave that answer.
    model : DataFrame
        Trials with `listener` (the network), `item` and `response_<attribute>`.
    attribute : str
        What was named, such as 'category' or 'kind'.
    raters : int, optional
        If the weights are shares of votes, the number of people who voted on each sound.
    margin : float
        The largest difference of shares that is negligible.

    Returns
    -------
    Series
        The fields of `compare_effects`. Pooled answers do not give the range of people, so `p` is NaN and the
        verdict is never 'different'. Sounds need two human answers and the model's; `note` counts those used.
        `listeners` is the median number of answers a sound.

    Raises
    ------
    InputError
        If the weights are not whole numbers and `raters` is not given.

    Examples
    --------
    >>> people = ew.crossed(item=range(20), response_category=["speech", "music"]).assign(weight=[9, 1] * 20)
    >>> model = pd.DataFrame({"listener": "net", "item": range(20), "response_category": "music"})
    >>> row = ew.stats.agreement_test(people, model)
    >>> print(round(row["human_effect"], 2), round(row["model_effect"], 2), row["verdict"])
    0.8 0.1 atypical
    """
    people = _counted(people, raters)
    return _with_sizes(_agreement(people, model, attribute, margin, "sounds"), people, model)


def confusion_test(
    people: pd.DataFrame,
    model: pd.DataFrame,
    attribute: str = "category",
    raters: int | None = None,
    margin: float = 0.1,
) -> pd.Series:
    """Where the model and a listener both err, do they give the same wrong answer as often as two listeners do?

    It is `agreement_test` on the wrong answers alone, so accuracy does not enter it.

    Parameters
    ----------
    people, model, attribute, raters, margin
        As for `agreement_test`. Both tables also have `target_<attribute>`.

    Returns
    -------
    Series
        As for `agreement_test`. There is no verdict with under eight sounds that the model and two people got wrong.

    Raises
    ------
    InputError
        If the weights are not whole numbers and `raters` is not given.

    Examples
    --------
    >>> people = ew.crossed(item=range(20), target_kind=["rain"], response_kind=["rain", "fire"]).assign(weight=5)
    >>> model = pd.DataFrame({"listener": "net", "item": range(20), "target_kind": "rain", "response_kind": "dog"})
    >>> ew.stats.confusion_test(people, model, "kind")["verdict"]
    'atypical'
    """
    people = _counted(people, raters)
    theirs, ours = (each[~_correct(each, attribute)] for each in (people, model))
    row = _agreement(theirs, ours, attribute, margin, "sounds that the model and two people got wrong")
    return _with_sizes(row, people, model)


def accuracy_test(
    people: pd.DataFrame,
    model: pd.DataFrame,
    listeners: pd.DataFrame,
    attribute: str = "category",
    margin: float | None = None,
    margin_floor: float = 0.05,
) -> pd.Series:
    """Is the model right as often as listeners who each heard a few sounds of their own?

    Every human trial is set against the model's answer to that sound. The SD of people is that of their true
    accuracies: it comes from how a listener's answers to different sounds go together, so chance does not swell it.

    Parameters
    ----------
    people, model, attribute
        As for `agreement_test`, with whole weights. Both tables also have `target_<attribute>`.
    listeners : DataFrame
        What `listener_summary` gives for the trials that `people` pools.
    margin : float, optional
        The largest difference of shares that is negligible. By default, the SD of people.
    margin_floor : float
        The least that the default margin may be.

    Returns
    -------
    Series
        The fields of `compare_effects`. A few trials each leave the SD uncertain, so 'equivalent' is judged against
        its lower 95% bound, and 'atypical' and 'different' against its upper; neither is taken below the floor.

    Raises
    ------
    InputError
        If the weights are not whole numbers, or under two listeners have two trials.

    Examples
    --------
    >>> trials = ew.crossed(listener=range(5), item=range(20), target_kind=["dog"], response_kind=["dog"], weight=[1])
    >>> model = trials.query("listener == 0").assign(response_kind="rain")
    >>> ew.stats.accuracy_test(trials, model, ew.stats.listener_summary(trials, "kind"), "kind")["verdict"]
    'different'
    """
    people, n = _counted(people, None), listeners["trials"]
    if (n > 1).sum() < 2:
        raise InputError("The spread of people needs two or more listeners who each heard two or more sounds.")
    pairs, products = n * (n - 1), listeners["excess"] ** 2 - listeners["excess_squares"]
    spread = _mean_over((products / pairs)[n > 1], pairs[n > 1])
    sd, low_sd, high_sd = np.sqrt(np.maximum(inference.mean_test(spread)[:3], 0))
    heard = people.groupby("item")["weight"].sum()
    right = (people["weight"] * _correct(people, attribute)).groupby(people["item"]).sum() / heard
    scores = model.assign(ours=_correct(model, attribute), theirs=model["item"].map(right))
    scores["weight"] = model["item"].map(heard) / model.groupby("item")["item"].transform("size")
    scores = scores.dropna(subset=["theirs", f"response_{attribute}"])
    humans, networks, difference = _samples(scores)
    sampled = Sample(0.0, 0.0, sd**2 * (n**2).sum() / n.sum() ** 2, spread.df, len(n))
    humans, difference = (Sample.combine([1, 1], [each, sampled]) for each in (humans, difference))
    narrow, wide = (max(each, margin_floor) for each in (low_sd, high_sd))
    row = _row(humans, networks, difference, margin or narrow, scores, "sounds")
    row["listeners"], row["networks"], row["human_sd"] = len(n), model["listener"].nunique(), sd
    if row["verdict"] != NO_VERDICT:
        far = inference.atypical_test(ZERO, difference, margin or wide)
        outside = inference.mean_test(difference._replace(error_variance=difference.error_variance + wide**2))
        row["p"], row["t"], row["atypical"], row["atypical_p"] = outside.p, outside.t, bool(far.atypical), far.p
        row["verdict"] = str(inference.verdict(outside.p, row["verdict"] == inference.EQUIVALENT, far.atypical))
    return row


def _correct(trials: pd.DataFrame, attribute: str) -> pd.Series:
    return trials[f"response_{attribute}"] == trials[f"target_{attribute}"]


def _counted(people: pd.DataFrame, raters: int | None) -> pd.DataFrame:
    """The table with weights that are numbers of people."""
    if raters is not None:
        return people.assign(weight=raters * people["weight"] / people.groupby("item")["weight"].transform("sum"))
    if (people["weight"] % 1 != 0).any():
        raise InputError("The weights are not whole numbers of people; if they are shares of votes, give `raters`.")
    return people


def _agreement(people: pd.DataFrame, model: pd.DataFrame, attribute: str, margin: float, unit: str) -> pd.Series:
    keys = ["item", f"response_{attribute}"]
    votes = people.groupby(keys)["weight"].sum()
    voters = votes.groupby("item").sum()
    voters = voters[voters > 1.9]  # two, allowing for shares that were rounded
    # A listener is never paired with himself or herself, which would flatter people.
    between = (votes * (votes - 1)).groupby("item").sum() / (voters * (voters - 1))
    model = model[model["item"].isin(voters.index)].dropna(subset=keys)
    same = votes.reindex(pd.MultiIndex.from_frame(model[keys]), fill_value=0).to_numpy()
    everyone, theirs = (each.reindex(model["item"]).to_numpy(float) for each in (voters, between))
    scores = model.assign(ours=same / everyone, theirs=theirs, weight=1.0)
    return _row(*_samples(scores), margin, scores, unit)


def _with_sizes(row: pd.Series, people: pd.DataFrame, model: pd.DataFrame) -> pd.Series:
    row["listeners"] = round(people.groupby("item")["weight"].sum().median())
    row["networks"] = model["listener"].nunique()
    return row


def _mean_over(values: pd.Series, weights: pd.Series) -> Sample:
    """A weighted mean of independent units. Unequal weights leave fewer degrees of freedom."""
    shares = weights / weights.sum()
    mean, count = shares @ values, 1 / (shares @ shares)
    df = count - 1 if count > 1 else np.nan
    return Sample(mean, 0.0, ((shares * (values - mean)) ** 2).sum() * count / df, df, len(values))


def _crossed_mean(scores: pd.DataFrame, values: pd.Series, unseen_sounds: float = 0.0) -> Sample:
    """A weighted mean, whose error is that of sampling sounds plus that of sampling networks."""
    if scores["item"].nunique() < FEWEST_SOUNDS:
        return Sample(np.average(values, weights=scores["weight"]) if len(scores) else np.nan, 0.0, np.nan, np.nan, 0)

    def over(*units: str) -> Sample:
        sums = pd.DataFrame({"total": values * scores["weight"], "weight": scores["weight"]})
        sums = sums.groupby([scores[unit] for unit in units]).sum()
        return _mean_over(sums["total"] / sums["weight"], sums["weight"])

    sounds, networks = over("item"), over("listener")
    sounds = sounds._replace(error_variance=sounds.error_variance + unseen_sounds / (sounds.df + 1) ** 2)
    if networks.n == 1:
        return sounds
    # Both sums hold the variance of single answers, which must count once.
    own = max(networks.error_variance - over("item", "listener").error_variance, 0)
    return Sample.combine([1, 1], [sounds, networks._replace(mean=0.0, error_variance=own)])


def _samples(scores: pd.DataFrame) -> tuple[Sample, Sample, Sample]:
    """People's mean score, the model's, and their difference paired by sound."""
    theirs, ours = (scores[name].astype(float) for name in ("theirs", "ours"))
    difference = _crossed_mean(scores, ours - theirs, _UNSEEN_SOUNDS)
    return _crossed_mean(scores, theirs), _crossed_mean(scores, ours), difference


def _row(
    humans: Sample, model: Sample, difference: Sample, margin: float, scores: pd.DataFrame, unit: str
) -> pd.Series:
    sounds = scores["item"].nunique()
    note = f"over {sounds} {unit}" + (f"; a test needs {FEWEST_SOUNDS}" if sounds < FEWEST_SOUNDS else "")
    return compare_with_margin(humans, model, difference, margin, note)
