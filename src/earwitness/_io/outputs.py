"""The folders and files that commands write. A command replaces only its own unedited output, and never its input."""

import hashlib
import os
import shutil
import threading
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, sha256

_INVENTORY = ".earwitness-files"
_NO_ONES = (".DS_Store", "Thumbs.db")
_LOCK_WAIT_S = 6  # the workers of a killed command may take 5 s to notice, and to let go
#: An inventory of format 1 names no command, so what it lists must tell.
_TELLTALES = {
    "seld synth": {"dataset.json", "sources.csv"},
    "sweep": {"measures.csv", "effects.csv", "runs.csv"},
    "stimuli": {"trials.csv", "README.txt"},
    "probe": {"probe.json", "tables/profiles.csv"},
}

_State = dict[Path, tuple[int, int, int, int]]
_Check = Callable[[Path, str], None]
#: How each output stood when a thread checked it for a command, until that command writes it.
_checked: dict[tuple[int, Path, str], _State] = {}


def check_replaceable(folder: Path, command: str, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now what `writing_folder` would. Call it once, before the work, so that later changes are noticed."""
    _check_ahead(folder, command, inputs, _check_folder)


def check_file_replaceable(path: Path, command: str, inputs: Iterable[PathLike] = ()) -> None:
    """The same for `writing_file`."""
    _check_ahead(path, command, inputs, _check_file)


@contextmanager
def writing_folder(folder: Path, command: str, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose contents take the place of those of `folder` only if the block succeeds."""
    with _replacing(folder, command, inputs, _check_folder) as (scratch, recheck):
        yield scratch
        lines = [f"{sha256(each) if each.is_file() else 'folder'} {name}" for name, each in _contents(scratch).items()]
        (scratch / _INVENTORY).write_text("\n".join([f"command {command}", *lines]), "utf-8", "surrogateescape")
        recheck()
        if folder.exists():
            _swap_contents(folder, scratch.parent)
        else:
            scratch.rename(folder.resolve())


@contextmanager
def writing_file(path: Path, command: str, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch file (SVG, PDF, PNG or TOML) that takes the place of `path` only if the block succeeds."""
    with _replacing(path, command, inputs, _check_file) as (home, recheck):
        yield (scratch := home / path.name)
        content = scratch.read_bytes()
        place = _signature_place(content, path.suffix)
        scratch.write_bytes(content[:place] + _signature(content, path.suffix, command) + content[place:])
        recheck()
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path.resolve())


def is_whole(folder: Path) -> bool:
    """Whether an output still holds every file that was written, unedited."""
    _, files = _read_inventory(folder)
    return bool(files) and all(_is_as_listed(folder / name, checksum) for name, checksum in files.items())


def _check_ahead(path: Path, command: str, inputs: Iterable[PathLike], check: _Check) -> None:
    state = _state(path)
    if _workshop(path).exists():  # another command is writing here, or was killed
        with _claimed(path, state) as state:
            pass
    _check_place(path, inputs)
    check(path, command)
    _checked[threading.get_ident(), path.resolve(), command] = state


@contextmanager
def _replacing(
    path: Path, command: str, inputs: Iterable[PathLike], check: _Check
) -> Iterator[tuple[Path, Callable[[], None]]]:
    """Yield an empty folder to work in, and a check to repeat just before the output is replaced."""
    verified = _checked.pop((threading.get_ident(), path.resolve(), command), None)

    def recheck() -> None:
        nonlocal verified
        if (state := _state(path)) != verified:  # a large output is hashed again only if it was touched
            check(path, command)
            verified = state

    _check_place(path, inputs)
    with _claimed(path, _state(path) if verified is None else verified):
        recheck()
        (scratch := _workshop(path) / "new").mkdir()
        yield scratch, recheck


def _check_place(path: Path, inputs: Iterable[PathLike]) -> None:
    nearest = next(each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    if not os.access(nearest, os.W_OK) or not (path.exists() or nearest.is_dir()):
        raise InputError(f"Cannot write '{path}', as '{nearest}' is read-only or is no folder; write elsewhere.")
    for given in map(Path, inputs if path.exists() else ()):
        for read in (given, *filter(Path.is_symlink, given.rglob("*"))) if os.path.exists(given) else ():  # noqa: PTH110
            if read.exists() and any(map(path.samefile, (read, *read.resolve().parents))):
                raise InputError(f"'{path}' is or holds '{read}', which this command reads; write elsewhere.")


def _check_folder(folder: Path, command: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"'{folder}' is a file; name a folder to write to.")
    (writers, listed), contents = _read_inventory(folder), _contents(folder)
    emptied = {parent.as_posix() for name in listed for parent in Path(name).parents}
    for name, path in contents.items():
        if not _is_as_listed(path, listed.get(name, "folder" if name in emptied else None)):
            raise InputError(
                f"'{folder}' holds '{name}', which earwitness did not write or which has been edited since; "
                "move it, or write to another folder."
            )
    if contents and command not in writers:
        writer = f"`{writers[0]}`" if writers else "an earlier release, which did not record the command"
        raise InputError(
            f"'{folder}' was written by {writer}, and `{command}` replaces only its own output; "
            "delete the folder, or write to another."
        )


def _check_file(path: Path, command: str) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"'{path}' is not a file; name a file to write to.")
    if path.exists() and (content := path.read_bytes()):
        end = _signature_place(content, path.suffix)
        start = max(0, end - len(_signature(b"", path.suffix, command)))
        if content[start:end] != _signature(content[:start] + content[end:], path.suffix, command):
            raise InputError(
                f"'{path}' exists, and `{command}` did not write it or it has been edited since; "
                "move it, or write to another file."
            )


def _signature(content: bytes, suffix: str, command: str) -> bytes:
    """A comment in the file's own format, with the command and the checksum of the rest."""
    text = f"Written by earwitness {command}; sha256 {hashlib.sha256(content).hexdigest()}".encode()
    if suffix == ".png":
        chunk = b"tEXtComment\0" + text
        return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return {".svg": b"<!-- %s -->\n", ".pdf": b"%% %s\n"}.get(suffix, b"# %s\n") % text


def _signature_place(content: bytes, suffix: str) -> int:
    """As late as the format allows."""
    closing = {".png": b"\0\0\0\0IEND", ".pdf": b"startxref"}.get(suffix, b"")
    return content.rfind(closing) if closing in content else len(content)


def _read_inventory(folder: Path) -> tuple[list[str], dict[str, str]]:
    """The commands that may replace the folder, and the checksum of each file that was written."""
    path = folder / _INVENTORY
    lines = path.read_text("utf-8", "surrogateescape").split("\n") if path.is_file() else []
    entries = [line.partition(" ")[::2] for line in lines if line]
    listed = {name: checksum for checksum, name in entries if checksum != "command"}
    return [name for key, name in entries if key == "command"] or _writers_of_format_1(folder, set(listed)), listed


def _writers_of_format_1(folder: Path, names: set[str]) -> list[str]:
    if "index.html" in names and (folder / "index.html").is_file():
        return ["compare" if b"Columns were read as follows" in (folder / "index.html").read_bytes() else "report"]
    if names and all(name.endswith(".csv") and "/" not in name for name in names) and names != _TELLTALES["sweep"]:
        return ["seld predict", "seld submit"]
    return [command for command, telltales in _TELLTALES.items() if telltales <= names]


def _is_as_listed(path: Path, checksum: str | None) -> bool:
    if checksum is None or path.is_symlink():
        return False
    return path.is_dir() if checksum == "folder" else path.is_file() and sha256(path) == checksum


def _contents(folder: Path) -> dict[str, Path]:
    """Every file, link and folder inside, by name."""
    found, workshop = {}, _workshop(folder).name
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if name.parts[0] not in (_INVENTORY, workshop) and name.name not in _NO_ONES:
            found[name.as_posix()] = path
    return found


def _state(path: Path) -> _State:
    """What any write changes, without reading the files."""
    state, path = {}, path.resolve()
    for each in (path / _INVENTORY, *_contents(path).values()) if path.is_dir() else (path,):
        with suppress(FileNotFoundError, NotADirectoryError):
            stat = each.lstat()
            state[each] = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return state


def _workshop(path: Path) -> Path:
    """A hidden folder from which files can be renamed into place: beside the output, if that is possible."""
    path = path.resolve()
    inside = path.is_dir() and (os.path.ismount(path) or not os.access(path.parent, os.W_OK))
    return (path if inside else path.parent) / f".partial-{path.name}"


@contextmanager
def _claimed(path: Path, before: _State) -> Iterator[_State]:
    """Be the only writer, and the first since the state `before`, or refuse. Yield how the output stands."""
    from filelock import FileLock, Timeout

    workshop, target = _workshop(path), path.resolve()
    workshop.mkdir(parents=True, exist_ok=True)
    try:
        (lock := FileLock(workshop / "lock")).acquire(_LOCK_WAIT_S)
    except Timeout:
        raise InputError(f"Another command is writing to '{path}'; wait for it, or write elsewhere.") from None
    try:
        state = _state(path)
        if any(each in state and state[each] != before.get(each) for each in (target, target / _INVENTORY)):
            raise InputError(f"Something else wrote to '{path}' while this command ran; write elsewhere.")
        _clear(workshop, target)
        yield _state(path)
    finally:
        try:
            _clear(workshop, target)
            with suppress(OSError):  # Windows deletes it on release
                (workshop / "lock").unlink()
        finally:
            lock.release()
        with suppress(OSError):  # the next writer has moved in
            workshop.rmdir()


def _swap_contents(folder: Path, workshop: Path) -> None:
    """The folder itself stays, for a shell may stand in it. Old and new files are never there together."""
    (aside := workshop / "aside").mkdir()
    moves = [(each, aside / each.name) for each in folder.iterdir() if each.name != workshop.name]
    moves += [(aside, workshop / "replaced"), *((each, folder / each.name) for each in (workshop / "new").iterdir())]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise


def _clear(workshop: Path, folder: Path) -> None:
    """Empty a workshop, but first finish or undo a swap that was cut short."""
    for each in list(workshop.glob("new/*" if (workshop / "replaced").is_dir() else "aside/*")):
        folder.mkdir(exist_ok=True)
        if not os.path.lexists(folder / each.name):
            each.rename(folder / each.name)
    for each in list(filter(Path.is_dir, workshop.iterdir())):  # renamed, so that no remnant passes for a swap
        shutil.rmtree(each.rename(workshop / uuid.uuid4().hex), ignore_errors=True)
