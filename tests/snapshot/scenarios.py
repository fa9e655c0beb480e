"""Small runs of every route through the package. `python tests/snapshot/scenarios.py` stores their tables anew.

Do that only for a change that is meant to move the figures, and say in its commit which ones moved.
All trials here are simulated, and stand for no people.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

import earwitness as ew

TABLES = Path(__file__).parent / "tables"
SMALL = {"scale": 0.05}
LISTENERS = list("abcdef")


def _tables(result, *more):
    return {name: getattr(result, name) for name in ("scorecard", "contrasts", "curves", *more)}


def default_report():
    return _tables(ew.compare(ew.probe("reference", scale=0.05)), "identification")


def pointing_study():
    rng = np.random.default_rng(1)
    table = ew.crossed(3, listener=LISTENERS, device=["open", "muffs"], target_azimuth=[-75, -30, 0, 30, 75, 150])
    spread = (3 + table["target_azimuth"].abs() / 15) * np.where(table["device"] == "open", 1, 2)
    table["response_azimuth"] = (table["target_azimuth"] + rng.normal(0, spread)).round(1)
    study = {"levels": {"device": {"muffs": {"masker": "diffuse", "snr_db": -12}}}}
    return _tables(ew.compare("duplex", table, study=study, by="device", probing=SMALL), "conditions")


def marking_study():
    rng = np.random.default_rng(2)
    table = ew.crossed(4, listener=LISTENERS, target_azimuth=["0", "-30 30", "-60 0 60"])
    table["response_azimuth"] = [
        " ".join(a for a in ("-60", "-30", "0", "30", "60") if rng.random() < (0.8 if a in cell.split() else 0.1))
        or "nothing"
        for cell in table["target_azimuth"]
    ]
    return _tables(ew.compare("duplex", table, probing=SMALL), "confusions")


def choosing_study():
    rng = np.random.default_rng(3)
    table = ew.crossed(15, listener=LISTENERS, level=[5, 10, 20, 40, 80], target_choice=["left", "right"])
    correct = rng.random(len(table)) < ndtr(table["level"] / 40)
    table["response_choice"] = np.where(correct == (table["target_choice"] == "left"), "left", "right")
    study = {"stimulus": {"high_hz": 1200, "masker": "diffuse", "snr_db": -3}, "columns": {"itd_us": "level"}}
    return _tables(ew.compare("duplex", table, study=study, probing={"scale": 0.2}))


def naming_study():
    rng, names = np.random.default_rng(4), ["speech", "nature", "music"]
    table = ew.crossed(10, listener=LISTENERS, target_category=names)
    table["response_category"] = table["target_category"].where(rng.random(len(table)) < 0.7, rng.choice(names, 180))
    return _tables(ew.compare("reference", table, probing=SMALL), "confusions")


def filled_sheet():
    sheet = pd.read_csv(ew.stimuli("azimuth", "sheet", sampling_rate=8000, scale=0.03))
    sheet["response_azimuth"] = (
        0.8 * sheet["target_azimuth"] + np.random.default_rng(5).normal(0, 8, len(sheet))
    ).round()
    sheet.to_csv("answers.csv", index=False)
    return _tables(ew.compare(responses="answers.csv"), "confusions")


def lesion():
    heard = ew.probe("reference", "azimuth", lesions=["plug:left=20"], scale=0.05)
    return _tables(ew.compare(heard), "lesion_effects", "ranking")


def sweep():
    widths = {f"network.{name}_widths": [8] for name in ("ear", "shared", "what", "where")}
    training = {"steps": 4, "batch_size": 8, "validate_every": 2, "validation_scenes": 8, "precision": "float32"}
    study = {
        "seeds": [1, 2],
        "experiments": ["azimuth"],
        "scale": 0.02,
        "cores": 1,
        "set": widths
        | {"network.dropout": [0.1], "world.heads": ["kemar"], "world.environments": 2, "training": training},
        "factors": {"lesion": ["none", "no_itd"]},
    }
    return {"measures": ew.sweep(study, "sweep").measures}


SCENARIOS = [default_report, pointing_study, marking_study, choosing_study, naming_study, filled_sheet, lesion, sweep]


def as_stored(table):
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["EARWITNESS_DATA"] = "nothing_fetched"
        TABLES.mkdir(exist_ok=True)
        for scenario in (each for each in SCENARIOS if each.__name__ in sys.argv[1:] or not sys.argv[1:]):
            for name, table in scenario().items():
                (TABLES / f"{scenario.__name__}.{name}.csv").write_text(as_stored(table), encoding="utf-8")
