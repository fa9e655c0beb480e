"""Thresholds and their 95% intervals beside those of psignifit (`pip install psignifit`). The listeners are simulated.

Both fit a cumulative Gaussian with the true guess and lapse rates. The true threshold is 0, and the spread 1.
"""

import runpy
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import psignifit

from earwitness import stats

STUDIES = int(sys.argv[1]) if sys.argv[1:] else 200
track = runpy.run_path(str(Path(__file__).parent.parent / "analyses" / "calibration.py"))["track"]
warnings.filterwarnings("ignore", module="psignifit")  # it advises a prior of one's own for every staircase


def earwitness_fit(levels, correct, criterion):
    return stats.fit_psychometric(levels, correct, criterion=criterion)[:3]


def psignifit_fit(levels, correct, criterion):
    steps, which = np.unique(levels, return_inverse=True)
    fit = psignifit.psignifit(
        np.c_[steps, np.bincount(which, correct), np.bincount(which)],
        experiment_type="2AFC",
        thresh_PC=(criterion - 0.5) / 0.49,
        fixed_parameters={"lambda": 0.01, "eta": 0.0},
    )
    return fit.parameter_estimate["threshold"], *fit.confidence_intervals["threshold"]["0.95"]


rng, rows = np.random.default_rng(0), []
for design, down in {"two down, one up": 2, "three down, one up": 3, "constant stimuli": 0}.items():
    for _ in range(STUDIES):
        data = track(down, 0.5, 80, rng)
        for fitter in (earwitness_fit, psignifit_fit):
            started = time.perf_counter()
            threshold, low, high = fitter(*data, 0.5 ** (1 / (down or 2)))
            seconds = time.perf_counter() - started
            rows.append((design, fitter.__name__, threshold, abs(threshold), high - low, low <= 0 <= high, seconds))
table = pd.DataFrame(rows, columns=["design", "fit", "bias", "absolute_error", "width", "coverage", "seconds"])
print(table.groupby(["design", "fit"], sort=False).mean().round(4).to_string())
print(f"r between the two fits' thresholds: {np.corrcoef(table['bias'][::2], table['bias'][1::2])[0, 1]:.3f}")
