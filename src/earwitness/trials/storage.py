"""Responses on disk: `trials/<experiment>.csv`, and an index that says how they came about."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.files import check_format, read_record, write_text
from earwitness._io.tables import unguarded, write_csv
from earwitness.experiments.experiment import Experiment
from earwitness.tasks.coding import Coding
from earwitness.tasks.trial_table import FORMAT_VERSION, is_empty
from earwitness.trials.responses import Observer, Responses, by_experiment, models_in

INDEX = "probe.json"
#: Its trials, which have no checksum, did not follow today's protocol in these experiments.
_PLAYED_BY_FIRST_RELEASE = {
    "noise": "pink noise, with no room and no elevations",
    "bandwidth": "targets within ±75°",
    "itd_threshold": "the tones at 65 dB",
}
_TYPES = {"b": "bool", "i": "int64", "f": "float64"}


def _checksum(path: Path) -> str:
    """Blind to line ends, which a copy between systems may change."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def save_responses(responses: Sequence[Responses], record: Mapping[str, Any], folder: Path) -> None:
    entries = {}
    for experiment, group in by_experiment(responses).items():
        tables = [each.trials.assign(observer=each.name) for each in group if each.trials is not None]
        entry: dict[str, Any] = {"rows": sum(map(len, tables)), "columns": {}}
        if tables:
            trials, path = pd.concat(tables, ignore_index=True), folder / "trials" / f"{experiment.name}.csv"
            trials = trials[["observer", *trials.columns.drop("observer")]]
            stored = trials.assign(format_version=FORMAT_VERSION, experiment=experiment.name)
            write_csv(stored[["format_version", "experiment", *trials.columns]], path)
            entry["columns"] = {name: _TYPES.get(kind.kind, "str") for name, kind in trials.dtypes.items()}
            entry["sha256"] = _checksum(path)
        entries[experiment.name] = entry | {
            "skipped": {each.name: each.skipped for each in group if each.skipped},
            "caveats": {
                each.name: each.caveats for each in group if each.observer.role == "model" and not each.skipped
            },
            "sounds": next((each.origin["sounds"] for each in group if "sounds" in each.origin), None),
        }
    models = [asdict(each) for each in models_in(responses)]
    index = {"format_version": FORMAT_VERSION, **record, "models": models, "experiments": entries}
    write_text(folder / INDEX, json.dumps(index, indent=1, ensure_ascii=False) + "\n")


def read_index(folder: Path) -> dict:
    return read_record(folder / INDEX, FORMAT_VERSION, f"The output of probe or report '{folder}'")


def load_responses(folder: Path, index: Mapping[str, Any], experiment: Experiment) -> Iterator[Responses]:
    entry, path = index["experiments"][experiment.name], folder / "trials" / f"{experiment.name}.csv"
    try:
        by_observer = _read_trials(path, entry, experiment) if entry["rows"] else {}
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read the stored trials '{path}' ({error}).") from None
    origin = {"sounds": entry["sounds"]} if entry["sounds"] else {}
    for model in (Observer(**facts) for facts in index["models"]):
        trials, caveats = by_observer.pop(model.name, None), entry["caveats"].get(model.name, ())
        if "sha256" not in entry and trials is not None and (played := _PLAYED_BY_FIRST_RELEASE.get(experiment.name)):
            caveats = [*caveats, f"its trials are from version 0.1.0, which played {played}; probe it again"]
        yield Responses(experiment, model, trials, {}, origin, caveats, entry["skipped"].get(model.name))
    yield from (Responses(experiment, Observer(name), trials) for name, trials in by_observer.items())


def _read_trials(path: Path, entry: Mapping[str, Any], experiment: Experiment) -> dict[str, pd.DataFrame]:
    types = entry["columns"]
    numeric = {name: [""] for name, kind in types.items() if kind == "float64"}
    trials = pd.read_csv(path, dtype=dict(types), keep_default_na=False, na_values=numeric)
    for version in trials["format_version"].unique():
        check_format(version, FORMAT_VERSION, f"'{path}'")
    if len(trials) != entry["rows"] or entry.get("sha256") not in (None, _checksum(path)):
        raise InputError(f"'{path}' has been cut short or edited since it was stored; probe the model again.")
    trials = trials[list(types)].apply(lambda cells: unguarded(cells) if cells.dtype == "str" else cells)
    text = {column: answer for column, answer in experiment.answers.items() if types.get(column) == "str"}
    answers = {column: answer.parse(trials[column], Coding(units="degrees")) for column, answer in text.items()}
    optional = [column for column, answer in experiment.answers.items() if answer.optional and column in types]
    return {
        name: own.drop(columns=["observer", *(column for column in optional if is_empty(own[column]).all())])
        for name, own in experiment.with_targets_read(trials.assign(**answers)).groupby("observer", sort=False)
    }
