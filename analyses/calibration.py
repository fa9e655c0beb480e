"""Do the verdicts have the error rates that they claim? All data here are simulated.

People have SD 1 and networks a share of that. A single network's spread is the sampling error of its
trials, which is estimated on 10 degrees of freedom, as the jackknife does.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness import crossed, stats

SHAPES = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "skewed": lambda rng, size: (rng.gamma(4, size=size) - 4) / 2,  # a gamma of shape 4, like real errors
}


def cell(shape, listeners, networks, spread, simulations, rng):
    draw = SHAPES[shape]
    people = stats.Sample.of(draw(rng, (simulations, listeners)))

    def model(centre):
        values = np.reshape(centre, (-1, 1)) + spread * draw(rng, (simulations, networks))
        return stats.Sample.of(values, spread**2 * rng.chisquare(10, simulations) / 10, 10)

    def share(verdict, sample):
        given = stats.verdict(
            stats.single_case_test(people, sample).p, stats.equivalence_test(people, sample).equivalent
        )
        return np.mean(given == verdict)

    # The hardest true case for "different": the model is one more person. A person's own trial
    # noise is part of the SD of people, so a single network gets none on top.
    as_a_person = model(draw(rng, simulations)) if networks > 1 else model(0)._replace(mean=draw(rng, simulations))
    interval, (_, low, high) = stats.welch_test(people, model(0)), stats.effect_size(people, model(1))
    return {
        "false_different": share("different", as_a_person),
        "false_equivalent": max(share("equivalent", model(margin)) for margin in (-1, 1)),
        "power_equivalent": share("equivalent", model(0)),
        "power_different_at_3_sd": share("different", model(3)),
        "coverage": np.mean((interval.ci_low < 0) & (interval.ci_high > 0)),
        "effect_size_coverage": np.mean((low < 1) & (high > 1)),
        "welch_false_different": np.mean(stats.welch_test(people, as_a_person).p < 0.05),
    }


def calibrate(simulations=2000, network_spreads=(0.1, 0.5, 1.0, 2.0), seed=0):
    rng, names = np.random.default_rng(seed), ["shape", "listeners", "networks", "network_spread"]
    cells = product(SHAPES, (5, 10, 20), (1, 5), network_spreads)
    return pd.DataFrame(dict(zip(names, each, strict=True)) | cell(*each, simulations, rng) for each in cells)


def band_coverage(shape, listeners, networks, spread, simulations, rng):
    """How often `difference_band` holds a whole curve of 13 conditions. Half of the variance is shared by them."""

    def table(count, sd):
        values = sd * (SHAPES[shape](rng, (count, 1)) + SHAPES[shape](rng, (count, 13))) / np.sqrt(2)
        return crossed(listener=range(count), condition=range(13)).assign(value=values.ravel())

    bands = (stats.difference_band(table(listeners, 1), table(networks, spread), 1000) for _ in range(simulations))
    return np.mean([(each["band_low"] * each["band_high"] < 0).all() for each in bands])


def calibrate_band(simulations=500, seed=0):
    rng, names = np.random.default_rng(seed), ["shape", "listeners", "networks", "network_spread"]
    cells = [(shape, n, *model) for shape in SHAPES for n in (8, 15, 30) for model in ((1, 0), (3, 1), (5, 0.3))]
    return pd.DataFrame(cells, columns=names).assign(coverage=[band_coverage(*c, simulations, rng) for c in cells])


if __name__ == "__main__":
    for name, table in {"calibration": calibrate(), "calibration_band": calibrate_band()}.items():
        table.to_csv(Path(__file__).parent / "results" / f"{name}.csv", index=False, float_format="%.4g")
        print(table.to_string(index=False, float_format="{:.3f}".format))
