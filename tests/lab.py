"""Made-up trials for the tests. They are simulated, and stand for no people."""

import numpy as np
import pandas as pd

AZIMUTHS = np.arange(-90, 91, 15.0)


def simulated_trials(listeners=8, repeats=6, seed=0, blur=1.0, prefix="P"):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        [(f"{prefix}{n}", azimuth) for n in range(listeners) for azimuth in AZIMUTHS for _ in range(repeats)],
        columns=["listener", "target_azimuth"],
    )
    spread = (
        (3 + table["target_azimuth"].abs() / 12)
        * blur
        * np.repeat(rng.uniform(0.7, 1.3, listeners), len(table) // listeners)
    )
    return table.assign(response_azimuth=(table["target_azimuth"] + rng.normal(0, spread)).round(1))


def errors(table):
    """The front and side errors, worked out apart from the package."""
    response = table["response_azimuth"].where(
        table["response_azimuth"].abs() <= 90, np.sign(table["response_azimuth"]) * 180 - table["response_azimuth"]
    )
    error, distance = (response - table["target_azimuth"]).abs(), table["target_azimuth"].abs()
    return [
        error[chosen].groupby(table["listener"]).mean().mean() for chosen in (distance <= 30, distance.between(60, 90))
    ]
