"""Probing models, and what comes of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness._io.outputs import writing_folder
from earwitness.acoustics.sofa import load_head
from earwitness.experiments.battery import BATTERY, load_experiment, load_experiments
from earwitness.experiments.experiment import Context, Experiment, make_context
from earwitness.listeners.protocol import Model
from earwitness.model.loading import ModelLike, lesion, load_model
from earwitness.probing.battery import run_battery
from earwitness.probing.outcome import ModelFacts, Outcome, load_outcome, read_index, save_outcomes
from earwitness.studies.published import PEER
from earwitness.tasks.answers import NULL_LISTENERS
from earwitness.tasks.trial_table import FORMAT_VERSION, HUMAN
from earwitness.trials import export

if TYPE_CHECKING:
    import xarray as xr

ExperimentsLike = Iterable[str | Experiment] | str | Experiment | None


@dataclass(frozen=True)
class Heard:
    """What models did in some experiments. `models` is empty where the trials were read from files."""

    outcomes: Sequence[Outcome]
    facts: Sequence[ModelFacts]
    context: Context
    models: Sequence[Model] = ()

    def _gather(self, attribute: str) -> pd.DataFrame:
        parts = [
            getattr(outcome, attribute)[facts.name].assign(experiment=outcome.experiment.name, observer=facts.name)
            for outcome in self.outcomes
            for facts in self.facts
            if facts.name in outcome.by_observer
        ]
        return pd.concat([pd.DataFrame(columns=["experiment", "observer"], dtype="str"), *parts], ignore_index=True)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The models' trials in all experiments."""
        return self._gather("by_observer").assign(format_version=FORMAT_VERSION)

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Each network's measures, one value a row."""
        return self._gather("measures")

    @cached_property
    def confusions(self) -> pd.DataFrame:
        return self._gather("confusions")

    @cached_property
    def measures(self) -> "xr.Dataset":
        """One variable an experiment: listener × condition × measure, with each listener's observer."""
        return export.as_dataset(self.profiles)

    @property
    def skipped(self) -> pd.DataFrame:
        """The experiments that a model could not sit, and why."""
        rows = [(each.experiment.name, *entry) for each in self.outcomes for entry in each.skipped.items()]
        return pd.DataFrame(rows, columns=["experiment", "model", "reason"])

    def write_trials(self, folder: Path) -> None:
        settings = {
            "seed": self.context.seed,
            "head": load_head(self.context.head).name if self.models else self.context.head,
        }
        save_outcomes(self.outcomes, self.facts, settings | {"scale": self.context.scale}, folder)

    def save(self, out: PathLike) -> Path:
        """Write the trials, profiles and confusions; `load_probe` reads them back."""
        with writing_folder(Path(out)) as folder:
            self.write_trials(folder)
            export.write_tables({"profiles": self.profiles, "confusions": self.confusions}, folder / "tables")
            export.write_dataset(self.measures, folder / "results.nc")
        return Path(out)

    def __repr__(self) -> str:
        names = ", ".join(facts.name for facts in self.facts)
        return f"<Heard: {names} in {', '.join(each.experiment.name for each in self.outcomes)}>"

    def _repr_html_(self) -> str:
        rows = [
            (each.experiment.name, name, len(each.by_observer.get(name, ())), each.skipped.get(name, ""))
            for each in self.outcomes
            for name in (facts.name for facts in self.facts)
        ]
        return pd.DataFrame(rows, columns=["experiment", "model", "trials", "why not"]).to_html(index=False)


def load_models(models: ModelLike | Sequence[ModelLike], lesions: Sequence[str] = ()) -> list[Model]:
    """Each lesion adds a lesioned copy of each model."""
    given = [models] if isinstance(models, str) or not isinstance(models, Sequence) else models
    intact = [load_model(model) for model in given]
    loaded = intact + [
        lesion(model, each) for model in intact for each in ([lesions] if isinstance(lesions, str) else lesions)
    ]
    for name, count in Counter([HUMAN, PEER, *NULL_LISTENERS, *(model.name for model in loaded)]).items():
        if count > 1:
            raise InputError(f"Two observers would be called '{name}'; give each model a name of its own.")
    return loaded


def probe(
    model: ModelLike | Sequence[ModelLike],
    experiments: ExperimentsLike = None,
    *,
    lesions: Sequence[str] = (),
    seed: int = 0,
    head: PathLike = "kemar",
    sounds: PathLike | None = None,
    scale: float = 1.0,
) -> Heard:
    """Have one or more models sit experiments, by default all twelve.

    Parameters
    ----------
    lesions : each adds a lesioned copy of every model.
    head : the head that stimuli are rendered through: a name or a SOFA file.
    sounds : the corpus for natural sounds; by default the full one if fetched, or else the starter set.
    scale : multiplies the number of repeats.
    """
    chosen, context = load_experiments(experiments), make_context(seed, head, sounds, scale)
    return sit(load_models(model, lesions), chosen, context)


def sit(models: Sequence[Model], experiments: Sequence[Experiment], context: Context) -> Heard:
    return Heard(run_battery(models, experiments, context), [ModelFacts.of(each) for each in models], context, models)


def load_probe(folder: PathLike, experiments: ExperimentsLike = None) -> Heard:
    """The trials that `probe` or `report` stored. An experiment of your own must be passed again."""
    index = read_index(Path(folder))
    if experiments:
        chosen = load_experiments(experiments)
    elif foreign := [name for name in index["experiments"] if name not in BATTERY]:
        raise InputError(
            f"'{folder}' holds trials of '{foreign[0]}', which is not in the battery; name the experiments to read."
        )
    else:
        chosen = [load_experiment(name) for name in index["experiments"]]
    for experiment in chosen:
        if experiment.name not in index["experiments"]:
            raise InputError(f"'{folder}' holds no trials of '{experiment.name}'.")
    outcomes = [load_outcome(Path(folder), experiment) for experiment in chosen]
    context = Context(index["seed"], index["head"], scale=index["scale"])
    return Heard(outcomes, [ModelFacts(**facts) for facts in index["models"]], context)
