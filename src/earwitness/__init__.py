"""Does this model hear as people do?

>>> import earwitness as ew
>>> result = ew.compare(ew.probe("reference", ["azimuth", "concurrency"]))
>>> result.report("report")

Names load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import Any

from earwitness.core.lazy import load_name

_MODULES = {
    "api.models": ["load_model", "lesion", "train"],
    "api.probing": ["probe", "load_probe", "Heard"],
    "api.comparing": ["compare", "describe", "stimuli", "study_trials"],
    "api.listening": ["evaluate", "listen"],
    "api.result": ["Result"],
    "api.inside": ["activations", "tuning", "decode"],
    "report.events": ["plot_events"],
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
_SUBMODULES = ("seld", "stats")
__all__ = sorted([*(name for names in _MODULES.values() for name in names), *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"earwitness.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("earwitness")
    return load_name(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return __all__
