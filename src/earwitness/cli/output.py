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
    """Names and values in two columns; a mapping takes a line for each of its entries."""
    width, lines = max(map(len, values), default=0), []
    for name, value in values.items():
        entries = (
            [f"{key}: {_worded(each)}" for key, each in value.items()]
            if isinstance(value, Mapping)
            else [_worded(value)]
        )
        lines += [f"{'' if index else name:{width}}  {entry}" for index, entry in enumerate(entries) if entry]
    return "\n".join(lines)


def _worded(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_worded, value))
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def as_table(table: Any) -> str:
    return table.to_string(index=False, float_format="{:.3f}".format, na_rep="")
