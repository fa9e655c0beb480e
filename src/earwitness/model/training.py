"""Training a GRU into a run folder."""

import json
import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import safetensors.torch
import tomli_w
import torch
from filelock import FileLock, Timeout

from earwitness.acoustics.corpus import Corpus
from earwitness.acoustics.sofa import load_head
from earwitness.core.errors import InputError
from earwitness.core.files import sha256, write_text, writing
from earwitness.core.progress import note
from earwitness.core.tables import write_csv
from earwitness.model import runs
from earwitness.model.config import Config, load_config
from earwitness.model.objective import Batches, Objective
from earwitness.model.pair_world import PairWorld
from earwitness.model.random_world import RandomWorld
from earwitness.model.trainer import fast_dtype, fit
from earwitness.model.world import World

_CHECKPOINT = "checkpoint.safetensors"
_LOCK = ".lock"


def pick_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device must be auto, cpu or cuda, but got '{name}'.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("No CUDA device is available; train with the device 'cpu'.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def train_run(config: Config, corpus: Corpus, folder: Path, device: str = "auto") -> Path:
    """Train into `folder`, or carry on an unfinished run of the same config and sounds there."""
    processor = pick_device(device)
    _check_resumable(config, corpus, folder)
    heads = [load_head(name).name for name in config.world.heads]
    note(f"Preparing scenes from the sounds '{corpus.name}' and the heads {', '.join(heads)}.")
    world = (PairWorld if config.world.design == "pairs" else RandomWorld)(config, corpus)
    provenance = {
        "format_version": runs.FORMAT_VERSION,
        "finished": False,
        "seed": config.seed,
        "heads": heads,
        "corpus": corpus.name,
        "corpus_sha256": corpus.hash,
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("earwitness", "torch", "numpy", "scipy")},
    }
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            _check_resumable(config, corpus, folder)
            write_text(folder / runs.PROVENANCE, json.dumps(provenance, indent=2))
            write_text(folder / runs.CONFIG, tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))
            provenance |= _train(config, world, folder, processor)
            write_text(folder / runs.PROVENANCE, json.dumps(provenance | {"finished": True}, indent=2) + "\n")
            (folder / _CHECKPOINT).unlink()
    except Timeout:
        raise InputError(f"Another process is training in '{folder}'.") from None
    (folder / _LOCK).unlink(missing_ok=True)
    return folder


def _check_resumable(config: Config, corpus: Corpus, folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and all(path.name[0] == "." for path in folder.iterdir())):
        return
    if not (folder / runs.PROVENANCE).is_file():
        raise InputError(f"'{folder}' already holds something else; choose another folder for the run.")
    provenance = runs.read_provenance(folder)
    if provenance["finished"]:
        raise InputError(f"'{folder}' is a finished run, which is never overwritten; choose another folder.")
    stored = folder / runs.CONFIG
    if provenance["corpus_sha256"] != corpus.hash or (stored.is_file() and load_config(stored) != config):
        raise InputError(f"'{folder}' is an unfinished run with another config or other sounds; choose another folder.")


def _train(config: Config, world: World, folder: Path, device: torch.device) -> dict[str, object]:
    dtype = fast_dtype(config.training, device)
    batches, held_out = Batches(world, "train", dtype), Batches(world, "valid", dtype)
    validation = [held_out[number] for number in range(world.validation_batches())]
    with torch.random.fork_rng([]):
        torch.manual_seed(config.seed)
        objective = Objective(config, batches.kinds)
    history = fit(objective, batches, validation, config.training, config.seed, folder / _CHECKPOINT, device)
    weights = {name: value.cpu().half() for name, value in objective.network.state_dict().items()}
    with writing(folder / runs.WEIGHTS) as scratch:
        scratch.write_bytes(safetensors.torch.save(weights))
    write_csv(pd.DataFrame(history.log).round(5), folder / runs.LOG)
    return {
        "device": device.type,
        "precision": str(dtype).removeprefix("torch."),
        "steps": history.step,
        "training_seconds": history.seconds,
        "parameters": sum(value.numel() for value in weights.values()),
        "weights_sha256": sha256(folder / runs.WEIGHTS),
    }
