"""A trained system's folder: its config, a run folder for each of its two models, and what was tuned."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import Any

import torch

from earwitness._io.errors import InputError, unknown_name
from earwitness._io.files import PathLike, read_record, shipped
from earwitness.model import runs
from earwitness.model.run_folder import load_weights
from earwitness.seld.config import TASKS, Decoding, SystemConfig, Task, load_config
from earwitness.seld.network import FrameNetwork

FORMAT_VERSION = 1
SUMMARY = "system.json"


@dataclass(frozen=True)
class System:
    folder: Path
    config: SystemConfig
    classes: tuple[str, ...]
    decoding: Decoding
    networks: dict[Task, FrameNetwork]


def read_summary(folder: Path) -> dict[str, Any]:
    way_out = "if it is unfinished, repeat its `earwitness seld train` command"
    return read_record(folder / SUMMARY, FORMAT_VERSION, f"The system '{folder}'", way_out)


def load_network(folder: Path, config: SystemConfig, task: Task, classes: int) -> FrameNetwork:
    (run,) = runs.find_runs(folder / task)
    if not runs.has_config(run, config.part(task)):
        raise InputError(f"'{run}' was trained with other settings than '{folder / runs.CONFIG}' has; undo the edit.")
    with torch.random.fork_rng([]):
        return load_weights(FrameNetwork(config, task, classes), run)


def load_systems(models: Sequence[PathLike]) -> list[System]:
    """Shipped names or systems' folders. Together they are an ensemble, so they must agree on what they hear."""
    names = sorted(path.name for path in shipped("model_runs", "seld").iterdir() if path.is_dir())
    systems = []
    for model in models:
        folder = shipped("model_runs", "seld", str(model)) if str(model) in names else Path(model)
        if not folder.is_dir():
            raise unknown_name("system", model, [*names, "a folder that `seld train` wrote"])
        summary, config = read_summary(folder), load_config(folder / runs.CONFIG)
        networks = {task: load_network(folder, config, task, len(summary["classes"])) for task in TASKS}
        decoding = Decoding.checked(summary["decoding"], f"'{folder / SUMMARY}'")
        systems.append(System(folder, config, tuple(summary["classes"]), decoding, networks))
    if len({(each.classes, each.config.format) for each in systems}) != 1:
        raise InputError("Name one system, or several that have the same classes and the same format.")
    return systems


def shared_decoding(decodings: Sequence[Decoding]) -> Decoding:
    """The median of each setting."""
    return Decoding(**{name: median_low(getattr(each, name) for each in decodings) for name in Decoding.model_fields})
