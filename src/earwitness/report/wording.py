"""Numbers and names as a report writes them."""

import re

import pandas as pd

from earwitness.tasks.trial_table import HUMAN
from earwitness.trials.responses import PEER

_LABELS = {
    HUMAN: "People",
    PEER: "Saddler & McDermott 2024",
    "guesser": "Null: guesses",
    "always_ahead": "Null: always ahead",
    "marks_everything": "Null: marks all",
}


def observer_label(name: str) -> str:
    return _LABELS.get(name, name)


def natural_order(text: str) -> list[str | float]:
    """A key that sorts the numbers in a label by size."""
    parts = re.split(r"((?:(?<!\w)-)?\d+(?:\.\d+)?)", text.casefold())
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def rows(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    """The rows with the given values; an empty table may lack the columns."""
    for column, value in wanted.items():
        table = table[table[column] == value] if len(table) else table
    return table


def number(value: float, digits: int = 3) -> str:
    """About three significant digits, never in exponent form, and with a true minus sign."""
    if pd.isna(value):
        return "undefined"
    whole_digits = (
        len(f"{abs(value):.0f}") if abs(value) >= 1 else 1 if abs(value) >= 0.0995 or abs(value) < 1e-9 else 0
    )
    text = f"{value:.{max(0, digits - whole_digits)}f}"
    return (text.lstrip("-") if float(text) == 0 else text).replace("-", "−")


def interval(low: float, high: float) -> str:
    return "undefined" if pd.isna(low) else f"{number(low)} to {number(high)}"


def p_value(p: float) -> str:
    return "undefined" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
