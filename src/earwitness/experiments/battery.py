"""Finding experiments by name."""

from collections.abc import Iterable
from importlib import import_module

from earwitness._io.errors import InputError, unknown_name
from earwitness._io.plugins import build_from_file, is_plugin
from earwitness.experiments.experiment import Experiment

CLASSICS = ("minimum_audible_angle", "itd_threshold", "cue_weights", "precedence", "bandwidth", "noise")
BATTERY = ("azimuth", "concurrency", "categories", "esc", "scenes", "numerosity", *CLASSICS)


def load_experiment(experiment: str | Experiment) -> Experiment:
    """One of the battery by name, or the user's own as `my_task.py:build`."""
    if isinstance(experiment, Experiment):
        return experiment
    if is_plugin(experiment):
        built = build_from_file(experiment)
        if not isinstance(built, Experiment):
            raise InputError(f"'{experiment}' must return an earwitness.Experiment, not {type(built).__name__}.")
        if built.name in BATTERY or not built.name.isidentifier() or not built.name.isascii():
            raise InputError(f"Name the experiment in '{experiment}' with letters, digits and _, and unlike ours.")
        return built
    if experiment not in BATTERY:
        raise unknown_name("experiment", experiment, BATTERY)
    return import_module(f"earwitness.experiments.{experiment}").EXPERIMENT


def load_experiments(experiments: Iterable[str | Experiment] | str | Experiment | None) -> list[Experiment]:
    """The whole battery by default; an experiment named twice is run once."""
    wanted = [experiments] if isinstance(experiments, str | Experiment) else experiments or BATTERY
    return list({each.name: each for each in map(load_experiment, wanted)}.values())


def planned_contrasts() -> list[str]:
    """The fixed family that Holm's correction covers, whichever experiments were run."""
    return [contrast.name for each in load_experiments(None) for contrast in each.contrasts]
