"""10,000 resamples of a comparison, beside a pandas loop that finds the same band. The curves are simulated."""

import time

import numpy as np
from timing import best_rates

import earwitness as ew

RESAMPLES = 10_000
rng = np.random.default_rng(0)


def pandas_loop(people, model):
    groups = [each.pivot(index="listener", columns="condition", values="value") for each in (people, model)]
    observed, largest = groups[1].mean() - groups[0].mean(), []
    for _ in range(RESAMPLES):
        theirs, ours = (each.sample(frac=1, replace=True, random_state=rng) for each in groups)
        t = (ours.mean() - theirs.mean() - observed) / np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
        largest.append(t.abs().max())
    return observed + np.quantile(largest, 0.95) * np.sqrt(groups[0].sem() ** 2 + groups[1].sem() ** 2)


for listeners in (15, 150):
    tables = [ew.crossed(listener=range(count), condition=range(13)) for count in (listeners, 5)]
    tables = [each.assign(value=rng.normal(0, sd, len(each))) for each, sd in zip(tables, (1, 0.1), strict=True)]
    (rate,) = best_rates([lambda _, given=tables: ew.stats.difference_band(*given, RESAMPLES)], 3)
    started = time.perf_counter()
    theirs = pandas_loop(*tables)
    seconds = time.perf_counter() - started
    assert np.allclose(ew.stats.difference_band(*tables)["band_high"], theirs, atol=0.04)
    print(
        f"{listeners} listeners: earwitness {1 / rate:.4f} s; pandas loop {seconds:.1f} s; ratio {seconds * rate:.0f}"
    )
