"""Where data live, and writes that either finish or leave nothing."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from earwitness.core.errors import InputError

PathLike = str | os.PathLike[str]


def shipped(*parts: str) -> Path:
    """A file that comes with the package, such as `human_data/...` or `model_runs/...`."""
    return Path(__file__).parent.parent.joinpath(*parts)


def data_home() -> Path:
    """The folder that `data fetch` fills: `$EARWITNESS_DATA`, or the user's cache."""
    return Path(os.environ.get("EARWITNESS_DATA") or platformdirs.user_cache_dir("earwitness"))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_PARTIAL = re.compile(r"\.partial-[0-9a-f]{8}-(.+)")


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")


def remove_partial_files(folder: Path) -> None:
    """Clear what a killed process was writing, in a folder that nothing else writes to now."""
    for path in folder.iterdir():
        if _PARTIAL.fullmatch(path.name) and path.is_file():
            path.unlink()


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


_INVENTORY = ".earwitness-files"


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but our own earlier output, as we left it."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"'{folder}' is a file; name a folder to write to.")
    inventory = folder / _INVENTORY
    ours = set(inventory.read_text(encoding="utf-8").splitlines()) if inventory.is_file() else set()
    for line in _inventory(folder):
        if line not in ours:
            raise InputError(
                f"'{folder}' holds '{line.split(' ', 1)[1]}', which earwitness did not write or which "
                "has been edited since; move it, or write to another folder."
            )


def _inventory(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.is_file() and path.name not in (_INVENTORY, ".DS_Store", "Thumbs.db"):
            yield f"{sha256(path)} {path.relative_to(folder).as_posix()}"


@contextmanager
def writing_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that takes the place of `folder` only if the block succeeds."""
    from filelock import FileLock, Timeout

    check_replaceable(folder)
    folder = folder.resolve()
    workshop = _scratch_beside(folder)
    for other in folder.parent.iterdir():
        if (found := _PARTIAL.fullmatch(other.name)) and found[1] == folder.name and (other / "new").is_dir():
            with suppress(Timeout), FileLock(other / "lock", timeout=0):  # a writer that lives holds its lock
                _clear(other, folder)
    workshop.mkdir()
    try:
        with FileLock(workshop / "lock"):
            scratch = workshop / "new"
            scratch.mkdir()
            yield scratch
            (scratch / _INVENTORY).write_text("\n".join(sorted(_inventory(scratch))), encoding="utf-8")
            check_replaceable(folder)  # the work may have taken hours
            if folder.exists():
                folder.rename(workshop / "old")
            scratch.rename(folder)
    finally:
        _clear(workshop, folder)


def _clear(workshop: Path, folder: Path) -> None:
    """Remove a scratch folder, but first put back an output that was moved aside and never replaced."""
    if (workshop / "old").is_dir() and not folder.exists():
        (workshop / "old").rename(folder)
    shutil.rmtree(workshop, ignore_errors=True)


def check_format(found: object, supported: int, what: str) -> None:
    """Refuse a stored file that a later release wrote, or that carries no version."""
    if re.sub(r"[.,]0+$", "", str(found)) not in {str(version) for version in range(1, supported + 1)}:
        raise InputError(
            f"{what} has format version {found}, but this release reads up to version {supported}; upgrade earwitness."
        )
