"""Everything that defines a system: a detection model, a direction model, and how their outputs are decoded."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, shipped
from earwitness._io.settings import Settings, dotted_names, read_preset, with_changes
from earwitness.model.config import FitConfig, ResNetConfig, Share
from earwitness.seld.layout import Format, Scheme

Task = Literal["detection", "direction"]
TASKS: tuple[Task, Task] = ("detection", "direction")
Frames = Annotated[int, Field(ge=1, le=101)]


class FeatureConfig(Settings):
    bands: int = Field(default=128, ge=16, le=256)
    #: What lies outside is trimmed, and the bands are spread over the rest.
    lowest_hz: float = Field(default=50.0, ge=0, le=1000)
    highest_hz: float = Field(default=20_000.0, ge=2000, le=24_000)
    #: `mel` is each channel's phase through the mel filters. `relative` is the intensity vector of
    #: ambisonics, or each microphone's coherence with the first.
    phase: Literal["none", "mel", "relative"] = "none"

    def planes(self, format: Format) -> int:
        return 4 + {"none": 0, "mel": 4, "relative": 3 if format == "foa" else 6}[self.phase]


class AugmentationConfig(Settings):
    #: Recordings are cut into sequences again from each of these frames.
    shifts: tuple[Annotated[int, Field(ge=1)], ...] = (32, 64, 96)
    #: Turn and mirror ambisonics by exchanging their channels.
    rotate: bool = False
    #: The greatest change of tempo, as a factor.
    stretch: float = Field(default=1.0, ge=1, le=2)
    band_shift: int = Field(default=0, ge=0, le=8)
    masked_bands: int = Field(default=0, ge=0, le=16)
    #: The SD of a random gain, and of a smooth random filter.
    colouring_db: float = Field(default=0.0, ge=0, le=20)


class PartTraining(FitConfig):
    #: How much more a missed target costs than a false one.
    positive_weight: float = Field(default=1.0, gt=0)
    target_blur_deg: float = Field(default=0.0, ge=0)


class PartConfig(Settings):
    features: FeatureConfig = FeatureConfig()
    network: ResNetConfig = ResNetConfig()
    augmentation: AugmentationConfig = AugmentationConfig()
    training: PartTraining = PartTraining()


class Decoding(Settings):
    #: The lengths of the moving averages over each model's outputs.
    detection_frames: Frames = 9
    direction_frames: Frames = 9
    #: The evidence for a source blends its class's probability with its direction's, which has this weight.
    direction_weight: Share = 0.5
    #: The evidence that a frame's first and second source need.
    first_threshold: Share = 0.5
    second_threshold: Share = 0.5
    #: A second source whose class is less likely than this is of the first one's class.
    twice_below: Share = 0.03


class SystemConfig(Settings):
    seed: int = Field(default=1, ge=0)
    format: Format = "foa"
    scheme: Scheme = "evaluation"
    fold: int = Field(default=1, ge=1, le=4)
    sequence_frames: int = Field(default=128, ge=16, le=1024, multiple_of=16)
    detection: PartConfig = PartConfig()
    direction: PartConfig = PartConfig()
    #: Where tuning starts; without a validation split, what is used.
    decoding: Decoding = Decoding()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for part in (self.detection, self.direction):
            if self.sequence_frames // 2 % part.network.stem_stride[0]:
                raise ValueError("the stem's stride in time must divide half of sequence_frames")
            if part.augmentation.rotate and part.features.phase == "mel":
                raise ValueError("mel phase cannot be rotated; set augmentation.rotate = false")
        return self

    def part(self, task: Task) -> PartConfig:
        return self.detection if task == "detection" else self.direction

    def features_for(self, task: Task) -> FeatureConfig:
        """What to extract. Levels come first, so the direction model's features often serve both."""
        wanted, fuller = self.part(task).features, self.direction.features
        return fuller if wanted == fuller.model_copy(update={"phase": "none"}) else wanted


def load_config(source: PathLike, changes: Mapping[str, Any] | None = None) -> SystemConfig:
    settings = read_preset(str(source), shipped("seld", "presets"))
    config = SystemConfig.checked(with_changes(settings, changes or {}), f"the config '{source}'")
    unused = _without_effect(config)
    for name in (name for name in dotted_names(changes or {}) if name in unused):
        raise InputError(f"The setting '{name}' would have no effect, as {unused[name]}; leave it out.")
    return config


def _without_effect(config: SystemConfig) -> dict[str, str]:
    """Settings that the others make idle, with the reason. A preset may hold them, since it serves many runs."""
    unused = {"detection.training.target_blur_deg": "classes have no directions"}
    if config.format == "mic":
        turning = (task for task in TASKS if config.part(task).augmentation.rotate)
        unused |= {f"{task}.augmentation.rotate": "only ambisonics can be turned" for task in turning}
    if config.scheme == "all":
        unused["fold"] = "the scheme 'all' trains on every split"
    return unused
