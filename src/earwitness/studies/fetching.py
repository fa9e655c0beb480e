"""Bringing public data into the data folder. This is the only module that uses the network.

Each file is checked and put in place on its own, so an interrupted fetch carries on where it stopped.
"""

import hashlib
import logging
import os
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pooch
import requests

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, data_home, sha256, shipped, writing
from earwitness._io.progress import progress
from earwitness.acoustics.audio import read_mono, write_audio
from earwitness.studies.catalogue import Dataset, find_datasets

_CORPUS_RATE = 16_000
_RETRIES = 3
Advance = Callable[..., None]


def fetch_data(name: str, source: PathLike | None = None) -> list[Path]:
    """Download a data set from its pinned origins, or take its files from the folder `source`."""
    folder = None if source is None else Path(source)
    if folder is not None and not folder.is_dir():
        raise InputError(f"There is no folder '{folder}' to take data from.")
    datasets = find_datasets(name)
    for dataset in datasets:
        files = dataset.files
        is_clip = dataset.kind == "corpus"
        missing = files[
            [not _is_whole(data_home() / f.path, None if is_clip else f.sha256) for f in files.itertuples()]
        ]
        with progress(f"Fetching {dataset.name}", len(files), len(files) - len(missing)) as advance:
            if folder is None:
                _download(dataset, missing, advance)
            else:
                (_take_clips if is_clip else _take)(missing, folder, advance)
        if is_clip:  # the manifest comes last, and marks the corpus as complete
            _copy(shipped("studies", "corpus_manifest.csv"), data_home() / "sounds" / "manifest.csv")
    return [data_home() / dataset.location for dataset in datasets]


def _is_whole(path: Path, checksum: str | None) -> bool:
    return path.is_file() and (checksum is None or sha256(path) == checksum)


def _copy(source: Path, target: Path) -> None:
    with writing(target) as scratch:
        shutil.copyfile(source, scratch)


def _take(files: pd.DataFrame, folder: Path, advance: Advance) -> None:
    """Files are known by their checksums, so their names and places in the folder do not matter."""
    by_size, checksum = defaultdict(list), cache(sha256)
    for path in folder.rglob("*") if len(files) else ():
        if path.is_file():
            by_size[path.stat().st_size].append(path)
    for file in files.itertuples():
        found = next((path for path in by_size[file.bytes] if checksum(path) == file.sha256), None)
        if found is None:
            raise InputError(f"'{folder}' holds no file with the checksum of '{file.path}'; it is missing or changed.")
        _copy(found, data_home() / file.path)
        advance()


def _take_clips(clips: pd.DataFrame, folder: Path, advance: Advance) -> None:
    """Cut clips differ from one encoder to the next, so they are checked by decoding them."""
    for clip in clips.itertuples():
        path = folder / clip.path if (folder / "sounds").is_dir() else folder / clip.path.removeprefix("sounds/")
        if abs(len(read_mono(path, _CORPUS_RATE)) / _CORPUS_RATE - clip.duration_s) > 0.05:
            raise InputError(f"'{path}' does not last the {clip.duration_s:g} s that it should; it has changed.")
        _copy(path, data_home() / clip.path)
        advance()


def _download(dataset: Dataset, files: pd.DataFrame, advance: Advance) -> None:
    for (repo, commit, path), wanted in files.groupby(["origin_repo", "origin_commit", "origin_path"], sort=False):
        if path:
            url = f"{_host('https://raw.githubusercontent.com')}/{repo}/{commit}/{quote(path)}"
            original = _retrieve(url, wanted["sha256"].iloc[0])
            for file in wanted.itertuples():
                if dataset.kind == "corpus":
                    _cut(original, file.start_s, file.duration_s, data_home() / file.path)
                else:
                    _copy(original, data_home() / file.path)
            original.unlink()
        else:  # the files' names carry listeners' initials, which we do not keep
            _unpack(_retrieve(f"{_host('https://github.com')}/{repo}/archive/{commit}.zip", None), wanted)
        advance(len(wanted))


def _host(origin: str) -> str:
    return os.environ.get("EARWITNESS_MIRROR", origin).rstrip("/")


def _retrieve(url: str, checksum: str | None) -> Path:
    name = hashlib.sha256(url.encode()).hexdigest()[:16] + Path(url).suffix
    pooch.get_logger().setLevel(logging.WARNING)
    store = pooch.create(
        data_home() / "downloads", "", registry={name: checksum}, urls={name: url}, retry_if_failed=_RETRIES
    )
    try:
        return Path(store.fetch(name))
    except requests.RequestException as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}); repeat the command to carry on, "
            "or take the files from a folder with --from."
        ) from None
    except ValueError:
        raise InputError(f"The download from {url} does not match its checksum, so it was discarded.") from None


def _cut(original: Path, start_s: float, duration_s: float, target: Path) -> None:
    signal = read_mono(original, _CORPUS_RATE, start_s, duration_s)
    write_audio(target, signal / max(1.0, float(np.abs(signal).max())), _CORPUS_RATE)


def _unpack(archive: Path, files: pd.DataFrame) -> None:
    targets, sizes = dict(zip(files["sha256"], files["path"], strict=True)), set(files["bytes"])
    try:
        with zipfile.ZipFile(archive) as members:
            for content in (members.read(each) for each in members.infolist() if each.file_size in sizes):
                if path := targets.pop(hashlib.sha256(content).hexdigest(), None):
                    with writing(data_home() / path) as scratch:
                        scratch.write_bytes(content)
    except zipfile.BadZipFile:
        raise InputError("The downloaded archive is damaged, so it was discarded; repeat the command.") from None
    finally:
        archive.unlink()
    if targets:
        raise InputError(f"The downloaded archive lacks {len(targets)} of the files that we know by checksum.")
