"""Training any network into a run folder, and loading its weights again."""

import json
import platform
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import safetensors.torch
import tomli_w
import torch
from filelock import FileLock, Timeout
from torch import nn
from torch.utils.data import Dataset

from earwitness._io.errors import InputError
from earwitness._io.files import remove_partial_files, sha256, write_text, writing
from earwitness._io.settings import Settings
from earwitness._io.tables import write_csv
from earwitness.model import runs
from earwitness.model.config import FitConfig
from earwitness.model.trainer import Batch, fast_dtype, fit

_CHECKPOINT = "checkpoint.safetensors"
_LOCK = ".lock"
_LOCK_WAIT_S = 6  # the renderers of a killed run may take 5 s to notice, and to let go
Network = TypeVar("Network", bound=nn.Module)


def pick_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device must be auto, cpu or cuda, but got '{name}'.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA device is available; train with the device 'cpu'.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def is_empty(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(path.name[0] == "." for path in folder.iterdir()))


def check_resumable(folder: Path, config: Settings, corpus_sha256: str) -> None:
    if is_empty(folder):
        return
    if not (folder / runs.PROVENANCE).is_file():
        raise InputError(f"'{folder}' already holds something else; choose another folder for the run.")
    provenance = runs.read_provenance(folder)
    if provenance["finished"]:
        raise InputError(f"'{folder}' is a finished run, which is never overwritten; choose another folder.")
    differs = (folder / runs.CONFIG).is_file() and not runs.has_config(folder, config)
    if differs or provenance["corpus_sha256"] != corpus_sha256:
        raise InputError(f"'{folder}' is an unfinished run with another config or other sounds; choose another folder.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=_LOCK_WAIT_S):
            remove_partial_files(folder)
            yield
    except Timeout:
        raise InputError(f"Another process is training in '{folder}'.") from None
    (folder / _LOCK).unlink(missing_ok=True)


def write_config(config: Settings, folder: Path) -> None:
    write_text(folder / runs.CONFIG, tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))


def train_into(
    folder: Path,
    config: Settings,
    facts: Mapping[str, Any],
    build: Callable[[], Network],
    batches: Dataset[Batch],
    validate: Callable[[Network], dict[str, float]] | None,
    settings: FitConfig,
    device: torch.device,
) -> None:
    """Train what `build` gives, and keep its `network`; or carry on an unfinished run of the same config and data.

    `facts` go into the provenance, and must hold `seed` and `corpus_sha256`.
    """
    libraries = {name: version(name) for name in ("earwitness", "torch", "numpy", "scipy")}
    provenance = {"format_version": runs.FORMAT_VERSION, "finished": False, **facts}
    provenance["versions"] = {"python": platform.python_version(), **libraries}
    with locked(folder):
        check_resumable(folder, config, facts["corpus_sha256"])
        write_text(folder / runs.PROVENANCE, json.dumps(provenance, indent=2))
        write_config(config, folder)
        with torch.random.fork_rng([]):
            torch.manual_seed(facts["seed"])
            objective = build()
        history = fit(objective, batches, validate, settings, facts["seed"], folder / _CHECKPOINT, device)
        network = objective.get_submodule("network").cpu().half()
        with writing(folder / runs.WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save(network.state_dict()))
        write_csv(pd.DataFrame(history.log).round(5), folder / runs.LOG)
        provenance |= {
            "finished": True,
            "device": device.type,
            "precision": str(fast_dtype(settings, device)).removeprefix("torch."),
            "steps": history.step,
            "training_seconds": history.seconds,
            "parameters": sum(each.numel() for each in network.parameters()),
            "weights_sha256": sha256(folder / runs.WEIGHTS),
        }
        write_text(folder / runs.PROVENANCE, json.dumps(provenance, indent=2) + "\n")
        (folder / _CHECKPOINT).unlink()


def load_weights(network: Network, run: Path) -> Network:
    try:
        network.load_state_dict(safetensors.torch.load_file(run / runs.WEIGHTS))
    except RuntimeError:
        raise InputError(f"The weights in '{run}' do not fit the network in its {runs.CONFIG}.") from None
    return network.eval()
