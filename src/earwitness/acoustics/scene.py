"""Descriptions of what a listener is played. They are cheap to make, and become audio only when rendered."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

from earwitness.acoustics.room import Room
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB


@dataclass(frozen=True)
class Tone:
    frequency_hz: float


@dataclass(frozen=True)
class Noise:
    """Gaussian noise, fresh in every trial. Sources of a scene with the same `token` play the same noise."""

    low_hz: float = 50.0
    high_hz: float = inf
    slope_db_per_octave: float = 0.0
    token: int | None = None


PINK = Noise(slope_db_per_octave=-3.0)


@dataclass(frozen=True)
class Recording:
    """A sound file. `place` picks among its audible stretches, 0 to 1; by default it is the most energetic."""

    path: Path
    place: float | None = None


@dataclass(frozen=True)
class Source:
    """A sound at a direction, or over headphones if `azimuth_deg` is None.

    `level_db` is in dB SPL, for the source straight ahead. `itd_us` and `ild_db` are added to whatever
    the head gives, and favour the right ear when positive. A recording with no duration plays whole.
    """

    sound: Tone | Noise | Recording
    azimuth_deg: float | None = 0.0
    duration_s: float | None = None
    ramp_s: float = 0.005
    onset_s: float = 0.0
    level_db: float = DEFAULT_LEVEL_DB
    elevation_deg: float = 0.0
    itd_us: float = 0.0
    ild_db: float = 0.0


@dataclass(frozen=True)
class Scene:
    """Sources heard through a head (by default the run's), perhaps in a room and in diffuse pink noise."""

    sources: tuple[Source, ...]
    room: Room | None = None
    head: str | None = None
    diffuse_noise_db: float | None = None
