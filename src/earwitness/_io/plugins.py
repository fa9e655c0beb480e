"""The user's own code, named as `file.py:function`."""

import importlib.util
import re
import sys
import traceback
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


def where_it_failed(error: BaseException) -> str:
    """An exception in the user's code as one line, with the last place outside installed packages."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((each for each in reversed(frames) if "site-packages" not in each.filename), frames[-1])
    message = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {message} (line {frame.lineno} of {Path(frame.filename).name})"


def build_from_file(name: str) -> object:
    """Run the file, with its folder on the import path as for a script, and call the function."""
    path, function = _parts(name)
    spec = importlib.util.spec_from_file_location(f"earwitness_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no Python file '{path}'.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.resolve().parent) not in sys.path:
        sys.path.append(str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
        if not callable(getattr(module, function, None)):
            raise InputError(f"'{path}' defines no function '{function}'.")
        return getattr(module, function)()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"'{name}' failed with {where_it_failed(error)}.") from error
