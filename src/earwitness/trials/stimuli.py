"""The study file: what a model is played in each trial of a user's study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from earwitness._io.errors import InputError, unknown_name
from earwitness._io.files import PathLike
from earwitness._io.settings import Settings, read_toml, with_changes
from earwitness._io.tables import to_numbers
from earwitness.acoustics.audio import audio_duration_s
from earwitness.acoustics.room import Room
from earwitness.acoustics.scene import PINK, Noise, Recording, Scene, Source, Tone
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB
from earwitness.acoustics.sofa import load_head
from earwitness.trials.columns import column_called
from earwitness.trials.values import levels, quantities, spelling_key

_SYNTHETIC_S = 0.25
_TEXT_SETTINGS = ("sound", "masker", "head")
#: In a left-or-right task these give the size of the cue, and the correct choice gives its sign.
CUES = ("shift_deg", "itd_us", "ild_db")


class Stimulus(Settings):
    #: 'noise', 'tone', or a sound file.
    sound: str = "noise"
    duration_s: float | None = Field(default=None, gt=0, le=50)
    ramp_s: float = Field(default=0.005, ge=0)
    onset_s: float = Field(default=0.0, ge=0, le=10)
    level_db: float = Field(default=DEFAULT_LEVEL_DB, le=140)
    frequency_hz: float = Field(default=500.0, gt=0)
    low_hz: float = Field(default=50.0, ge=0)
    high_hz: float = Field(default=100_000.0, gt=0)
    slope_db_per_octave: float = -3.0
    #: For tables that have no target azimuth. With neither, the sound is played over headphones.
    azimuth_deg: float | None = None
    shift_deg: float = 0.0
    itd_us: float = Field(default=0.0, ge=-2000, le=2000)
    ild_db: float = 0.0
    #: 'none', 'diffuse', 'noise', or a sound file.
    masker: str = "none"
    masker_azimuth_deg: float = 0.0
    snr_db: float = 0.0
    head: str | None = None
    room: Room | None = None


class Answers(Settings):
    options_deg: tuple[float, ...] | None = None
    #: Whether a left-or-right choice is of one sound, or of a second relative to a first without the cue.
    intervals: Literal[1, 2] = 1


class StudyFile(Settings):
    format_version: Literal[1] = 1
    stimulus: dict[str, Any] = Field(default_factory=dict)
    #: A setting of the stimulus, and the column that gives it.
    columns: dict[str, str] = Field(default_factory=dict)
    #: A factor, its levels, and the settings that each level changes.
    levels: dict[str, dict[str, dict[str, Any]]] = Field(default_factory=dict)
    answers: Answers = Answers()
    folder: Path = Path()

    def sets(self, setting: str) -> bool:
        changes = [self.stimulus, self.columns, *(each for factor in self.levels.values() for each in factor.values())]
        return any(setting in each for each in changes)


def load_study(study: PathLike | Mapping | None) -> StudyFile:
    if study is None or isinstance(study, Mapping):
        loaded = StudyFile.checked(study or {}, "the study")
    else:
        loaded = StudyFile.checked(read_toml(Path(study)) | {"folder": Path(study).parent}, f"the study file '{study}'")
    for setting in set(loaded.columns) - set(Stimulus.model_fields) - {f"room.{name}" for name in Room.model_fields}:
        raise unknown_name("stimulus setting under [columns]", setting, Stimulus.model_fields)
    return loaded


def stimuli_of(trials: pd.DataFrame, study: StudyFile) -> tuple[np.ndarray, list[Stimulus], np.ndarray]:
    """Each trial's number in a list of distinct stimuli, that list, and whether `[levels]` named the trial."""
    names = {n: column_called(trials, n, "column in the study file") for n in [*study.columns.values(), *study.levels]}
    text = pd.DataFrame({name: trials[column].astype("str").fillna("") for name, column in names.items()}, trials.index)
    for column in study.columns.values():
        quantities(text[column].drop_duplicates())
    changes = {}
    for factor, by_level in study.levels.items():
        text[factor] = spelling_key(levels(text[factor]))
        changes[factor] = {spelling_key(levels(pd.Series([level], dtype="str")))[0]: c for level, c in by_level.items()}
        for level in set(changes[factor]) - set(text[factor].unique()):
            if not getattr(trials.attrs.get("reading"), "left_out", None):
                raise unknown_name(f"level of '{factor}' in the study file", level, text[factor].unique())
    codes = text.groupby(list(text), sort=True).ngroup().to_numpy() if names else np.zeros(len(trials), int)
    distinct: dict[Stimulus, int] = {}
    numbers, explicit = [], []
    for _, row in text.iloc[np.unique(codes, return_index=True)[1]].iterrows():
        settings = with_changes(
            study.stimulus, {s: _value(s, row[c]) for s, c in study.columns.items() if row[c] != ""}
        )
        for factor, by_level in changes.items():
            settings = with_changes(settings, by_level.get(row[factor], {}))
        if settings.get("snr_db") == np.inf:
            settings |= {"masker": "none", "snr_db": 0}
        elif "snr_db" in settings and "masker" not in settings:
            raise InputError("The study file sets snr_db but no masker; add masker = 'diffuse', 'noise' or a file.")
        if settings.get("masker", "none") == "none":
            settings = {name: value for name, value in settings.items() if name not in ("snr_db", "masker_azimuth_deg")}
        stimulus = _located(Stimulus.checked(settings, "the study's stimulus"), study.folder)
        numbers.append(distinct.setdefault(stimulus, len(distinct)))
        explicit.append(any(row[factor] in by_level for factor, by_level in changes.items()))
    return np.array(numbers)[codes], list(distinct), np.array(explicit)[codes]


