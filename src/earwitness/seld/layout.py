"""The folders, file names, classes and folds of TAU Spatial Sound Events 2019."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from earwitness._io.errors import InputError, listed
from earwitness._io.files import check_format
from earwitness.seld.grid import FRAMES

TAU_CLASSES = (
    *("knock", "drawer", "clearthroat", "phone", "keysDrop", "speech"),
    *("keyboard", "pageturn", "cough", "doorslam", "laughter"),
)
#: A data set with other classes or another length says so in this file, beside its folders.
DESCRIPTION = "dataset.json"
FORMAT_VERSION = 1
SPLITS = (1, 2, 3, 4)

Format = Literal["foa", "mic"]
Scheme = Literal["development", "evaluation", "all"]


class Description(NamedTuple):
    classes: tuple[str, ...] = TAU_CLASSES
    frames: int = FRAMES


class Recording(NamedTuple):
    audio: Path
    labels: Path


class Fold(NamedTuple):
    train: tuple[int, ...]
    valid: tuple[int, ...]


def fold_splits(scheme: Scheme, fold: int) -> Fold:
    """Tables 1 and 2 of Ranjan et al. A development fold leaves its own split for the test."""
    own, *others = (*SPLITS[fold - 1 :], *SPLITS[: fold - 1])
    if scheme == "development":
        return Fold(tuple(others[1:]), (others[0],))
    return Fold(tuple(others), (own,)) if scheme == "evaluation" else Fold(SPLITS, ())


def describe(root: Path) -> Description:
    path = root / DESCRIPTION
    if not path.is_file():
        return Description()
    try:
        stored = json.loads(path.read_bytes())
        description = Description(tuple(map(str, stored["classes"])), int(stored["frames"]))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"'{path}' must be JSON with the keys format_version, classes and frames.") from None
    check_format(stored.get("format_version"), FORMAT_VERSION, f"'{path}'")
    return description


def number_in(stem: str, part: Literal["split", "ov"]) -> int | None:
    """A number from a name like `split1_ir0_ov2_11`."""
    found = re.search(rf"(?:^|_){part}(\d+)(?:_|$)", stem, re.IGNORECASE)
    return int(found[1]) if found else None


def files_by_stem(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"There is no folder '{folder}'.")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in suffixes and path.name[0] != "." and found.setdefault(path.stem, path) != path:
            raise InputError(f"'{folder}' holds both '{found[path.stem].name}' and '{path.name}'; keep one.")
    return found


def recordings(root: Path, format: Format, splits: Sequence[int]) -> list[Recording]:
    """The development recordings of some splits, each of which must have its labels."""
    audio, labels = files_by_stem(root / f"{format}_dev", [".wav"]), files_by_stem(root / "metadata_dev", [".csv"])
    stems = sorted(stem for stem in audio | labels if number_in(stem, "split") in splits)
    for lacking, found in (("labels", labels), ("audio", audio)):
        if missing := [stem for stem in stems if stem not in found]:
            raise InputError(f"'{root}' has no {lacking} for {listed(missing)}.")
    for split in set(splits) - {number_in(stem, "split") for stem in stems}:
        raise InputError(f"'{root}' has no recordings of split {split}; their names must start with 'split{split}_'.")
    return [Recording(audio[stem], labels[stem]) for stem in stems]
