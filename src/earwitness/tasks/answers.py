"""The answers that experiments allow, and how a model's percept, or a null listener, gives each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import listed
from earwitness.listeners import readout
from earwitness.listeners.protocol import Ability, Listener, Percept
from earwitness.tasks.trial_table import cell_labels, source_counts, to_cell

Null = Literal["guesser", "always_ahead", "marks_everything"]
NULL_LISTENERS: tuple[Null, ...] = ("guesser", "always_ahead", "marks_everything")
Form = Literal["angle", "angles", "number", "labels", "scores"]
Values = np.ndarray | Sequence[str]
_LACKING = {
    "azimuth": "it reports no directions",
    "directions": "it gives no scores over directions, so it cannot report several sources",
    "categories": "it reports no categories",
    "features": "it gives no features for a linear readout",
}


@dataclass(frozen=True)
class Sitting:
    """One listener's percepts of a sheet of trials: one percept for each sound of a trial.

    `criterion()` is the score above which the listener marks a direction.
    """

    listener: Listener
    sheet: pd.DataFrame
    percepts: Sequence[Percept]
    criterion: Callable[[], float]
    rng: np.random.Generator

    @property
    def direction_scores(self) -> np.ndarray:
        return self.percepts[0].parts()["direction_scores"]

    def azimuth(self, sound: int = 0) -> np.ndarray:
        percept = self.percepts[sound]
        if percept.azimuth_deg is not None:
            return space.wrap(percept.azimuth_deg)
        scores = percept.parts()["direction_scores"]
        return readout.strongest_directions(scores, np.ones(len(scores), int), self.listener)[:, 0]

    def sources_heard(self) -> np.ndarray:
        return readout.count_sources(self.direction_scores, self.criterion, self.listener)


@dataclass(frozen=True)
class Answer(ABC):
    """One response column. A listener that cannot give an `optional` one still sits the experiment."""

    optional: bool = field(default=False, kw_only=True)
    needs: ClassVar[Ability] = "azimuth"
    #: What a cell holds, for reading a filled sheet back.
    form: ClassVar[Form] = "angle"

    def obstacle(self, listener: Listener) -> str | None:
        """Why this listener cannot give this answer, if it cannot."""
        return None if self.needs in listener.abilities else _LACKING[self.needs]

    @abstractmethod
    def decide(self, sitting: Sitting) -> Values: ...

    @abstractmethod
    def instruction(self) -> str: ...

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return None


def _on_options(azimuths: np.ndarray, options_deg: Sequence[float] | None) -> np.ndarray:
    return azimuths.round(3) if options_deg is None else space.chosen_option(azimuths, options_deg)


def _cells(azimuths: np.ndarray) -> list[str]:
    return [to_cell(sorted(row[np.isfinite(row)])) for row in azimuths]


def _among(options_deg: Sequence[float] | None) -> str:
    return "in degrees, positive to the right" + (f", out of {to_cell(options_deg)}" if options_deg else "")


@dataclass(frozen=True)
class Point(Answer):
    """One direction: the closest of the options, or any angle if there are none."""

    options_deg: tuple[float, ...] | None = None

    def decide(self, sitting: Sitting) -> Values:
        return _on_options(sitting.azimuth(), self.options_deg)

    def instruction(self) -> str:
        return f"one azimuth {_among(self.options_deg)}"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        if kind == "guesser":
            return rng.choice(self.options_deg or space.steps(-90, 90, 1), len(sheet))
        return _on_options(np.zeros(len(sheet)), self.options_deg) if kind == "always_ahead" else None


@dataclass(frozen=True)
class PointToEach(Answer):
    """A direction for each source. Their number is given, or else heard, up to `at_most`."""

    options_deg: tuple[float, ...] | None = None
    at_most: int | None = None
    needs = "directions"
    form = "angles"

    def decide(self, sitting: Sitting) -> Values:
        told = self.at_most is None
        counts = (
            source_counts(sitting.sheet["target_azimuth"]) if told else sitting.sources_heard().clip(1, self.at_most)
        )
        found = readout.strongest_directions(sitting.direction_scores, counts, sitting.listener)
        return _cells(_on_options(found, self.options_deg))

    def instruction(self) -> str:
        number = f"up to {self.at_most} azimuths" if self.at_most else "as many azimuths as there are sources"
        return f"{number}, separated by spaces, {_among(self.options_deg)}"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        counts = [self.at_most] * len(sheet) if self.at_most else source_counts(sheet["target_azimuth"])
        options = np.array(self.options_deg or space.steps(-90, 90, 1))
        if kind == "guesser":
            return [to_cell(sorted(rng.choice(options, count, replace=False))) for count in counts]
        return [to_cell([0] * count) for count in counts] if kind == "always_ahead" else None


@dataclass(frozen=True)
class Mark(Answer):
    """Every option at which sound is heard, the number of sources untold.

    With `mirrored`, each option's score is averaged with that of its mirror image.
    """

    options_deg: tuple[float, ...]
    mirrored: bool = False
    needs = "directions"
    form: ClassVar[Form] = "angles"

    def evidence(self, sitting: Sitting) -> np.ndarray:
        scores = readout.option_scores(sitting.direction_scores, np.array(self.options_deg), sitting.listener)
        return (scores + scores[:, ::-1]) / 2 if self.mirrored else scores

    def decide(self, sitting: Sitting) -> Values:
        return _cells(np.where(self.evidence(sitting) > sitting.criterion(), self.options_deg, np.nan))

    def instruction(self) -> str:
        return f"every azimuth heard, separated by spaces, {_among(self.options_deg)}; or the word 'nothing'"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        marks: dict[Null, np.ndarray] = {
            "guesser": rng.random((len(sheet), len(self.options_deg))) < 0.5,
            "always_ahead": np.equal(self.options_deg, space.nearest(np.zeros((len(sheet), 1)), self.options_deg)),
            "marks_everything": np.ones((len(sheet), 1), bool),
        }
        return _cells(np.where(marks[kind], self.options_deg, np.nan))


@dataclass(frozen=True)
class Evidence(Mark):
    """The scores that marks were made from, so that other criteria can be tried afterwards."""

    form = "scores"

    def decide(self, sitting: Sitting) -> Values:
        return [to_cell(row) for row in self.evidence(sitting)]

    def instruction(self) -> str:
        return f"a score for each of the azimuths {to_cell(self.options_deg)}, separated by spaces"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return None


@dataclass(frozen=True)
class Count(Answer):
    """The number of sources heard."""

    needs = "directions"
    form = "number"

    def decide(self, sitting: Sitting) -> Values:
        return sitting.sources_heard().astype(float)

    def instruction(self) -> str:
        return "the number of sources heard"


@dataclass(frozen=True)
class LeftOrRight(Answer):
    """The side of the one sound, or of the second sound relative to the first. A tie is a coin toss."""

    form = "labels"

    def decide(self, sitting: Sitting) -> Values:
        lateral = [space.mirror_to_front(sitting.azimuth(sound)) for sound in range(len(sitting.percepts))]
        shift = lateral[-1] - (lateral[0] if len(lateral) > 1 else 0)
        coin = sitting.rng.random(len(shift)) < 0.5
        return np.where(np.isnan(shift), "", np.where((shift > 0) | ((shift == 0) & coin), "right", "left"))

    def instruction(self) -> str:
        return "'left' or 'right': where the last sound was, relative to the first if there are two"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return rng.choice(["left", "right"], len(sheet)) if kind == "guesser" else None


@dataclass(frozen=True)
class YesOrNo(Answer):
    """Whether the score at the direction in the sheet's `attended_azimuth` passes the marking criterion."""

    needs = "directions"
    form = "labels"

    def decide(self, sitting: Sitting) -> Values:
        offsets = space.difference(sitting.sheet["attended_azimuth"].to_numpy()[:, None], sitting.listener.azimuths_deg)
        attended = np.take_along_axis(sitting.direction_scores, np.abs(offsets).argmin(axis=1)[:, None], axis=1)
        return np.where(attended[:, 0] > sitting.criterion(), "yes", "no")

    def instruction(self) -> str:
        return "'yes' or 'no': whether the target was there"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return rng.choice(["yes", "no"], len(sheet)) if kind == "guesser" else None


