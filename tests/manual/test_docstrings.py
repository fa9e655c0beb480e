"""Docstrings: every public name has a whole one, and every example runs."""

import doctest
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import earwitness as ew

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (ew, ew.seld, ew.stats)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def examples():
    for path in sorted((ROOT / "src").rglob("*.py")):
        if ">>>" in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
            found = doctest.DocTestFinder().find(importlib.import_module(name), globs={"ew": ew, "np": np, "pd": pd})
            yield from (each for each in found if each.examples)


@pytest.mark.parametrize("docstring", list(examples()), ids=lambda each: each.name)
def test_the_example_runs(docstring):
    assert not any(each.options.get(doctest.SKIP) for each in docstring.examples)
    report, runner = (
        [],
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE),
    )
    if runner.run(docstring, out=report.append).failed:
        pytest.fail("".join(report), pytrace=False)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_an_example_and_describes_each_parameter(name):
    public = PUBLIC[name]
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.cleandoc(public.__doc__ or ""), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert ">>>" in sections.get("Examples", "")
    heads = re.findall(r"^([^\s:][^:\n]*)", sections.get("Parameters", ""), flags=re.MULTILINE)
    is_error = isinstance(public, type) and issubclass(public, Exception)  # which has no signature
    parameters = [] if is_error else inspect.signature(public).parameters
    assert set(re.findall(r"\w+", " ".join(heads))) == {each for each in parameters if not each.startswith("_")}


def test_a_type_checker_sees_real_signatures():
    lines = ["import earwitness as ew", *(f"reveal_type({name.replace('earwitness', 'ew')})" for name in PUBLIC)]
    Path("script.py").write_text("\n".join(lines))
    command = ["mypy", "--cache-dir", ROOT / ".mypy_cache", "--config-file", ROOT / "pyproject.toml", "script.py"]
    out = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True).stdout
    revealed = re.findall(r'^script\.py.*Revealed type is "(.*)"', out, flags=re.MULTILINE)
    assert len(revealed) == len(PUBLIC), out
    assert [name for name, seen in zip(PUBLIC, revealed, strict=True) if "def " not in seen] == []
