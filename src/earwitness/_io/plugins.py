"""The user's own code, named as `file.py:function`."""

import ast
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earwitness._io.errors import InputError

_PLUGIN = re.compile(r"(.+\.py)(?::(\w+))?")


def is_plugin(name: str) -> bool:
    return _PLUGIN.fullmatch(name) is not None


def plugin_name(name: str) -> str:
    file, function = _parts(name)
    return file.stem if function == "build" else f"{file.stem}.{function}"


def _parts(name: str) -> tuple[Path, str]:
    match = _PLUGIN.fullmatch(name)
    assert match
    return Path(match[1]), match[2] or "build"


def plugin_files(name: str) -> list[Path]:
    """The file, the modules that it imports from its folder, and the files that any of them names in full."""
    found = [_parts(name)[0].resolve()]
    for file in (each for each in found if each.suffix == ".py"):  # the list grows
        for node in ast.walk(ast.parse(file.read_bytes())):
            names = [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = getattr(node, "module", None) or ""
                modules = [package, *(f"{package}.{each.name}".lstrip(".") for each in node.names)]
                names = [each.replace(".", "/") + end for each in modules for end in (".py", "/__init__.py")]
            for path in (folder / each for each in names for folder in (found[0].parent, file.parent, Path())):
                if os.path.isfile(path) and path.resolve() not in found:  # noqa: PTH113  (any text may be asked about)
                    found.append(path.resolve())
    return found


def where_it_failed(error: BaseException) -> str:
    """An exception in the user's code as one line, with the last place outside installed packages."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((each for each in reversed(frames) if "site-packages" not in each.filename), frames[-1])
    message = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {message} (line {frame.lineno} of {Path(frame.filename).name})"


@contextmanager
def users_code(subject: str, advice: str = "") -> Iterator[None]:
    """Tell of any failure in the block as the user's to fix. `subject` begins the sentence."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{subject} failed with {where_it_failed(error)}{advice}.") from error


def build_from_file(name: str) -> object:
    """Run the file, with its folder on the import path as for a script, and call the function."""
    path, function = _parts(name)
    if not path.is_file():
        raise InputError(f"There is no Python file '{path}'.")
    module = types.ModuleType(f"earwitness_plugin_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path.absolute()), module
    if str(path.resolve().parent) not in sys.path:
        sys.path.append(str(path.resolve().parent))
    with users_code(f"'{name}'"):
        # Not imported, since cached bytecode misses an edit that is made within a second and keeps the size.
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
        if not callable(getattr(module, function, None)):
            raise InputError(f"'{path}' defines no function '{function}'.")
        return getattr(module, function)()
