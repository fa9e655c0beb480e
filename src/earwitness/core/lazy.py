"""Public names that load on first use, so that importing a package is instant."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any


def load_name(package: str, modules: Mapping[str, Sequence[str]], name: str) -> Any:
    for module, names in modules.items():
        if name in names:
            return getattr(import_module(f"{package}.{module}"), name)
    raise AttributeError(f"module '{package}' has no attribute '{name}'")