def _value(setting: str, cell: str) -> float | str:
    if setting in _TEXT_SETTINGS:
        return cell
    number = np.inf if cell.lower() in ("inf", "quiet") else to_numbers(pd.Series([cell], dtype="str"))[0]
    return cell if np.isnan(number) else float(number)


def _located(stimulus: Stimulus, folder: Path) -> Stimulus:
    """Files are named from the study file's folder, and must be there."""
    found = {}
    for setting, keywords in [("sound", ("noise", "tone")), ("masker", ("none", "diffuse", "noise"))]:
        if (name := getattr(stimulus, setting)).lower() in keywords:
            found[setting] = name.lower()
        else:
            found[setting] = str(folder / name)
            if not Path(found[setting]).is_file():
                raise InputError(
                    f"The study's {setting} must be {' or '.join(keywords)} or a file, but there is no "
                    f"'{found[setting]}'."
                )
    if stimulus.head:
        found["head"] = str(folder / stimulus.head) if "." in stimulus.head else stimulus.head
        load_head(found["head"])
    if stimulus.low_hz >= stimulus.high_hz:
        raise InputError("In the study's stimulus, low_hz must lie below high_hz.")
    return stimulus.model_copy(update=found)


def build_scene(
    stimulus: Stimulus,
    places: list[tuple[float | None, float]],
    recordings: list[Path] | None = None,
    cue_sign: int | None = None,
    target_present: bool = True,
) -> Scene:
    """A source at each azimuth and elevation, with the masker. `cue_sign` signs the cues, or with 0 removes them."""
    sound: Tone | Noise | Recording = Recording(Path(stimulus.sound))
    duration = stimulus.duration_s
    if stimulus.sound in ("noise", "tone"):
        noise = Noise(stimulus.low_hz, stimulus.high_hz, stimulus.slope_db_per_octave)
        sound, duration = (
            noise if stimulus.sound == "noise" else Tone(stimulus.frequency_hz),
            duration or (1.0 if recordings else _SYNTHETIC_S),
        )
    shift, itd, ild = (
        getattr(stimulus, cue) if cue_sign is None else cue_sign * abs(getattr(stimulus, cue)) for cue in CUES
    )
    sources = [
        Source(
            Recording(recordings[index]) if recordings else sound,
            (azimuth or 0) + shift if azimuth is not None or stimulus.shift_deg else None,
            duration,
            stimulus.ramp_s,
            stimulus.onset_s,
            # An absent target is made inaudible, so that the masker lasts as long as with it.
            stimulus.level_db if target_present else -200.0,
            elevation,
            itd,
            ild,
        )
        for index, (azimuth, elevation) in enumerate(places)
    ]
    masker_db = stimulus.level_db - stimulus.snr_db
    if stimulus.masker not in ("none", "diffuse"):
        masker = PINK if stimulus.masker == "noise" else Recording(Path(stimulus.masker))
        lasting = stimulus.onset_s + (duration or audio_duration_s(Path(stimulus.sound)))
        sources.append(Source(masker, stimulus.masker_azimuth_deg, lasting, level_db=masker_db))
    return Scene(tuple(sources), stimulus.room, stimulus.head, masker_db if stimulus.masker == "diffuse" else None)
