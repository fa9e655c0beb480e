"""Sound event localisation and detection, in the formats of the DCASE 2019 challenge."""

from functools import partial

from earwitness.core.lazy import load_name

_MODULES = {
    "synthesis": ["synth"],
    "training": ["train"],
    "prediction": ["predict"],
    "scoring": ["score"],
    "submissions": ["submit"],
}
__all__ = ["predict", "score", "submit", "synth", "train"]
__getattr__ = partial(load_name, __name__, _MODULES)