@dataclass(frozen=True)
class Name(Answer):
    """The likeliest of the options: as many as the trial has different categories."""

    options: tuple[str, ...]
    needs = "categories"
    form: ClassVar[Form] = "labels"

    def obstacle(self, listener: Listener) -> str | None:
        unknown = [option for option in self.options if option not in listener.categories]
        return super().obstacle(listener) or (f"it does not know the categories {listed(unknown)}" if unknown else None)

    def scores(self, sitting: Sitting) -> np.ndarray:
        columns = [sitting.listener.categories.index(option) for option in self.options]
        return sitting.percepts[0].parts()["category_scores"][:, columns]

    def _best(self, scores: np.ndarray, sheet: pd.DataFrame) -> list[str]:
        ranked = np.array(self.options)[np.argsort(-scores, axis=1, kind="stable")]
        counts = [len(set(labels)) for labels in cell_labels(sheet["target_category"])]
        return [to_cell(sorted(row[:count])) for row, count in zip(ranked, counts, strict=True)]

    def decide(self, sitting: Sitting) -> Values:
        return self._best(self.scores(sitting), sitting.sheet)

    def instruction(self) -> str:
        return f"as many categories as the trial has, separated by spaces, out of {to_cell(self.options)}"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return self._best(rng.random((len(sheet), len(self.options))), sheet) if kind == "guesser" else None


@dataclass(frozen=True)
class CategoryEvidence(Name):
    form = "scores"

    def decide(self, sitting: Sitting) -> Values:
        return [to_cell(row) for row in self.scores(sitting)]

    def instruction(self) -> str:
        return f"a probability for each of {to_cell(self.options)}, separated by spaces"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        return None


@dataclass(frozen=True)
class LearnedKind(Answer):
    """The sheet's `target_kind`, by a linear readout of the features that is fitted on its `practice` rows."""

    needs = "features"
    form = "labels"

    def decide(self, sitting: Sitting) -> Values:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        features, practice = (
            sitting.percepts[0].parts()["features"].astype(float),
            sitting.sheet["practice"].to_numpy(),
        )
        # Stopped short of its optimum, the fit lets rounding in the features change some answers.
        linear = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cg", tol=1e-8, max_iter=500))
        return linear.fit(features[practice], sitting.sheet["target_kind"][practice].to_numpy(str)).predict(features)

    def instruction(self) -> str:
        return "the kind of sound, out of the values of target_kind in the practice rows"

    def null(self, kind: Null, sheet: pd.DataFrame, rng: np.random.Generator) -> Values | None:
        kinds = sorted(set(sheet["target_kind"][sheet["practice"]]))
        return rng.choice(kinds, len(sheet)) if kind == "guesser" else None
