"""What came of one experiment, and how outcomes are stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.files import check_format, write_text
from earwitness._io.tables import unguarded, write_csv
from earwitness.experiments.confusions import confusions
from earwitness.experiments.experiment import Experiment
from earwitness.listeners.protocol import Model
from earwitness.tasks.trial_table import FORMAT_VERSION

INDEX = "probe.json"
FROM_TABLE = "a set of answers read from a table"


@dataclass(frozen=True)
class ModelFacts:
    """What a report says about a model."""

    name: str
    networks: int
    description: str
    fitted: Sequence[str] = ()
    provenance: Mapping[str, str] = field(default_factory=dict)
    intact: str | None = None

    @classmethod
    def of(cls, model: Model) -> "ModelFacts":
        return cls(
            model.name,
            len(model.listeners),
            model.description,
            sorted(model.fitted),
            dict(model.provenance),
            model.intact,
        )


@dataclass(frozen=True)
class Outcome:
    """The trials of all observers, null listeners too, with each model's caveats or its reason to be absent."""

    experiment: Experiment
    trials: pd.DataFrame
    skipped: Mapping[str, str] = field(default_factory=dict)
    caveats: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: The corpus that its natural sounds came from.
    sounds: str | None = None

    @cached_property
    def by_observer(self) -> dict[str, pd.DataFrame]:
        """Each observer's trials, without the optional answers that it could not give."""
        optional = [column for column, answer in self.experiment.answers.items() if answer.optional]
        return {
            name: trials.drop(columns=[c for c in optional if c in trials and trials[c].isna().all()])
            for name, trials in (self.trials.groupby("observer", sort=False) if len(self.trials) else ())
        }

    @cached_property
    def measures(self) -> dict[str, pd.DataFrame]:
        return {name: self.experiment.measure(trials) for name, trials in self.by_observer.items()}

    @cached_property
    def confusions(self) -> dict[str, pd.DataFrame]:
        return {name: confusions(self.experiment, trials) for name, trials in self.by_observer.items()}


def write_trials(trials: pd.DataFrame, experiment: str, path: Path) -> dict[str, str]:
    """Store trials, and give the type of each column for reading them back."""
    stored = trials.assign(format_version=FORMAT_VERSION, experiment=experiment)
    write_csv(stored[["format_version", "experiment", *trials.columns]], path)
    return {
        name: {"b": "bool", "i": "int64", "f": "float64"}.get(kind.kind, "str") for name, kind in trials.dtypes.items()
    }


def read_stored_trials(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    numeric = {name: [""] for name, kind in types.items() if kind == "float64"}
    trials = pd.read_csv(path, dtype=dict(types), keep_default_na=False, na_values=numeric)
    for version in trials["format_version"].unique():
        check_format(version, FORMAT_VERSION, f"'{path}'")
    for name in (name for name, kind in types.items() if kind == "str"):
        # An observer that never gave an optional answer differs from one that answered "nothing".
        never = (trials[name] == "").groupby(trials["observer"]).transform("all") & (name != "cell")
        trials[name] = unguarded(trials[name]).mask(never & ~(trials["response_status"] == "nothing"))
    return trials[list(types)]


def save_outcomes(
    outcomes: Sequence[Outcome], models: Sequence[ModelFacts], settings: Mapping[str, object], folder: Path
) -> None:
    """Write `trials/<experiment>.csv`, and the index that says how they came about."""
    entries = {}
    for outcome in outcomes:
        name = outcome.experiment.name
        columns = write_trials(outcome.trials, name, folder / "trials" / f"{name}.csv") if len(outcome.trials) else {}
        notes = {"skipped": outcome.skipped, "caveats": outcome.caveats, "sounds": outcome.sounds}
        entries[name] = {"rows": len(outcome.trials), "columns": columns, **notes}
    index = {
        "format_version": FORMAT_VERSION,
        **settings,
        "models": [asdict(m) for m in models],
        "experiments": entries,
    }
    write_text(folder / INDEX, json.dumps(index, indent=1, ensure_ascii=False) + "\n")


def read_index(folder: Path) -> dict:
    try:
        index = json.loads((folder / INDEX).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        raise InputError(f"'{folder}' has no readable {INDEX}, so it is not the output of probe or report.") from None
    check_format(index.get("format_version"), FORMAT_VERSION, f"'{folder / INDEX}'")
    return index


def load_outcome(folder: Path, experiment: Experiment) -> Outcome:
    entry, path = (read_index(folder)["experiments"][experiment.name], folder / "trials" / f"{experiment.name}.csv")
    try:
        trials = read_stored_trials(path, entry["columns"]) if entry["rows"] else pd.DataFrame()
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read the stored trials '{path}' ({error}).") from None
    if len(trials) != entry["rows"]:
        raise InputError(f"'{path}' should hold {entry['rows']} trials but holds {len(trials)}.")
    return Outcome(experiment, trials, entry["skipped"], entry["caveats"], entry["sounds"])
