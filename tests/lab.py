"""Made-up trials for the tests. They are simulated, and stand for no people."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.signal import resample

import earwitness as ew
from earwitness._io.files import shipped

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


def trials_on_sphere(repeats=2, **factors):
    table = ew.crossed(repeats, **factors, target_azimuth=[-150, -20, 0, 30, 180], target_elevation=[-20, 10, 50])
    scatter = np.random.default_rng(0).normal(0, 8, (2, len(table))).round(1)
    return table.assign(
        response_azimuth=table["target_azimuth"] + scatter[0], response_elevation=table["target_elevation"] + scatter[1]
    )


def write_lab_with_heads():
    """P1 has KEMAR's ears, and P2 those of a smaller KEMAR."""
    Path("heads").mkdir()
    for name in ("P1", "P2"):
        shutil.copyfile(shipped("acoustics", "embedded", "MIT_KEMAR_normal_pinna.sofa"), f"heads/{name}.sofa")
    with h5py.File("heads/P2.sofa", "r+") as file:
        responses = resample(file["Data.IR"][:], 420, axis=-1)
        file["Data.IR"][:] = np.pad(responses, [(0, 0), (0, 0), (0, file["Data.IR"].shape[-1] - 420)])
    trials_on_sphere(listener=["P1", "P2"], hrtf=["own", "generic"]).to_csv("lab.csv", index=False)
