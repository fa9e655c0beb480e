"""Does this model hear as people do?

Examples
--------
>>> import earwitness as ew
>>> result = ew.compare(ew.probe("duplex", "azimuth", scale=0.1))
>>> result.scorecard["verdict"][0]
'at floor'
"""

from importlib import import_module

import lazy_loader

# Names load on first use, so that importing the package is instant. `__init__.pyi` lists them.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return import_module("importlib.metadata").version("earwitness") if name == "__version__" else _load(name)
