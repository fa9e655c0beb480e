"""The study file: all that a user can declare about a table. Options add to it, and may not contradict it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from earwitness._io.delimited import name_key
from earwitness._io.errors import InputError, listed, unknown_name
from earwitness._io.files import PathLike
from earwitness._io.settings import Settings, read_toml
from earwitness._io.tables import read_table, to_numbers
from earwitness.tasks.coding import Coding, Texts, spelling
from earwitness.tasks.pointing import FRONT_DEG, SIDE_DEG

_LAYOUT_NAMES = {
    "label": "label|(loud)?speaker(id|no|number|label)?|channel|name|id|number",
    "azimuth": "(azimuth|azim|azi|az|angle)(deg|degrees)?",
    "elevation": "(elevation|elev|ele|el)(deg|degrees)?",
}


def load_layout(layout: PathLike | Mapping) -> dict[str, tuple[float, float]]:
    """Loudspeakers' azimuths and elevations, from a mapping, from 'A=-30,B=30', or from a table."""
    if isinstance(layout, Mapping):
        rows = [[str(part) for part in (name, *np.ravel(place), 0)][:3] for name, place in layout.items()]
    elif "=" in str(layout) and not Path(layout).is_file():
        rows = [[*entry.partition("=")[::2], "0"] for entry in re.split("[,;]", str(layout))]
    else:
        table = read_table(
            Path(layout), lambda name: bool(re.fullmatch("|".join(_LAYOUT_NAMES.values()), name_key(name)))
        )
        found = {role: [c for c in table if re.fullmatch(names, name_key(c))] for role, names in _LAYOUT_NAMES.items()}
        for role, names in found.items():
            if len(names) > 1:
                raise InputError(
                    f"In the layout '{layout}', {listed(names)} could each be the {role}; keep one of them."
                )
        if not found["label"] or not found["azimuth"] or table.empty:
            raise InputError(f"The layout '{layout}' needs rows under label and azimuth, and may have elevation.")
        rows = table.assign(_level="0")[[[*names, "_level"][0] for names in found.values()]].to_numpy().tolist()
    labels, *angles = (pd.Series([row[index] for row in rows], dtype="str").str.strip() for index in range(3))
    places = np.column_stack([to_numbers(each) for each in angles])
    if (bad := np.isnan(places).any(axis=1) | spelling(labels).duplicated()).any():
        raise InputError(f"the loudspeaker '{labels[bad].iloc[0]}' must appear once, with its direction in numbers.")
    return dict(zip(spelling(labels), map(tuple, places.tolist()), strict=True))


class ReadingOptions(Coding):
    """How a table is read. `read_trials` describes each setting."""

    columns: dict[str, str] = Field(default_factory=dict)
    elevation: Literal["sphere", "horizontal", "lateral"] = "sphere"
    where: Texts = ()
    ids: Literal["exact", "any-case"] | None = None

    _layout = field_validator("layout", mode="before")(load_layout)

    @field_validator(
        "positive", "units", "comma", "elevation", "keys", "level_scale", "ids", "coordinates", mode="before"
    )
    @classmethod
    def _in_any_case(cls, word: object) -> object:
        return word.lower() if isinstance(word, str) else word


class Design(Settings):
    """How a study is divided and scored. `compare` describes each setting."""

    by: Texts = ()
    pool: Texts = ()
    between: Texts = ()
    within: Texts = ()
    contrasts: Texts = ()
    front_deg: tuple[float, float] = FRONT_DEG
    side_deg: tuple[float, float] = SIDE_DEG
    criterion: float | None = Field(default=None, gt=0, lt=0.99)
    confusion: Literal["any", "clear"] = "any"
    select_by: Literal["target", "response"] = "target"
    polar_within_deg: float = Field(default=30, gt=0, le=90)
    lateral_within_deg: float = Field(default=90, gt=0, le=90)
    quadrant: Literal["from-90", "beyond-90"] = "from-90"

    @model_validator(mode="after")
    def _regions_rise(self) -> Self:
        (near, front), (side, far) = self.front_deg, self.side_deg
        if not 0 <= near <= front < side <= far <= 180:
            raise ValueError("the front and side ranges must rise in that order, within 0 to 180 degrees")
        return self


class Answers(Settings):
    options_deg: Annotated[tuple[float, ...] | tuple[tuple[float, float], ...], Field(min_length=1)] | None = None
    #: Whether a left-or-right choice is of one sound, or of a second relative to a first without the cue.
    intervals: Literal[1, 2] = 1


class StudyFile(Settings):
    format_version: Literal[1] = 1
    reading: ReadingOptions = ReadingOptions()
    design: Design = Design()
    stimulus: dict[str, Any] = Field(default_factory=dict)
    #: A setting of the stimulus, and the column that gives it.
    columns: dict[str, str] = Field(default_factory=dict)
    #: A factor, its levels, and the settings that each level changes.
    levels: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    answers: Answers = Answers()
    #: Where it was read from. Its sounds and heads are named from that folder.
    path: Path | None = None

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    @property
    def settings(self) -> set[str]:
        """The settings of the stimulus that it gives for any trial."""
        changes = [self.stimulus, self.columns, *(each for factor in self.levels.values() for each in factor.values())]
        return {name.split(".")[0] for each in changes for name in each}


def declared(settings: Settings) -> dict[str, Any]:
    """What is not at its default."""
    return settings.model_dump(mode="json", exclude_defaults=True)


def load_study(study: PathLike | Mapping | None = None, **options: Any) -> StudyFile:
    """A study file, or its contents, with the options of its `[reading]` and `[design]` that were given apart."""
    path = None if study is None or isinstance(study, Mapping) else Path(study)
    given = read_toml(path) if path else dict(study) if isinstance(study, Mapping) else {}
    if path and not given:
        raise InputError(f"The study file '{path}' is empty.")
    if "path" in given:
        raise unknown_name("setting", "path", set(StudyFile.model_fields) - {"path"})
    layout = given["reading"].get("layout") if isinstance(given.get("reading"), Mapping) else None
    if path and isinstance(layout, str) and "=" not in layout:
        given["reading"]["layout"] = path.parent / layout
    loaded = StudyFile.checked(given | {"path": path}, f"the study file '{path}'" if path else "the study")
    sections: dict[str, type[Settings]] = {"reading": ReadingOptions, "design": Design}
    for name in options.keys() - {name for section in sections.values() for name in section.model_fields}:
        raise unknown_name("option", name, [*ReadingOptions.model_fields, *Design.model_fields])
    for name, section in sections.items():
        own = {key: value for key, value in options.items() if key in section.model_fields and value is not None}
        added = section.checked(own, "the options")
        loaded = loaded.model_copy(update={name: _joined(getattr(loaded, name), added)})
    return loaded


def _joined(first: Settings, second: Settings) -> Settings:
    joined = declared(first)
    for name, value in second.model_dump(mode="json", exclude_unset=True).items():
        earlier = joined.get(name, value)
        if isinstance(value, list) and not name.endswith("_deg"):
            earlier = value = list(dict.fromkeys([*earlier, *value]))
        elif isinstance(value, dict):
            earlier, value = value | earlier, earlier | value
        if earlier != value:
            raise InputError(f"The study file and the options give '{name}' different values; keep one.")
        joined[name] = value
    return type(first).checked(joined, "the options")
