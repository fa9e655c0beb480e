"""Training a system on a data set in the layout of TAU 2019."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, sha256, write_text
from earwitness._io.progress import note
from earwitness.model import runs
from earwitness.model.run_folder import is_empty, locked, pick_device, train_into, write_config
from earwitness.model.trainer import fast_dtype
from earwitness.seld import features, grid, layout, metrics, system
from earwitness.seld.annotations import event_rows, read_events
from earwitness.seld.batches import Sequences
from earwitness.seld.config import TASKS, Decoding, SystemConfig, Task, load_config
from earwitness.seld.decoding import Probabilities, decode, tuned
from earwitness.seld.network import FrameNetwork, Objective

CACHE = ".features"


class _Splits:
    """Some splits' labels, in memory, and their features, on disk."""

    def __init__(self, root: Path, splits: Sequence[int], config: SystemConfig, cache: Path) -> None:
        self.classes, self.frames = layout.describe(root)
        self.recordings = layout.recordings(root, config.format, splits)
        self.rows = [event_rows(read_events(each.labels, self.classes), self.frames) for each in self.recordings]
        self._config, self._cache = config, cache

    def features(self, task: Task) -> list[Path]:
        audio, stored = [each.audio for each in self.recordings], self._config.features_for(task)
        return features.cached(audio, self.frames, stored, self._config.format, self._cache)

    def heard_by(self, network: FrameNetwork, task: Task, dtype: torch.dtype = torch.float32) -> list[np.ndarray]:
        return [network.probabilities(np.load(path), dtype) for path in self.features(task)]

    def scores(self, heard: Mapping[Task, list[np.ndarray]], decoding: Decoding) -> dict[str, float | None]:
        if "direction" not in heard:  # the detection model decides alone, and places everything anywhere
            decoding = decoding.model_copy(update={"direction_weight": 0.0})
        directions = heard.get("direction") or [np.zeros((self.frames, grid.CELLS), np.float32)] * len(self.rows)
        rows = [decode(Probabilities(*both), decoding) for both in zip(heard["detection"], directions, strict=True)]
        return metrics.scores(metrics.count(self.rows, rows, self.frames, len(self.classes)))


def train(
    config: PathLike,
    data: PathLike,
    out: PathLike,
    *,
    changes: Mapping[str, Any] | None = None,
    cache: PathLike | None = None,
    device: str = "auto",
) -> Path:
    """Train the detection model, then the direction model, then tune the decoding; or resume that in `out`.

    Parameters
    ----------
    config : `paper`, `narrow`, `crnn` or a TOML file.
    data : the folder that holds `metadata_dev`, and `foa_dev` or `mic_dev`.
    changes : settings to override, like `{"fold": 2, "detection.training.steps": 1000}`.
    cache : a folder in which to keep the features for other runs; by default they are deleted at the end.
    """
    settings = load_config(config, changes)
    root, folder, processor = Path(data), Path(out), pick_device(device)
    _check_resumable(settings, folder)
    taught, held_out = (
        _Splits(root, splits, settings, Path(cache or folder / CACHE))
        for splits in layout.fold_splits(settings.scheme, settings.fold)
    )
    if taught.frames < settings.sequence_frames:
        raise InputError(f"The recordings have {taught.frames} frames, fewer than sequence_frames.")
    facts = {"corpus": root.resolve().name, "corpus_sha256": _fingerprint(settings, root)}
    heard: dict[Task, list[np.ndarray]] = {}
    with locked(folder):
        write_config(settings, folder)
        for task in TASKS:
            if not _is_trained(folder / task, facts["corpus_sha256"]):
                note(f"Training the {task} model on {len(taught.recordings)} recordings.")
                _train_part(settings, task, taught, held_out, heard, folder / task, facts, processor)
            network = system.load_network(folder, settings, task, len(taught.classes))
            heard[task] = held_out.heard_by(network.to(processor), task)
        decoding, validation = settings.decoding, None
        if held_out.recordings:
            note("Tuning the decoding on the validation split.")
            decoding = tuned(decoding, lambda each: _cost(held_out.scores(heard, each), "direction"))
            validation = held_out.scores(heard, decoding)
        summary = {"classes": taught.classes, "decoding": decoding.model_dump(), "validation": validation}
        text = json.dumps({"format_version": system.FORMAT_VERSION} | summary, indent=2)
        shutil.rmtree(folder / CACHE, ignore_errors=True)
        write_text(folder / system.SUMMARY, text + "\n")
    return folder


def is_finished(config: SystemConfig, root: Path, folder: Path) -> bool:
    """Whether the folder holds a system that was trained with this config on these data."""
    whole = (folder / system.SUMMARY).is_file() and runs.has_config(folder, config)
    return whole and _is_trained(folder / "direction", _fingerprint(config, root))


def _check_resumable(config: SystemConfig, folder: Path) -> None:
    if (folder / system.SUMMARY).is_file():
        raise InputError(f"'{folder}' is a finished system, which is never overwritten; choose another folder.")
    if not is_empty(folder) and not runs.has_config(folder, config):
        raise InputError(f"'{folder}' holds something else, or a system with another config; choose another folder.")


def _is_trained(run: Path, fingerprint: str) -> bool:
    provenance = runs.read_provenance(run) if (run / runs.PROVENANCE).is_file() else {}
    return bool(provenance.get("finished")) and provenance["corpus_sha256"] == fingerprint


def _fingerprint(config: SystemConfig, root: Path) -> str:
    """Of the labels, and the audio's names and sizes: reading all of the audio would double the start-up."""
    sides = layout.fold_splits(config.scheme, config.fold)
    recordings = (each for splits in sides for each in layout.recordings(root, config.format, splits))
    facts = [(audio.name, audio.stat().st_size, sha256(labels)) for audio, labels in recordings]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _cost(scores: Mapping[str, float | None], task: Task) -> float:
    """The challenge's score; for the detection model, the half of it that does not depend on directions."""
    error_rate, f_score, whole = scores["error_rate"], scores["f_score"], scores["seld_score"]
    if error_rate is None or f_score is None:
        raise InputError("The validation split has no labelled events.")
    return (error_rate + 1 - f_score) / 2 if task == "detection" else 1.0 if whole is None else whole


def _train_part(
    config: SystemConfig,
    task: Task,
    taught: _Splits,
    held_out: _Splits,
    heard: Mapping[Task, list[np.ndarray]],
    run: Path,
    facts: Mapping[str, str],
    device: torch.device,
) -> None:
    settings = config.part(task).training
    dtype = fast_dtype(settings, device)
    batches = Sequences(config, task, taught.features(task), taught.rows, taught.frames)

    def validate(objective: Objective) -> dict[str, float]:
        scores = held_out.scores({**heard, task: held_out.heard_by(objective.network, task, dtype)}, config.decoding)
        names = ["error_rate", "f_score", *(["doa_error_deg", "frame_recall"] if task == "direction" else [])]
        return {"score": _cost(scores, task)} | {name: value for name in names if (value := scores[name]) is not None}

    train_into(
        run,
        config.part(task),
        {"task": task, "seed": config.seed, **facts},
        partial(Objective, config, task, len(taught.classes), dtype),
        batches,
        validate if held_out.recordings else None,
        settings,
        device,
    )
