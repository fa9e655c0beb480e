"""Do the verdicts have the error rates that they claim? All data here are simulated.

People have SD 1 and networks a share of that. A single network's spread is the sampling error of its
trials, which is estimated on 10 degrees of freedom, as the jackknife does. Name tables to
make only those: `python analyses/calibration.py calibration_misses`.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from earwitness import crossed, stats
from earwitness.analysis.trial_level import d_prime

SHAPES = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "skewed": lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,  # a gamma of shape 4, like real errors
}


def simulate(cell, simulations, seed=0, **factors):
    """A row of `cell`'s results for each combination of the factors."""
    rng, cells = np.random.default_rng(seed), [dict(zip(factors, c, strict=True)) for c in product(*factors.values())]
    return pd.DataFrame(each | cell(**each, simulations=simulations, rng=rng) for each in cells)


def verdicts(shape, listeners, networks, network_spread, simulations, rng):
    draw = SHAPES[shape]
    people = stats.Sample.of(draw(rng, (simulations, listeners)))
    # The same effect, as the difference between two independent groups, of which one is twice as large.
    groups = [stats.Sample.of(draw(rng, (simulations, size))) for size in (listeners, 2 * listeners)]
    between_groups = stats.Sample.combine([0.8, -0.6], groups)

    def model(centre):
        values = np.reshape(centre, (-1, 1)) + network_spread * draw(rng, (simulations, networks))
        return stats.Sample.of(values, network_spread**2 * rng.chisquare(10, simulations) / 10, 10)

    def share(verdict, sample):
        given = stats.verdict(
            stats.single_case_test(people, sample).p, stats.equivalence_test(people, sample).equivalent
        )
        return np.mean(given == verdict)

    def atypical(humans, centre, margin=None):
        return stats.atypical_test(humans, model(centre), margin).atypical.mean()

    # The hardest true case for "different": the model is one more person. A person's own trial
    # noise is part of the SD of people, so a single network gets none on top.
    as_a_person = model(draw(rng, simulations)) if networks > 1 else model(0)._replace(mean=draw(rng, simulations))
    interval, (_, low, high) = stats.welch_test(people, model(0)), stats.effect_size(people, model(1))
    return {
        "false_different": share("different", as_a_person),
        "false_equivalent": max(share("equivalent", model(margin)) for margin in (-1, 1)),
        "false_atypical": max(atypical(people, margin) for margin in (-1, 1)),
        "false_atypical_given_margin": max(atypical(people, margin, 1) for margin in (-1, 1)),
        "false_atypical_between_groups": max(atypical(between_groups, margin) for margin in (-1, 1)),
        "power_equivalent": share("equivalent", model(0)),
        "power_atypical_at_2_sd": atypical(people, 2),
        "power_atypical_at_3_sd": atypical(people, 3),
        "power_different_at_3_sd": share("different", model(3)),
        "coverage": np.mean((interval.ci_low < 0) & (interval.ci_high > 0)),
        "effect_size_coverage": np.mean((low < 1) & (high > 1)),
        "welch_false_different": np.mean(stats.welch_test(people, as_a_person).p < 0.05),
    }


def calibrate(simulations=10_000, network_spreads=(0.1, 0.5, 1.0, 2.0)):
    sizes = {"listeners": (5, 10, 20), "networks": (1, 5)}
    return simulate(verdicts, simulations, shape=SHAPES, **sizes, network_spread=network_spreads)


def as_table(values):
    return crossed(listener=range(len(values)), condition=range(values.shape[1])).assign(value=values.ravel())


def curves(shape, count, spread, rng):
    """Curves of 13 conditions. Half of the variance is shared by them."""
    return spread * (SHAPES[shape](rng, (count, 1)) + SHAPES[shape](rng, (count, 13))) / np.sqrt(2)


def band(shape, listeners, model, simulations, rng):
    """How often `difference_band` holds a whole curve."""
    tables = ([as_table(curves(shape, *each, rng)) for each in ((listeners, 1), model)] for _ in range(simulations))
    bands = (stats.difference_band(*each, 1000) for each in tables)
    return {"coverage": np.mean([(each["band_low"] * each["band_high"] < 0).all() for each in bands])}


SHARES = {"up to ceiling": np.array([0.6, 0.75, 0.9, 0.95, 0.98, 0.995]), "all at ceiling": np.full(6, 0.97)}


