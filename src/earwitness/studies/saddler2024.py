"""The six classic experiments as Saddler & McDermott (2024) distribute them: measures, not trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from earwitness.experiments.cue_weights import HIGH, LOW
from earwitness.studies.study import Study
from earwitness.tasks.measures import means
from earwitness.trials.responses import POOLED

_BANDS = {"(500, 2000)": LOW, "(4000, 16000)": HIGH}
BEST_PEER = "IHC3000_delayed_integration"


def _table(folder: Path, study: str, listener: str | None = None) -> pd.DataFrame:
    """Listeners' names are replaced by numbers."""
    table = pd.read_csv(next(folder.glob(f"{study}*.csv")))
    names = [f"S{code + 1:02d}" for code in pd.factorize(table[listener])[0]] if listener else POOLED
    return table.assign(listener=names)


def minimum_audible_angle(folder: Path) -> pd.DataFrame:
    table = _table(folder, "mills").query("f <= 750")
    return means(table, table["azim"], maa=table["maa"])


def itd_threshold(folder: Path) -> pd.DataFrame:
    table = _table(folder, "brughera", "subject")
    return means(table, table["f"], log_itd_threshold=np.log(table["itd_threshold"]))


def cue_weights(folder: Path) -> pd.DataFrame:
    table = _table(folder, "macpherson", "subject")
    return means(
        table, table["band"].map(_BANDS), itd_weight=table["itd_bias_weight"], ild_weight=table["ild_bias_weight"]
    )


def precedence(folder: Path) -> pd.DataFrame:
    table = _table(folder, "litovsky")
    errors = {
        f"{name}_error": table["rms_error_mean"].where(table["condition"] == code)
        for code, name in enumerate(["lead", "lag"])
    }
    # People could give two answers, so the same figures stand beside both readings of a model.
    return means(table, table["delay"], **errors, **{f"{name}_of_two": values for name, values in errors.items()})


def bandwidth(folder: Path) -> pd.DataFrame:
    table = _table(folder, "yost")
    return means(table, table["bandwidth"].round(3), rms_error=table["rms_error"])


def noise(folder: Path) -> pd.DataFrame:
    table = _table(folder, "saddler", "fn_eval")
    table = table[np.isfinite(table["snr"])]
    return means(table, table["snr"], error=table["deg_azim_err"], elevation_error=table["deg_elev_err"])


def peer_curves(file: Path, network: str = BEST_PEER) -> pd.DataFrame:
    """One of their networks' published condition means, under our names for measures and conditions."""
    table = pd.read_csv(file, dtype={"condition": str})
    table = table[table["model"] == network]
    measures = {
        "itd_bias_weight": "itd_weight",
        "ild_bias_weight": "ild_weight",
        "azim_err_lead": "lead_error",
        "azim_err_lag": "lag_error",
        "deg_azim_err": "error",
    }
    conditions = [
        _BANDS.get(text) or f"{float(text) * (1000 if experiment == 'precedence' else 1):g}"
        for experiment, text in zip(table["experiment"], table["condition"], strict=True)
    ]
    curves = table.assign(measure=table["measure"].replace(measures), condition=conditions, value=table["model_value"])
    return curves[["experiment", "measure", "condition", "value"]]


STUDY = Study(
    {"saddler2024": "six classic experiments: listeners' figures for three, mean curves for three"},
    "measures",
    {read.__name__: read for read in (minimum_audible_angle, itd_threshold, cue_weights, precedence, bandwidth, noise)},
)
