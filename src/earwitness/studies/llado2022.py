"""Lladó et al. (2022): one source in the horizontal or the median plane, with open ears and five devices."""

from pathlib import Path

import pandas as pd

from earwitness import space
from earwitness.experiments.median_plane import LOUDSPEAKERS
from earwitness.studies.study import Study

DEVICES = ("open ear", "Quest 2", "MySphere open", "MySphere closed", "DIY", "HD650")
_LEFT_DEG = dict(enumerate([120, 90, 75, 60, 45, 30, 15, 0, -15, -30, -45, -60], 1)) | dict(
    enumerate([-75, -90, -120, -150, 180, 150], 33)
)
#: By plane, each channel's azimuth to the right, and in the median plane its elevation.
_CHANNELS = {
    "hor": pd.DataFrame({"azimuth": space.wrap([-each for each in _LEFT_DEG.values()])}, list(_LEFT_DEG)),
    "elev": pd.DataFrame(
        LOUDSPEAKERS, [17, 15, 16, 8, 24, 23, 31, 27, 29, 46, 45, 37, 41, 47], ["azimuth", "elevation"]
    ),
}


def read(folder: Path, plane: str = "hor") -> pd.DataFrame:
    """All trials in one plane, with the `device` that was worn."""
    names = {0: "listener", 1: "device", 3: "trial", 4: "target", 5: "response"}
    files = sorted(folder.glob(f"0_lisTestResults_{plane}/ID_*/ID_*"))
    rows = pd.concat(pd.read_csv(file, sep=r"\s+", header=None) for file in files).rename(columns=names)
    rows = rows[(rows["trial"] != 0) & (rows["target"] != 0)].sort_values(["listener", "device", "trial"])
    return pd.DataFrame(
        {
            "listener": [f"L{number:02d}" for number in rows["listener"]],
            "device": [DEVICES[number] for number in rows["device"]],
        }
        | {
            f"{side}_{name}": angles[rows[side]].to_numpy(float)
            for side in ("target", "response")
            for name, angles in _CHANNELS[plane].items()
        }
    )


def azimuth_trials(folder: Path) -> pd.DataFrame:
    """Open ears, and targets in the frontal half."""
    trials = read(folder)
    return trials[(trials["device"] == DEVICES[0]) & (trials["target_azimuth"].abs() <= 90)].drop(columns="device")


def median_plane_trials(folder: Path) -> pd.DataFrame:
    trials = read(folder, "elev")
    return trials[trials["device"] == DEVICES[0]].drop(columns="device")


STUDY = Study(
    {"llado2022": "single trials of 15 listeners: one source, in two planes"},
    "trials",
    {"azimuth": azimuth_trials, "median_plane": median_plane_trials},
    read,
)
