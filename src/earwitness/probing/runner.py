"""Having models, and the null listeners, sit an experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd

from earwitness._io.errors import InputError, UnavailableError
from earwitness._io.plugins import where_it_failed
from earwitness._io.seeds import generator
from earwitness.acoustics.renderer import Renderer
from earwitness.acoustics.scene import Scene
from earwitness.experiments.experiment import Context, Experiment
from earwitness.listeners.hearing import play
from earwitness.listeners.protocol import Listener, Model
from earwitness.probing.criterion import marking_criteria
from earwitness.tasks.answers import NULL_LISTENERS, Mark, Sitting, Values
from earwitness.tasks.trial_table import ANSWERED, MISSED, NOTHING, cell_numbers


@dataclass(frozen=True)
class Session:
    """An experiment's sheet with its scenes: `scenes[trial][sound]`, and `seeds[trial, sound]`."""

    experiment: Experiment
    sheet: pd.DataFrame
    scenes: list[Sequence[Scene]]
    seeds: np.ndarray


def make_sheet(experiment: Experiment, context: Context) -> pd.DataFrame:
    sheet = experiment.design(context, generator(context.seed, experiment.name, "design")).reset_index(drop=True)
    return sheet.assign(trial=sheet.index + 1)[["trial", *sheet.columns.drop("trial", errors="ignore")]]


def prepare(experiment: Experiment, context: Context) -> Session:
    try:
        sheet = make_sheet(experiment, context)
        stimuli = [experiment.stimulus(trial, context) for trial in sheet.itertuples(index=False)]
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The experiment '{experiment.name}' failed with {where_it_failed(error)}.") from error
    scenes = [[each] if isinstance(each, Scene) else each for each in stimuli]
    if len({len(sounds) for sounds in scenes}) != 1:
        raise InputError(f"The experiment '{experiment.name}' needs trials, all with the same number of sounds.")
    trial_seeds = generator(context.seed, experiment.name, "trials").integers(2**62, size=(len(sheet), 1))
    return Session(experiment, sheet, scenes, np.stack(np.broadcast_arrays(trial_seeds, np.arange(len(scenes[0]))), -1))


def obstacle(experiment: Experiment, listener: Listener) -> str | None:
    """Why a listener cannot sit an experiment, if it cannot."""
    reasons = (answer.obstacle(listener) for answer in experiment.answers.values() if not answer.optional)
    return next((reason for reason in reasons if reason), None)


def caveats(session: Session, listener: Listener) -> list[str]:
    """Where a listener can sit an experiment, but not quite as people did."""
    experiment, found = session.experiment, []
    if experiment.highest_hz > listener.sampling_rate / 2:
        found.append(f"it hears nothing above {listener.sampling_rate / 2000:g} kHz")
    grid = listener.azimuths_deg if len(listener.azimuths_deg) else np.array([-90, 90])
    limits = f"its range of {grid[0]:g}° to {grid[-1]:g}°".replace("-", "−")
    options = [each for answer in experiment.answers.values() for each in getattr(answer, "options_deg", None) or ()]
    targets = cell_numbers(session.sheet["target_azimuth"]) if "target_azimuth" in session.sheet else np.empty(0)
    for what, values in [("targets", targets), ("response options", options)]:
        if not listener.full_circle and np.any((np.asarray(values) < grid[0]) | (np.asarray(values) > grid[-1])):
            found.append(f"some {what} lie outside {limits}")
    reasons = {answer.obstacle(listener) for answer in experiment.answers.values()}
    return found + [f"some measures are left out, as {reason}" for reason in sorted(filter(None, reasons))]


def with_responses(
    experiment: Experiment, sheet: pd.DataFrame, responses: dict[str, Values], observer: str, listener: str
) -> pd.DataFrame:
    """The scored trials of a sheet, with one listener's responses and their status."""
    trials = sheet.assign(**responses)
    column, answer = next(iter(experiment.answers.items()))
    blank = trials[column].isna() | (trials[column] == "")
    trials["response_status"] = np.where(blank, NOTHING if isinstance(answer, Mark) else MISSED, ANSWERED)
    if "practice" in trials:
        trials = trials[~trials["practice"]].drop(columns="practice")
    return trials.assign(observer=observer, listener=listener)[["observer", "listener", *trials.columns]]


def null_trials(experiment: Experiment, sheet: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """The trials of each null listener that has a way to answer this experiment."""
    tables = []
    for kind in NULL_LISTENERS:
        rng = generator(seed, experiment.name, kind)
        given = {column: answer.null(kind, sheet, rng) for column, answer in experiment.answers.items()}
        responses = {column: values for column, values in given.items() if values is not None}
        if all(column in responses for column, answer in experiment.answers.items() if not answer.optional):
            tables.append(with_responses(experiment, sheet, responses, kind, kind))
    return tables


@dataclass
class Runner:
    """Runs sessions on some models, keeping what they share: rendered responses and marking criteria."""

    models: Sequence[Model]
    context: Context
    _criteria: dict[Listener, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._renderer = cache(lambda rate, head: Renderer(rate, head or self.context.head))

    def run(self, session: Session, models: Sequence[Model], advance: Callable[[int], None]) -> list[pd.DataFrame]:
        experiment, sounds = session.experiment, session.seeds.shape[1]
        pairs = [(model, listener) for model in models for listener in model.listeners]
        scenes = [scene for trial in session.scenes for scene in trial]
        listeners = [listener for _, listener in pairs]
        percepts = play(scenes, session.seeds.reshape(-1, 2), listeners, self._renderer, advance)
        tables = []
        for (model, listener), percept in zip(pairs, percepts, strict=True):
            by_sound = [percept[first::sounds] for first in range(sounds)]
            rng = generator(self.context.seed, experiment.name, "ties", listener.name)
            sitting = Sitting(listener, session.sheet, by_sound, partial(self._criterion, listener), rng)
            responses = {c: a.decide(sitting) for c, a in experiment.answers.items() if not a.obstacle(listener)}
            tables.append(with_responses(experiment, session.sheet, responses, model.name, listener.name))
        return tables

    def unplayable(self, session: Session, listener: Listener) -> str | None:
        """Why the stimuli cannot be made at this listener's rate, if they cannot."""
        examples = {
            source.sound: trial[0]
            for trial in session.scenes
            for source in trial[0].sources
            if not hasattr(source.sound, "path")
        }
        try:
            for scene in examples.values():
                self._renderer(listener.sampling_rate, listener.head).render(scene, 0)
        except UnavailableError as error:
            return str(error)
        return None

    def _criterion(self, listener: Listener) -> float:
        if not self._criteria:
            able = [each for model in self.models for each in model.listeners if "directions" in each.abilities]
            self._criteria = dict(zip(able, marking_criteria(able, self._renderer), strict=True))
        return self._criteria[listener]
