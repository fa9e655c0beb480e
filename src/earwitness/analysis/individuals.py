"""Each listener on their own: their effects, with intervals from their trials, and a model's beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from earwitness.analysis.effects import replicates, weighted_sum
from earwitness.analysis.inference import Sample, adjusted, mean_test
from earwitness.analysis.within_listener import with_least_error
from earwitness.tasks.measures import Contrast
from earwitness.tasks.trial_table import scored
from earwitness.trials.responses import Responses

#: With more listeners than this, the inference over them is the one to read.
FEW_LISTENERS = 6
_SHARES = ("share", "rate", "accuracy", "confusions", "quadrant")


def own_effects(people: Responses, contrast: Contrast) -> dict[str, Sample]:
    """Each listener's contrast, with the error that the sampling of their trials leaves."""
    assert people.trials is not None
    statistic, terms = weighted_sum(contrast.terms), contrast.terms
    values = pd.Series(statistic(people.wide), people.wide.index).dropna()
    if terms[0].measure.endswith("threshold"):  # leaving trials out understates its error, so the fits' is taken
        squared = weighted_sum([t._replace(weight=t.weight**2, measure=f"{t.measure}_se") for t in terms])
        variances = pd.Series(squared(people.wide**2), people.wide.index)
        return {listener: Sample.of(value, variances[listener]) for listener, value in values.items()}
    trials = scored(people.trials)
    counts = trials.groupby("listener").size() / (
        trials.groupby("listener")["cell"].nunique() if "cell" in trials else 1
    )
    is_share = any(word in terms[0].measure for word in _SHARES) and contrast.margin_floor >= 0.02
    return {
        listener: with_least_error(
            Sample.jackknifed(value, statistic(replicates(people).loc[listener])), is_share / counts[listener]
        )
        for listener, value in values.items()
    }


def each_listener(people: Responses, models: Sequence[Responses]) -> Iterator[pd.DataFrame]:
    """Each person's value of each contrast, beside each model's: through that person's ears, where it had them."""
    contrasts = [each for each in people.experiment.contrasts if each.terms]
    few = people.reading is not None and len(people.wide) <= FEW_LISTENERS
    parts = []
    for contrast in contrasts:
        values = weighted_sum(contrast.terms)(people.wide)
        part = pd.DataFrame({"contrast": contrast.name, "listener": people.wide.index, "human_effect": values}).dropna()
        tests = [mean_test(each) for each in own_effects(people, contrast).values()] if few else []
        for name in ("ci_low", "ci_high", "p"):
            part[name] = (
                [getattr(each, name) for each in tests] if tests and (name != "p" or not contrast.is_level) else np.nan
            )
        parts.append(part.assign(family=contrast.family))
    if not parts or (table := pd.concat(parts, ignore_index=True)).empty:
        return
    table["p"] = table.groupby(["listener", table.pop("family")])["p"].transform(adjusted)
    for model in models:
        assert model.trials is not None
        wide, personal = model.wide, "stands_for" in model.trials
        if personal:
            wide = replace(model, trials=model.trials.assign(listener=model.trials["stands_for"])).wide
        heard = {each.name: pd.Series(weighted_sum(each.terms)(wide), wide.index) for each in contrasts}
        unheard = {c.name for c in contrasts if people.experiment.not_simulated & {term.cell for term in c.terms}}
        effects = [
            np.nan if name in unheard else heard[name].get(listener, np.nan) if personal else heard[name].mean()
            for name, listener in zip(table["contrast"], table["listener"], strict=True)
        ]
        yield table.assign(model=model.name, model_effect=effects)
    if not models:
        yield table.assign(model="", model_effect=np.nan)
