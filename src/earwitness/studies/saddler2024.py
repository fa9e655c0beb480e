"""Nine experiments as Saddler & McDermott (2024) distribute them: measures, not trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from earwitness.experiments.cue_weights import HIGH, LOW
from earwitness.experiments.new_ears import MOULDS, OWN
from earwitness.experiments.new_ears import measures as grid_measures
from earwitness.experiments.spectral_bands import HIGH_PASS, LOW_PASS
from earwitness.experiments.spectral_smoothing import COEFFICIENTS, with_relative_effect
from earwitness.studies.study import Study
from earwitness.tasks.measures import KEY, means
from earwitness.trials.responses import POOLED

_BANDS = {"(500, 2000)": LOW, "(4000, 16000)": HIGH}
BEST_PEER = "IHC3000_delayed_integration"
PEER_CAVEATS = {
    "minimum_audible_angle": ["its published thresholds are at 70.7% correct, and people's at 75%"],
    "itd_threshold": ["its published thresholds are at 70.7% correct, and people's at 79.4%"],
    "new_ears": ["its grid lies at other directions than people's, and is matched to theirs by rank"],
}
#: Our measure and cell for each of the outside model's curves that we name differently.
_PEER_MEASURES = {
    "itd_bias_weight": ("itd_weight", ""),
    "ild_bias_weight": ("ild_weight", ""),
    "azim_err_lead": ("lead_error", ""),
    "azim_err_lag": ("lag_error", ""),
    "deg_azim_err": ("error", ""),
    "deg_elev_err": ("elevation_error", ""),
    "deg_azim_err_own": ("azimuth_error", OWN),
    "deg_azim_err_new": ("azimuth_error", MOULDS),
    "deg_elev_err_own": ("elevation_error", OWN),
    "deg_elev_err_new": ("elevation_error", MOULDS),
    "percent_correct_lowpass": ("percent_correct", LOW_PASS),
    "percent_correct_highpass": ("percent_correct", HIGH_PASS),
    "human_pct_correct_vs_model_deg_err": ("localisation_error", ""),
}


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


def new_ears(folder: Path) -> pd.DataFrame:
    """Each row is a listener's mean answer to one place."""
    table = _table(folder, "hofman", "subject")
    angles = {
        f"{side}_{name}": table[f"{name[:4]}_{theirs}"]
        for side, theirs in [("target", "true"), ("response", "pred")]
        for name in ("azimuth", "elevation")
    }
    return grid_measures(table.assign(**angles, cell=np.where(table["new_ears"], MOULDS, OWN), ears="own"))


def spectral_bands(folder: Path) -> pd.DataFrame:
    table = _table(folder, "hebrank")
    table["cell"] = np.where(table["condition"], HIGH_PASS, LOW_PASS)
    return means(table, table["cutoff"], percent_correct=table["pct_correct_15deg"])


def spectral_smoothing(folder: Path) -> pd.DataFrame:
    table = _table(folder, "kulkarni", "subject")
    table = table[table["smoothed"].isin(COEFFICIENTS)]
    return with_relative_effect(means(table, table["smoothed"], percent_discriminated=table["pct_correct"]))


def peer_curves(folder: Path, network: str = BEST_PEER) -> pd.DataFrame:
    """One of their networks' published condition means, under our names for measures and conditions."""
    files = ("phaselocknet_curves.csv", "phaselocknet_elevation_curves.csv")
    table = pd.concat(pd.read_csv(folder / file, dtype={"condition": str}) for file in files)
    rows = []
    for row in table[(table["model"] == network) & (table["measure"] != "deg_err")].itertuples():
        experiment = row.experiment.replace("median_plane_bands", "spectral_bands")
        unit = {"precedence": 1000, "spectral_bands": 0.001}.get(experiment, 1)  # to ms, and to kHz
        condition = _BANDS.get(row.condition) or f"{float(row.condition) * unit:g}"
        rows.append((experiment, *_PEER_MEASURES.get(row.measure, (row.measure, "")), condition, row.model_value))
    curves = pd.DataFrame(rows, columns=["experiment", *KEY, "value"]).assign(listener=network)
    is_smoothed = curves["experiment"] == "spectral_smoothing"
    return pd.concat([curves[~is_smoothed], with_relative_effect(curves[is_smoothed])]).drop(columns="listener")


_CLASSICS = (minimum_audible_angle, itd_threshold, cue_weights, precedence, bandwidth, noise)
STUDY = Study(
    {"saddler2024": "nine experiments: listeners' figures for five, mean curves for four"},
    "measures",
    {read.__name__: read for read in (*_CLASSICS, new_ears, spectral_bands, spectral_smoothing)},
)
