"""Training a system on a data set in the layout of TAU 2019."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, sha256, write_text
from earwitness._io.progress import note
from earwitness.acoustics.audio import file_version
from earwitness.model import runs
from earwitness.model.run_folder import is_empty, locked, pick_device, train_into, write_config
from earwitness.model.trainer import fast_dtype
from earwitness.seld import features, grid, layout, metrics, system
from earwitness.seld.ambisonics import convention_of
from earwitness.seld.annotations import event_rows, read_events
from earwitness.seld.batches import Sequences
from earwitness.seld.config import TASKS, Decoding, FeatureConfig, SystemConfig, Task, load_config
from earwitness.seld.decoding import Probabilities, decode, tuned
from earwitness.seld.network import FrameNetwork, Objective

CACHE = ".features"


class _Splits:
    """Some splits' labels, in memory, and their features, on disk."""

    def __init__(self, root: Path, splits: Sequence[int], config: SystemConfig, cache: Path) -> None:
        self.classes, self.frames = layout.describe(root)
        self.recordings = layout.recordings(root, config.format, splits)
        self.rows = []
        for audio, labels in self.recordings:
            events = read_events(labels, self.classes)
            layout.check_length(labels, self.frames, events[:, 2].max(initial=0), events[:, 1].max(initial=0))
            layout.check_length(audio, self.frames, features.count_frames(audio) / grid.FRAME_RATE)
            convention_of(audio, config.format)
            self.rows.append(event_rows(events, self.frames))
        self._config, self._cache = config, cache
        self._features: dict[FeatureConfig, list[Path]] = {}

    @cached_property
    def checksums(self) -> dict[Path, str]:
        return {audio: _checksum(audio.resolve(), file_version(audio)) for audio, _ in self.recordings}

    def features(self, task: Task) -> list[Path]:
        if (kind := self._config.features_for(task)) not in self._features:
            self._features[kind] = features.cached(self.checksums, self.frames, kind, self._config.format, self._cache)
        return self._features[kind]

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
    """Train a detection model, then a direction model, then tune the decoding; or resume that in `out`.

    Parameters
    ----------
    config : str or path
        `paper`, `narrow`, `crnn` or a TOML file.
    data : path
        The folder that holds `metadata_dev`, and `foa_dev` or `mic_dev`.
    out : path
        The system's folder: new, empty, or this system unfinished.
    changes : mapping, optional
        Settings to override, like `{"fold": 2, "detection.training.steps": 1000}`.
    cache : path, optional
        A folder in which to keep the features for other runs. By default they are deleted at the end.
    device : {"auto", "cpu", "cuda"}
        Where to train.

    Returns
    -------
    pathlib.Path
        The system's folder, which `predict` takes as its `model`.

    Raises
    ------
    InputError
        If a setting is wrong or would have no effect, a recording lacks its labels, or `out` holds a finished system
        or one of another config or other data.

    Examples
    --------
    Training takes minutes, so every setting is checked first:

    >>> ew.seld.train("narrow", "synthetic", "system", changes={"scheme": "all", "fold": 2})
    Traceback (most recent call last):
    earwitness._io.errors.InputError: The setting 'fold' would have no effect, as the scheme 'all' trains on every split; leave it out.
    """  # noqa: E501
    settings, folder = load_config(config, changes), Path(out)
    if cache is not None and Path(cache).is_file():
        raise InputError(f"'{cache}' is a file; name a folder for the cache.")
    _check_resumable(settings, folder)
    train_system(settings, Path(data), folder, Path(cache) if cache else None, pick_device(device))
    return folder


def train_system(settings: SystemConfig, root: Path, folder: Path, cache: Path | None, processor: torch.device) -> None:
    taught, held_out = _sides(settings, root, cache or folder / CACHE)
    facts = _facts(settings, taught, held_out)
    heard: dict[Task, list[np.ndarray]] = {}
    with locked(folder):
        _check_resumable(settings, folder)  # another process may have finished it while this one waited
        left = [task for task in TASKS if not runs.is_trained(folder / task, settings.part(task), **facts)]
        write_config(settings, folder)
        for task in TASKS:
            if task in left:
                note(f"Training the {task} model on {len(taught.recordings)} recordings.")
                named = {"corpus": root.resolve().name, **facts}
                _train_part(settings, task, taught, held_out, heard, folder / task, named, processor)
            network = system.load_network(folder, settings, task, len(taught.classes))
            heard[task] = held_out.heard_by(network.to(processor), task)
        decoding, validation = settings.decoding, None
        if held_out.recordings:
            note("Tuning the decoding on the validation split.")
            decoding = tuned(decoding, lambda each: _cost(held_out.scores(heard, each), "direction"))
            validation = held_out.scores(heard, decoding)
        summary = {"classes": taught.classes, "decoding": decoding.model_dump(), "validation": validation}
        text = json.dumps({"format_version": system.FORMAT_VERSION} | summary, indent=2)
        if not (cache and cache.resolve().is_relative_to((folder / CACHE).resolve())):
            shutil.rmtree(folder / CACHE, ignore_errors=True)
        write_text(folder / system.SUMMARY, text + "\n")


def is_finished(config: SystemConfig, root: Path, folder: Path) -> bool:
    """Whether the folder holds this system, whole. One of another config or other data is refused."""
    facts = _facts(config, *_sides(config, root, folder / CACHE))
    trained = [runs.is_trained(folder / task, config.part(task), **facts) for task in TASKS]
    if all(trained) and (folder / system.SUMMARY).is_file() and runs.has_config(folder, config):
        return True
    _check_resumable(config, folder)
    return False


def _check_resumable(config: SystemConfig, folder: Path) -> None:
    if (folder / system.SUMMARY).is_file():
        raise InputError(f"'{folder}' is a finished system, which is never overwritten; choose another folder.")
    if not is_empty(folder) and not runs.has_config(folder, config):
        raise InputError(f"'{folder}' holds something else, or a system with another config; choose another folder.")


def _sides(config: SystemConfig, root: Path, cache: Path) -> tuple[_Splits, _Splits]:
    taught, held_out = (_Splits(root, each, config, cache) for each in layout.fold_splits(config.scheme, config.fold))
    if taught.frames < config.sequence_frames:
        raise InputError(f"The recordings have {taught.frames} frames, fewer than sequence_frames.")
    return taught, held_out


@lru_cache(maxsize=50_000)
def _checksum(audio: Path, _version: object) -> str:
    """The folds of `submit` share their recordings, which are read once."""
    return sha256(audio)


def _facts(config: SystemConfig, taught: _Splits, held_out: _Splits) -> dict[str, Any]:
    """All that makes a model, beside its own config. The runs of earlier releases lack `audio_sha256`."""
    recordings = taught.recordings + held_out.recordings
    labels = [(audio.name, audio.stat().st_size, sha256(labels)) for audio, labels in recordings]
    audio = [*(taught.checksums | held_out.checksums).values(), taught.classes, taught.frames, config.sequence_frames]
    return {"seed": config.seed} | {
        name: hashlib.sha256(repr(parts).encode()).hexdigest()
        for name, parts in {"corpus_sha256": labels, "audio_sha256": audio}.items()
    }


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
    facts: Mapping[str, Any],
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
        {"task": task, **facts},
        partial(Objective, config, task, len(taught.classes), dtype),
        batches,
        validate if held_out.recordings else None,
        settings,
        device,
    )
