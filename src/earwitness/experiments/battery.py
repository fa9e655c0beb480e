"""Finding experiments. Any file in this package that defines `EXPERIMENT` belongs to the battery."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from earwitness import experiments as package
from earwitness._io.errors import InputError, unknown_name
from earwitness._io.plugins import build_from_file, is_plugin
from earwitness.experiments.experiment import Experiment

ExperimentsLike = Iterable[str | Experiment] | str | Experiment | None
CLASSICS = ("minimum_audible_angle", "itd_threshold", "cue_weights", "precedence", "bandwidth", "noise")
SPHERE = ("own_ears", "median_plane", "head_movement", "new_ears", "spectral_bands", "spectral_smoothing")
#: Reports start with these, and any other follows by name.
_FIRST = ("azimuth", "concurrency", "categories", "esc", "scenes", "numerosity", *CLASSICS, *SPHERE)


@cache
def battery() -> dict[str, Experiment]:
    names = dict.fromkeys([*_FIRST, *(module.name for module in pkgutil.iter_modules(package.__path__))])
    modules = (import_module(f"{package.__name__}.{name}") for name in names)
    return {module.EXPERIMENT.name: module.EXPERIMENT for module in modules if hasattr(module, "EXPERIMENT")}


def load_experiment(experiment: str | Experiment) -> Experiment:
    """One of the battery by name, or the user's own, as it is or as `my_task.py:build`."""
    if isinstance(experiment, str) and not is_plugin(experiment):
        if experiment not in battery():
            raise unknown_name("experiment", experiment, battery())
        return battery()[experiment]
    built = build_from_file(experiment) if isinstance(experiment, str) else experiment
    if not isinstance(built, Experiment):
        raise InputError(f"'{experiment}' must be or return an earwitness.Experiment, not {type(built).__name__}.")
    # A name decides whose published results a model is set against, and names files.
    if battery().get(built.name, built) is not built or not built.name.isidentifier() or not built.name.isascii():
        raise InputError(f"Name the experiment '{built.name}' with letters, digits and _, and unlike ours.")
    return built


def load_experiments(experiments: ExperimentsLike) -> list[Experiment]:
    """The whole battery by default; an experiment named twice is run once."""
    wanted = dict.fromkeys([experiments] if isinstance(experiments, str | Experiment) else experiments or battery())
    loaded = list(dict.fromkeys(map(load_experiment, wanted)))
    if len({each.name for each in loaded}) < len(loaded):
        raise InputError("Two experiments have the same name; give each its own.")
    return loaded
