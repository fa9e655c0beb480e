"""What units and layers encode: tuning to azimuth, and cross-validated decoding."""

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError

_TUNED_ABOVE = 0.5
_CLEARLY_BETTER = 0.05
_FOLDS = 5


def _best_fit(curves: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The share of each curve's variance that its best template explains, at any gain and offset."""
    curves, templates = (each - each.mean(axis=1, keepdims=True) for each in (curves, templates))
    curves, templates = (each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-12) for each in (curves, templates))
    return np.square(curves @ templates.T).max(axis=1)


def tuning_shapes(responses: np.ndarray, azimuths_deg: np.ndarray) -> pd.DataFrame:
    """Classify units from their responses, `[azimuths, repeats, units]`.

    A unit is untuned unless azimuth explains half its variance. It is then coded by `hemifield` if a sigmoid
    that turns within 45 degrees of ahead fits its curve, by `place` if a peak or dip does clearly better, and
    is `other` if neither explains 70%.
    """
    curves = responses.mean(axis=1).T
    total = responses.var(axis=(0, 1), ddof=1)
    explained = np.where(total > 1e-12, 1 - responses.var(axis=1, ddof=1).mean(axis=0) / (total + 1e-30), 0)
    sigmoids = [
        np.tanh((azimuths_deg - turn) / width) for turn in range(-45, 46, 5) for width in (3, 6, 12, 24, 48, 96)
    ]
    bumps = [
        np.exp(-0.5 * ((azimuths_deg - peak) / width) ** 2)
        for peak in range(-90, 91, 5)
        for width in (5, 10, 15, 22, 30)
    ]
    hemifield, place = _best_fit(curves, np.array(sigmoids)), _best_fit(curves, np.array(bumps))
    shape = np.select(
        [explained < _TUNED_ABOVE, np.maximum(hemifield, place) < 0.7, place > hemifield + _CLEARLY_BETTER],
        ["untuned", "other", "place"],
        "hemifield",
    )
    columns = {
        "explained": explained,
        "best_azimuth_deg": azimuths_deg[curves.argmax(axis=1)],
        "hemifield_fit": hemifield,
        "place_fit": place,
    }
    return pd.DataFrame(columns | {"shape": shape}).rename_axis("unit").reset_index()


def decoding_scores(
    features: np.ndarray, azimuths_deg: np.ndarray, categories: np.ndarray, recordings: np.ndarray
) -> dict[str, float]:
    """Linear readouts, tested on recordings that they were not fitted on."""
    from sklearn.linear_model import RidgeClassifier, RidgeCV
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if (played := len(set(recordings))) < _FOLDS:
        raise InputError(f"Decoding needs {_FOLDS} recordings or more, but played {played}; use more scenes or sounds.")

    def predicted(readout: object, targets: np.ndarray) -> np.ndarray:
        return cross_val_predict(
            make_pipeline(StandardScaler(), readout), features, targets, groups=recordings, cv=GroupKFold(_FOLDS)
        )

    heard = predicted(RidgeCV(np.geomspace(0.1, 1e4, 6)), azimuths_deg).clip(azimuths_deg.min(), azimuths_deg.max())
    named = predicted(RidgeClassifier(100.0, class_weight="balanced"), categories)
    return {
        "azimuth_error_deg": float(np.abs(heard - azimuths_deg).mean()),
        "chance_error_deg": float(np.abs(azimuths_deg - np.median(azimuths_deg)).mean()),
        "category_accuracy": float(balanced_accuracy_score(categories, named)),
        "chance_accuracy": 1 / len(set(categories)),
    }
