"""Lladó et al. (2022): one source around the circle, with open ears and five head-worn devices."""

from pathlib import Path

import pandas as pd

from earwitness import space
from earwitness.studies.study import Study

DEVICES = ("open ear", "Quest 2", "MySphere open", "MySphere closed", "DIY", "HD650")
_LEFT_DEG = dict(enumerate([120, 90, 75, 60, 45, 30, 15, 0, -15, -30, -45, -60], 1)) | dict(
    enumerate([-75, -90, -120, -150, 180, 150], 33)
)


def read(folder: Path) -> pd.DataFrame:
    """All trials, with the `device` that was worn."""
    names = {0: "listener", 1: "device", 3: "trial", 4: "source", 5: "response"}
    files = sorted(folder.glob("0_lisTestResults_hor/ID_*/ID_*"))
    rows = pd.concat(pd.read_csv(file, sep=r"\s+", header=None) for file in files).rename(columns=names)
    rows = rows[(rows["trial"] != 0) & (rows["source"] != 0)].sort_values(["listener", "device", "trial"])
    return pd.DataFrame(
        {
            "listener": [f"L{number:02d}" for number in rows["listener"]],
            "device": [DEVICES[number] for number in rows["device"]],
            "target_azimuth": space.wrap(-rows["source"].map(_LEFT_DEG)),
            "response_azimuth": space.wrap(-rows["response"].map(_LEFT_DEG)),
        }
    )


def azimuth_trials(folder: Path) -> pd.DataFrame:
    """Open ears, and targets in the frontal half."""
    trials = read(folder)
    return trials[(trials["device"] == DEVICES[0]) & (trials["target_azimuth"].abs() <= 90)].drop(columns="device")


STUDY = Study({"llado2022": "single trials of 15 listeners: one source"}, "trials", {"azimuth": azimuth_trials}, read)
