"""Printing results."""

import json
import math
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> Any:
    """What JSON can hold: tables become lists of rows, and undefined numbers null."""
    if hasattr(value, "to_dict"):
        return _plain(value.astype(object).where(value.notna(), None).to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else "?" for each in text)


def show(result: Any, text: str, as_json: bool) -> None:
    print(json.dumps(_plain(result), indent=2, default=str) if as_json else printable(text))


def as_lines(values: Mapping[str, Any]) -> str:
    width = max(map(len, values), default=0)
    return "\n".join(
        f"{name:{width}}  {_worded(value)}" for name, value in values.items() if value not in (None, [], {})
    )


def _worded(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_worded(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_worded, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def as_table(table: Any) -> str:
    return table.to_string(index=False, float_format="{:.3f}".format, na_rep="")
