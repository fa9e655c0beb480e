"""Options that several commands share."""

import inspect
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from earwitness._io.errors import InputError

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Models = Annotated[
    list[str] | None,
    Option("--model", help="A shipped name, a run folder, or my_model.py:build. Repeatable. [default: reference]"),
]
Experiments = Annotated[
    list[str] | None,
    Option("--experiment", help="An experiment's name, or my_task.py:build. Repeatable. [default: all]"),
]
Lesions = Annotated[
    list[str] | None, Option("--lesion", help="Such as no_itd or plug:left=20; join several with +. Repeatable.")
]
Margins = Annotated[
    list[str] | None, Option("--margin", help="CONTRAST=NUMBER: your own margin of equivalence. Repeatable.")
]
Sounds = Annotated[
    str | None,
    Option(help="A corpus folder, 'starter' or 'corpus'. [default: the corpus if fetched, or else the starter set]"),
]
Head = Annotated[str, Option(help="A head's name or a SOFA file; add :mirrored if its azimuths run clockwise.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Scale = Annotated[float, Option(help="Multiplies the number of repeats.")]
Changes = Annotated[list[str] | None, Option("--set", help="SETTING=VALUE, in place of the config's. Repeatable.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
Out = Annotated[Path, Option(help="The folder to write.")]
Study = Annotated[Path | None, Option(help="A TOML file that says what people were played.")]


def pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"Cannot read {option} '{text}'; write it like {example}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts or ())}


def margins(texts: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, _, value in (text.rpartition("=") for text in texts or ())}
    except ValueError:
        raise InputError("Write --margin like side_minus_front=2.") from None


def settings(texts: list[str] | None) -> dict[str, Any]:
    """Values are TOML, or else plain text."""

    def parsed(value: str) -> Any:
        try:
            return tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            return value

    return {name: parsed(value) for name, value in pairs(texts, "--set", "training.steps=1000").items()}


def _range(text: str, option: str, start: float, end: float) -> tuple[float, float]:
    """'10-40', or one number for the end that is not fixed."""
    if not (parts := re.fullmatch(r"\s*(\d+(?:\.\d+)?)(?:\s*(?:-|:|,|to|\.\.)\s*(\d+(?:\.\d+)?))?\s*", text)):
        raise InputError(f"Cannot read {option} '{text}'; write it like {start:g}-{end:g}.")
    if parts[2]:
        return float(parts[1]), float(parts[2])
    return (start, float(parts[1])) if start == 0 else (float(parts[1]), end)


def _names(texts: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for text in texts or () for name in text.split(","))


@dataclass
class TableOptions:
    """How to read and divide a user's trial table."""

    column: Annotated[list[str] | None, Option(help="ROLE=NAME, such as target_azimuth=pos. Repeatable.")] = None
    positive: Annotated[str, Option(help="The side on which azimuths are positive: right or left.")] = "right"
    units: Annotated[str | None, Option(help="radians; or degrees, for angles that look like something else.")] = None
    layout: Annotated[str | None, Option(help="Loudspeakers' directions: a table, or A=-30,B=30.")] = None
    elevation: Annotated[
        str, Option(help="horizontal keeps those targets; lateral keeps all and scores the lateral angle.")
    ] = "horizontal"
    where: Annotated[list[str] | None, Option(help="Keep rows, such as 'phase != practice'. Repeatable.")] = None
    missing: Annotated[list[str] | None, Option(help="Your code for no answer, such as 999. Repeatable.")] = None
    by: Annotated[list[str] | None, Option(help="A factor to analyse level by level. Repeatable.")] = None
    pool: Annotated[
        list[str] | None, Option(help="A column to pool over, though it looks like a factor. Repeatable.")
    ] = None
    between: Annotated[
        list[str] | None, Option(help="A factor whose levels have different people, though ids recur.")
    ] = None
    within: Annotated[
        list[str] | None, Option(help="A factor such as 'experiment' whose levels have the same people.")
    ] = None
    front: Annotated[str, Option(help="The degrees from straight ahead that count as front.")] = "0-30"
    side: Annotated[str, Option(help="The degrees from straight ahead that count as side.")] = "60-90"

    def read(self, files: list[Path], lenient: bool = False) -> Any:
        """With `lenient`, for a table of responses, names and filters apply only if it has their columns."""
        from earwitness.trials.reader import read_trials

        return read_trials(
            files,
            columns=pairs(self.column, "--column", "target_azimuth=pos"),
            positive=self.positive.lower(),  # type: ignore[arg-type]
            units=self.units and self.units.lower(),  # type: ignore[arg-type]
            layout=self.layout,
            elevation=self.elevation.lower(),  # type: ignore[arg-type]
            where=self.where or (),
            missing=self.missing or (),
            lenient=lenient,
        )

    @property
    def design(self) -> dict[str, Any]:
        factors = {name: _names(getattr(self, name)) for name in ("by", "pool", "between", "within")}
        return factors | {
            "front_deg": _range(self.front, "--front", 0, 30),
            "side_deg": _range(self.side, "--side", 60, 90),
        }


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `table` parameter to typer as the separate options that it holds."""
    shared = inspect.signature(TableOptions).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "table"]

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(table=TableOptions(**{name: given.pop(name) for name in shared}), **given)

    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in [*own, *shared.values()]]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
