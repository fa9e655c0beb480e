"""What a model is played in each trial of a user's study, as its study file says."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from earwitness._io.errors import InputError, refuse_given, unknown_name
from earwitness._io.settings import Settings, with_changes
from earwitness._io.tables import to_numbers
from earwitness.acoustics.audio import audio_duration_s
from earwitness.acoustics.room import Room
from earwitness.acoustics.scene import PINK, Noise, Recording, Scene, Source, Tone
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB
from earwitness.acoustics.sofa import load_head
from earwitness.tasks.coding import on_distinct, quantities, spelling, spelling_of
from earwitness.trials.rows import Reading
from earwitness.trials.study_file import StudyFile

_SYNTHETIC_S = 0.25
_OF_THE_MASKER = ("masker", "snr_db", "masker_azimuth_deg")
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
    ears: str | None = None
    room: Room | None = None


def stimuli_of(trials: pd.DataFrame, study: StudyFile) -> tuple[np.ndarray, list[Stimulus], np.ndarray]:
    """Each trial's number in a list of distinct stimuli, that list, and whether `[levels]` named the trial."""
    reading: Reading = trials.attrs["reading"]
    for setting in set(study.columns) - set(Stimulus.model_fields) - {f"room.{name}" for name in Room.model_fields}:
        raise unknown_name("stimulus setting under [columns]", setting, Stimulus.model_fields)
    names = {
        n: reading.column(trials.columns, n, "column in the study file")
        for n in [*study.columns.values(), *study.levels]
    }
    text = pd.DataFrame({name: trials[column].astype("str").fillna("") for name, column in names.items()}, trials.index)
    for column in study.columns.values():
        quantities(text[column].drop_duplicates())
    changes, keys = {}, {factor: on_distinct(text[factor], spelling) for factor in study.levels}
    for factor, by_level in study.levels.items():
        changes[factor] = {spelling_of(level): change for level, change in by_level.items()}
        filtered = (spelling(rows[names[factor]].drop_duplicates().astype("str")) for rows in reading.left_out_rows)
        for level in set(changes[factor]).difference(keys[factor].unique(), *filtered):
            raise unknown_name(f"level of '{factor}' in the study file", level, keys[factor].unique())
    codes = text.groupby(list(text), sort=True).ngroup().to_numpy() if names else np.zeros(len(trials), int)
    distinct: dict[Stimulus, int] = {}
    numbers, explicit = [], []
    for first in np.unique(codes, return_index=True)[1]:
        row, named = text.iloc[first], [each.get(keys[factor].iloc[first]) for factor, each in changes.items()]
        settings = with_changes(
            study.stimulus, {s: _value(s, row[c]) for s, c in study.columns.items() if row[c] != ""}
        )
        for change in filter(None, named):
            settings = with_changes(settings, change)
        if settings.get("snr_db") == np.inf or settings.get("masker", "none") == "none":
            settings = {name: value for name, value in settings.items() if name not in _OF_THE_MASKER}
        stimulus = _located(Stimulus.checked(settings, "the study's stimulus"), study.folder)
        numbers.append(distinct.setdefault(stimulus, len(distinct)))
        explicit.append(any(change is not None for change in named))
    _refuse_unheard(study, list(distinct), trials)
    return np.array(numbers)[codes], list(distinct), np.array(explicit)[codes]


def _refuse_unheard(study: StudyFile, stimuli: list[Stimulus], trials: pd.DataFrame) -> None:
    """A setting that changes no trial's audio is a mistake. Those of levels that were filtered out are not."""
    given = {*study.stimulus, *study.columns} | {name for each in stimuli for name in each.model_fields_set}
    if "snr_db" in study.settings and "masker" not in study.settings:
        raise InputError("The study file sets snr_db but no masker; add masker = 'diffuse', 'noise' or a file.")
    sounds = set() if plays_corpus(trials, study) else {each.sound for each in stimuli}
    maskers = {each.masker for each in stimuli} - {"none"}
    placed = "target_azimuth" in trials or bool({"azimuth_deg", "shift_deg"} & study.settings)
    for heard, reason, names in [
        ("tone" in sounds, "no sound is a tone", "frequency_hz"),
        ("noise" in sounds, "no sound is a noise", "low_hz high_hz slope_db_per_octave"),
        (
            maskers - {"diffuse"} or (not maskers and "masker" in study.settings),
            "no masker has a direction",
            "masker_azimuth_deg",
        ),
        ("target_azimuth" not in trials, "the table gives each target's azimuth", "azimuth_deg"),
        (placed or maskers, "the sounds are played over headphones, with no azimuth_deg", "head room"),
    ]:
        if not heard:
            refuse_given(reason, **dict.fromkeys(given.intersection(names.split()), True))


def plays_corpus(trials: pd.DataFrame, study: StudyFile) -> bool:
    return "response_category" in trials and "sound" not in study.settings


def _value(setting: str, cell: str) -> float | str:
    if setting in _TEXT_SETTINGS:
        return cell
    number = np.inf if cell.lower() in ("inf", "quiet", "none") else to_numbers(pd.Series([cell], dtype="str"))[0]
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
            0.0 if azimuth is None and not stimulus.shift_deg else elevation,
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
