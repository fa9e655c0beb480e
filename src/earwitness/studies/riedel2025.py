"""Riedel et al. (2025): marking the directions of concurrent noises."""

import json
import re
from pathlib import Path

import pandas as pd

from earwitness._io.files import sha256
from earwitness.experiments.concurrency import OPTIONS_DEG, layout
from earwitness.studies.study import Study
from earwitness.tasks.trial_table import ANSWERED, NOTHING


def concurrency_trials(folder: Path) -> pd.DataFrame:
    """Static head and broadband noise. Listeners are numbered by checksum, which tells nothing about them."""
    rows = []
    for number, file in enumerate(sorted(folder.glob("**/static/*.json"), key=sha256), 1):
        parts = json.loads(file.read_text(encoding="utf-8"))["Results"]["Parts"]
        for trial in (trial for part in parts for trial in part["Trials"]):
            if name := re.fullmatch(r"(\d+)LS(?:_(\d+)DEG)?_BB", trial["TrialName"]):
                marks = [azimuth for azimuth, marked in zip(OPTIONS_DEG, trial["Ratings"][1:], strict=True) if marked]
                targets = layout(int(name[1]), int(name[2] or 0))
                rows.append((f"R{number:02d}", targets, tuple(map(float, marks)), ANSWERED if marks else NOTHING))
    return pd.DataFrame(rows, columns=["listener", "target_azimuth", "response_azimuth", "response_status"])


STUDY = Study(
    {"riedel2025": "single trials of 20 listeners: concurrent sources"},
    "trials",
    {"concurrency": concurrency_trials},
    concurrency_trials,
)
