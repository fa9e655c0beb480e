"""How many listeners and networks it takes to show equivalence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.seeds import generator
from earwitness.analysis.inference import Sample, equivalence_test

_SIMULATIONS = 10_000
_MOST_LISTENERS = 5000


def equivalence_power(
    listeners: int,
    networks: int,
    sd_people: float,
    sd_networks: float,
    margin: float | None = None,
    difference: float = 0.0,
    seed: int = 0,
) -> float:
    """The chance of the verdict "equivalent", by simulating normal data.

    Parameters
    ----------
    listeners, networks : int
        How many of each.
    sd_people, sd_networks : float
        The SDs between listeners and between networks, in the measure's unit. For one network, `sd_networks` is
        the standard error that the sampling of its trials leaves.
    margin : float, optional
        In the same unit. By default it is the SD of each simulated sample of people, as in a report.
    difference : float
        The true difference between model and people.
    seed : int
        Of the 10,000 simulated studies.

    Returns
    -------
    float
        From 0 to 1.

    Raises
    ------
    InputError
        With fewer than two listeners or no network, or a margin or SD that is not positive.

    Examples
    --------
    >>> round(ew.stats.equivalence_power(20, 5, sd_people=3, sd_networks=1, margin=2), 1)
    0.3
    """
    if listeners < 2 or networks < 1 or sd_people <= 0 or sd_networks < 0 or (margin is not None and margin <= 0):
        raise InputError("Power needs at least two listeners and one network, and a positive margin and SD.")
    rng = generator(seed, "power")

    def simulated(mean: float, sd: float, n: int) -> Sample:
        means = rng.normal(mean, sd / np.sqrt(n), _SIMULATIONS)
        if n == 1:
            return Sample(means, 0.0, sd**2, np.inf, 1)
        variances = sd**2 * rng.chisquare(n - 1, _SIMULATIONS) / (n - 1)
        return Sample(means, variances, variances / n, n - 1, n)

    people, model = simulated(0, sd_people, listeners), simulated(difference, sd_networks, networks)
    return float(np.mean(equivalence_test(people, model, margin).equivalent))


def sample_sizes(
    sd_people: float,
    sd_networks: float,
    margin: float | None = None,
    difference: float = 0.0,
    power: float = 0.8,
    networks: Sequence[int] = (1, 3, 5, 10, 20),
) -> pd.DataFrame:
    """For each number of networks, the fewest listeners that can show equivalence.

    Parameters
    ----------
    sd_people, sd_networks : float
        The SDs between listeners and between networks, in the measure's unit. For one network, `sd_networks` is
        the standard error that the sampling of its trials leaves.
    margin : float, optional
        In the same unit. By default it is the SD of each simulated sample of people, as in a report.
    difference : float
        The true difference between model and people.
    power : float
        The chance of "equivalent" to reach.
    networks : sequence of int
        The numbers of networks to try.

    Returns
    -------
    DataFrame
        `networks`, `listeners` and the `power` reached; missing where 5,000 listeners would not do.

    Raises
    ------
    InputError
        If the power is not between 0 and 1, or a margin or SD is not positive.

    Examples
    --------
    >>> ew.stats.sample_sizes(sd_people=1, sd_networks=0.1, margin=2, networks=[5])["listeners"].tolist()
    [5]
    """
    if not 0 < power < 1:
        raise InputError(f"The power must lie between 0 and 1, but got {power}.")
    candidates = np.unique(np.geomspace(2, _MOST_LISTENERS, 400).round().astype(int))
    rows = []
    for count in networks:
        found = ((n, equivalence_power(n, count, sd_people, sd_networks, margin, difference)) for n in candidates)
        possible = equivalence_power(_MOST_LISTENERS, count, sd_people, sd_networks, margin, difference) >= power
        rows.append((count, *(next(each for each in found if each[1] >= power) if possible else (None, np.nan))))
    return pd.DataFrame(rows, columns=["networks", "listeners", "power"]).astype({"listeners": "Int64"})
