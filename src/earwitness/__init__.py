"""Does this model hear as people do?

>>> import earwitness as ew
>>> result = ew.compare(ew.probe("reference", ["azimuth", "concurrency"]))
>>> result.report("report")

Names load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "api.models": ["load_model", "lesion", "train"],
    "api.probing": ["probe", "load_probe", "Heard"],
    "api.comparing": ["compare", "describe", "stimuli", "study_trials"],
    "api.listening": ["evaluate", "listen"],
    "api.result": ["Result"],
    "api.inside": ["activations", "tuning", "decode"],
    "api.sweeps": ["sweep"],
    "probing.adapter": ["make_model"],
    "humans.own.reader": ["read_trials"],
    "datasets.catalogue": ["list_data"],
    "datasets.fetching": ["fetch_data"],
    "experiments.experiment": ["Experiment", "Contrast", "Term", "Panel"],
    "experiments.answers": ["Point", "PointToEach", "Mark", "LeftOrRight", "Name"],
    "experiments.scoring": ["means", "lateral_error"],
    "acoustics.scene": ["Scene", "Source", "Noise", "Tone", "Recording"],
    "acoustics.room": ["Room"],
    "acoustics.renderer": ["Renderer"],
    "acoustics.sofa": ["load_head"],
    "core.trials": ["crossed"],
    "core.listener": ["Model", "Listener", "Percept"],
    "core.errors": ["InputError"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted([*_HOMES, "stats"])


def __getattr__(name: str) -> Any:
    if name == "stats":
        return import_module("earwitness.stats")
    if name == "__version__":
        return import_module("importlib.metadata").version("earwitness")
    if name not in _HOMES:
        raise AttributeError(f"module 'earwitness' has no attribute '{name}'")
    return getattr(import_module(f"earwitness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
