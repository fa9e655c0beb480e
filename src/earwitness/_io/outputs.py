"""The folders and files that commands write."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earwitness._io.errors import InputError
from earwitness._io.files import _PARTIAL, PathLike, _scratch_beside, sha256, writing

_INVENTORY = ".earwitness-files"


def check_replaceable(folder: Path, command: str = "", inputs: Iterable[PathLike] = ()) -> None:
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
def writing_folder(folder: Path, command: str = "", inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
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


@contextmanager
def writing_file(path: Path, command: str, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    with writing(path) as scratch:
        yield scratch