def misses(shape, listeners, networks, simulations, rng):
    """How often a model with people's true mean has a shown miss. People give 10 trials a share, and networks 200."""

    def study():
        if shape in SHARES:
            people, model = (rng.binomial(t, SHARES[shape], (n, 6)) / t for n, t in [(listeners, 10), (networks, 200)])
            return people, model, model[0] * (1 - model[0]) / 200
        variance = 0.2**2 * rng.chisquare(10, 13) / 10
        return curves(shape, listeners, 1, rng), curves(shape, networks, 0.2, rng), variance

    # For speed, the studies are the measures of one table, and each is corrected apart.
    people, model, variance = map(np.hstack, zip(*(study() for _ in range(simulations)), strict=True))
    size = len(variance) // simulations
    tables = [as_table(each).assign(measure=lambda table: table["condition"] // size) for each in (people, model)]
    tests = stats.condition_tests(*tables, variance if networks == 1 else None, 10)
    shown = tests.groupby("measure")["miss_p_unadjusted"].transform(stats.adjusted) < 0.05
    return {"false_miss": (shown & (tests["miss"] | tests["possible_miss"])).groupby(tests["measure"]).any().mean()}


def shares_of(rows, *verdicts):
    return np.mean([row["verdict"] in verdicts for row in rows])


def votes(test, networks, simulations, rng):
    """165 sounds drawn from the real ones, with 33 raters. A model mixes people's answers with guesses."""
    items = pd.read_csv(Path(__file__).parent.parent / "human_data" / "categories" / "items.csv")
    real = items.pivot_table("weight", "item", "response_category", fill_value=0).to_numpy() + 1e-4

    def study(guessing, sounds=165):
        shares = rng.choice(real / real.sum(axis=1, keepdims=True), sounds)
        target = shares.argmax(axis=1)
        people = crossed(item=range(sounds), response_category=range(5))
        people = people.assign(weight=rng.multinomial(33, shares).ravel(), target_category=target[people["item"]])
        allowed = np.eye(5)[target] == 0 if test == "confusion_test" else np.ones((sounds, 5))
        like, guess = (each / each.sum(axis=1, keepdims=True) for each in (shares * allowed, allowed))
        # Networks of one recipe fail on the same sounds.
        answers = rng.multinomial(1, np.where(rng.random((sounds, 1)) < guessing, guess, like), (networks, sounds))
        model = crossed(listener=range(networks), item=range(sounds))
        model = model.assign(response_category=answers.argmax(axis=2).ravel(), target_category=target[model["item"]])
        return getattr(stats, test)(people, model)

    guesser = study(1, 20_000)
    at_margin = [study(-guesser["margin"] / guesser["difference"]) for _ in range(simulations)]
    return {
        "false_equivalent": shares_of(at_margin, "equivalent"),
        "false_atypical": shares_of(at_margin, "atypical"),
        "power_equivalent": shares_of([study(0) for _ in range(simulations // 4)], "equivalent"),
    }


def workers(errors_and_sd, networks, simulations, rng):
    """As in ESC-10: 65 clips, unevenly heard, and 129 workers with about 7 each, whose error rates are skewed."""
    errors, sd = errors_and_sd

    def study(model_errors):
        hardness = rng.beta(0.2, 0.2 / errors - 0.2, 65) if errors < 0.1 else rng.uniform(0.4, 1.6, 65) * errors
        counts, often = rng.geometric(1 / 7.4, 129).clip(max=23), rng.dirichlet(np.full(65, 2))
        clips = np.concatenate([rng.choice(65, count, replace=False, p=often) for count in counts])
        who = np.repeat(np.arange(129), counts)
        wrong = rng.random(len(who)) < hardness[clips] * carelessness(129)[who]
        trials = pd.DataFrame({"listener": who, "item": clips, "target_kind": False, "response_kind": wrong})
        model = crossed(listener=range(networks), item=range(65)).assign(target_kind=False)
        shared, own = rng.random(65)[model["item"]], rng.random(len(model))
        model["response_kind"] = np.where(rng.random(len(model)) < 0.7, shared, own) < model_errors
        return stats.accuracy_test(trials.assign(weight=1), model, stats.listener_summary(trials, "kind"), "kind")

    def carelessness(count):
        return rng.gamma((errors / sd) ** 2, (sd / errors) ** 2, count)

    at_margin = [study(errors + max(sd, 0.05)) for _ in range(simulations)]
    return {
        "false_equivalent": shares_of(at_margin, "equivalent"),
        "false_atypical": shares_of(at_margin, "atypical", "different"),
        "false_different": shares_of([study(errors * each) for each in carelessness(simulations // 2)], "different"),
        "mean_sd_found": np.mean([row["human_sd"] for row in at_margin]),
    }


def answers(levels, criterion, rng):
    """Of a listener whose threshold is 0 and whose spread is 1."""
    return rng.random(np.shape(levels)) < 0.5 + 0.49 * ndtr(levels + ndtri((criterion - 0.5) / 0.49))


def track(down, step, trials, rng):
    """A staircase that starts four steps and one spread above threshold, or with `down` 0 constant stimuli."""
    if not down:
        levels = np.sort(np.resize(np.arange(-3, 4) * step, trials)) + rng.uniform(-step, step) / 2
        return levels, answers(levels, 0.5**0.5, rng)
    level, run, rows = 1 + step * rng.uniform(3.5, 4.5), 0, []
    for _ in range(trials):
        rows.append((round(level, 9), right := answers(level, 0.5 ** (1 / down), rng)))
        run = run + 1 if right else 0
        level, run = level + step * (int(not right) - (run == down)), run % down
    return np.array(rows).T


def thresholds(down, step, trials, simulations, rng):
    criterion = 0.5 ** (1 / (down or 2))
    fits = [stats.fit_psychometric(*track(down, step, trials, rng), criterion=criterion) for _ in range(simulations)]
    value, low, high = np.array([fit[:3] for fit in fits]).T
    each = [stats.Sample.of(value[half::2, None], ((high - low)[half::2] / 3.92) ** 2) for half in (0, 1)]
    difference = stats.within_listener_test(stats.Sample.combine([1, -1], each))
    return {"coverage": np.mean((low <= 0) & (high >= 0)), "coverage_of_a_difference": np.mean(difference.p > 0.05)}


def one_listener(measure, trials, simulations, rng):
    """How often a jackknife over 11 groups covers a listener's true value, beside a bootstrap's percentiles."""
    share = {"share of 0.75": 0.75, "share of 0.95": 0.95}.get(measure)
    signal = np.arange(trials) < trials // 2

    def study():
        """The true value, each trial's stratum, and the measure of chosen trials."""
        if "threshold" in measure:
            levels, right = track(2 * ("staircase" in measure), 0.5, trials, rng)
            strata = np.zeros(trials) if "staircase" in measure else levels
            return 0, strata, lambda rows: stats.fit_psychometric(levels[rows], right[rows]).threshold
        if measure == "d prime":
            yes = rng.normal(1.5 * signal) > 0.75
            return (
                1.5,
                signal,
                lambda rows: d_prime(*(x[rows].sum() for x in (yes & signal, signal, yes & ~signal, ~signal))),
            )
        values = rng.random(trials) < share if share else np.abs(rng.standard_normal(trials))
        return share or np.sqrt(2 / np.pi), np.zeros(trials), lambda rows: values[rows].mean()

    held, everything = [], np.arange(trials)
    for number in range(simulations):
        truth, strata, statistic = study()
        replicates = [statistic(everything[everything % 11 != group]) for group in range(11)]
        test = stats.within_listener_test(
            stats.Sample.jackknifed(statistic(everything), replicates), 1 / trials if share else 0
        )
        held.append({"jackknife": test.ci_low <= truth <= test.ci_high, "width": test.ci_high - test.ci_low})
        if number < simulations // 5:  # it costs twenty times as much
            members = [everything[strata == each] for each in np.unique(strata)]
            drawn = np.hstack([rng.choice(each, (200, len(each))) for each in members])
            low, high = np.nanquantile([statistic(rows) for rows in drawn], [0.025, 0.975])
            held[-1]["bootstrap"] = low <= truth <= high
    return pd.DataFrame(held).astype(float).mean().to_dict()


MEASURES = ["mean error", "share of 0.75", "share of 0.95", "d prime", "threshold", "staircase threshold"]
TABLES = {
    "calibration": calibrate,
    "calibration_band": lambda: simulate(
        band, 500, shape=SHAPES, listeners=(8, 15, 30), model=((1, 0), (3, 1), (5, 0.3))
    ),
    "calibration_misses": lambda: simulate(
        misses, 500, shape=[*SHAPES, *SHARES], listeners=(2, 4, 8, 20), networks=(1, 5)
    ),
    "calibration_votes": lambda: simulate(votes, 600, test=("agreement_test", "confusion_test"), networks=(1, 5)),
    "calibration_workers": lambda: simulate(workers, 400, errors_and_sd=((0.05, 0.03), (0.25, 0.1)), networks=(1, 5)),
    "calibration_thresholds": lambda: simulate(
        thresholds, 2000, down=(2, 3, 0), step=(0.25, 0.5, 1), trials=(40, 80, 150)
    ),
    "calibration_one_listener": lambda: simulate(one_listener, 1000, measure=MEASURES, trials=(30, 100)),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        table = TABLES[name]()
        table.to_csv(Path(__file__).parent / "results" / f"{name}.csv", index=False, float_format="%.4g")
        print(name, table.to_string(index=False, float_format="{:.3f}".format), sep="\n", flush=True)
