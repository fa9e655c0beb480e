"""The folders, file names, classes and folds of TAU Spatial Sound Events 2019."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from earwitness._io.errors import InputError, listed
from earwitness._io.files import read_record
from earwitness.seld.grid import FRAME_RATE, FRAMES

TAU_CLASSES = (
    *("knock", "drawer", "clearthroat", "phone", "keysDrop", "speech"),
    *("keyboard", "pageturn", "cough", "doorslam", "laughter"),
)
#: A data set with other classes or another length says so in this file, beside its folders.
DESCRIPTION = "dataset.json"
FORMAT_VERSION = 1
SPLITS = (1, 2, 3, 4)
#: How far an event may run past its recording's scored length. The challenge's labels do so by up to 2.4 s.
OVERHANG_S = 5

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
    stored = read_record(path, FORMAT_VERSION, f"The data set '{root}'")
    classes, frames = stored.get("classes"), stored.get("frames")
    if not (isinstance(classes, list) and classes and isinstance(frames, int | float) and frames >= 1):
        raise InputError(f"'{path}' must be JSON with format_version, a list of classes and a number of frames.")
    return Description(tuple(map(str, classes)), int(frames))


def check_length(path: Path, frames: int, last_end_s: float, last_start_s: float = 0) -> None:
    """Refuse a file that goes on beyond the frames that count, since the rest would be dropped."""
    length_s = frames / FRAME_RATE
    if last_start_s >= length_s or last_end_s > length_s + OVERHANG_S:
        raise InputError(
            f"'{path}' runs to {last_end_s:g} s, but only {length_s:g} s of a recording count; give the recordings' "
            f"length in frames of 20 ms, in {DESCRIPTION} or to `seld score` with --frames."
        )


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
