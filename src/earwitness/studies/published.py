"""The published studies: their shipped summaries, and how those are rebuilt from the original files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, check_format, data_home, shipped, write_text
from earwitness._io.tables import write_csv
from earwitness.experiments.battery import CLASSICS, load_experiment
from earwitness.experiments.confusions import confusions
from earwitness.experiments.experiment import KEY
from earwitness.studies import esc, llado2022, natsound165, riedel2025, saddler2024
from earwitness.studies.catalogue import DATASETS, fetched_folder
from earwitness.trials.people import POOLED, People

FORMAT_VERSION = 1
PEER = "phaselocknet"
PEER_CITATION = (
    f"Saddler & McDermott (2024), network {saddler2024.BEST_PEER}: published condition means, interpolated to the "
    "human conditions. doi:10.1038/s41467-024-54700-5."
)


@dataclass(frozen=True)
class Study:
    """`read` takes the folder of the first data set, or their common parent if there are several."""

    datasets: tuple[str, ...]
    gives: Literal["trials", "items", "measures"]
    read: Callable[[Path], pd.DataFrame]


STUDIES = {
    "azimuth": Study(("llado2022",), "trials", llado2022.azimuth_trials),
    "concurrency": Study(("riedel2025",), "trials", riedel2025.concurrency_trials),
    "categories": Study(("natsound165",), "items", natsound165.items),
    "esc": Study(("esc10", "esc50"), "items", esc.items),
    **{name: Study(("saddler2024",), "measures", getattr(saddler2024, name)) for name in CLASSICS},
}


TRIAL_READERS = {"llado2022": llado2022.read, "riedel2025": riedel2025.concurrency_trials}


def _shipped_table(experiment: str, name: str) -> pd.DataFrame | None:
    path = shipped("human_data", experiment, f"{name}.csv")
    text = dict.fromkeys(["listener", "condition", "target", "response"], str)
    return pd.read_csv(path, dtype=text) if path.is_file() else None


def published_people(experiment: str) -> People | None:
    """The shipped summary of an experiment's human results, with single trials if they have been fetched."""
    measures = _shipped_table(experiment, "measures") if experiment in STUDIES else None
    if measures is None:
        return None
    source = json.loads(shipped("human_data", experiment, "source.json").read_text(encoding="utf-8"))
    check_format(source.pop("format_version"), FORMAT_VERSION, f"The human data for '{experiment}'")
    study, matrices, items = (STUDIES[experiment], *(_shipped_table(experiment, n) for n in ("confusions", "items")))
    with_trials = study.datasets[0] if study.gives == "trials" else None
    return People(
        measures.assign(cell=""),
        source,
        confusions=None if matrices is None else matrices.assign(cell=""),
        items=items,
        counted=items is not None and pd.api.types.is_integer_dtype(items["weight"]),
        trials=study.read(fetched_folder(with_trials)) if with_trials and DATASETS[with_trials].is_here else None,
        fetch=with_trials,
    )


def peer_measures(experiment: str) -> pd.DataFrame | None:
    """The published curve of the best outside model, where it sat this experiment."""
    curves = pd.read_csv(shipped("human_data", "peer_model.csv"), dtype={"condition": str})
    curves = curves[curves["experiment"] == experiment].drop(columns="experiment")
    return curves.assign(listener=PEER, cell="") if len(curves) else None


def rebuild_human_data(out: PathLike, source: PathLike | None = None) -> Path:
    """Recompute the shipped summaries into `out`, from the fetched studies or a folder laid out like them."""
    root, files = data_home() if source is None else Path(source), {}
    for name, study in STUDIES.items():
        folders = [root / DATASETS[each].location for each in study.datasets]
        for dataset, folder in zip(study.datasets, folders, strict=True):
            if not (DATASETS[dataset].is_here if source is None else folder.is_dir()):
                raise InputError(f"The study '{dataset}' is not in '{root}'; run `earwitness data fetch studies`.")
        files[name] = _summaries(name, study, study.read(folders[0] if len(folders) == 1 else folders[0].parent))
    for name, tables in files.items():
        for stem, table in tables.items():
            write_csv(table.drop(columns="cell", errors="ignore").round(6), Path(out, name, f"{stem}.csv"))
        write_text(Path(out, name, "source.json"), json.dumps(_source(name), indent=2, ensure_ascii=False) + "\n")
    if (curves := root / "peers" / "phaselocknet_curves.csv").is_file():
        write_csv(saddler2024.peer_curves(curves).round(3), Path(out, "peer_model.csv"))
    return Path(out)


def _summaries(name: str, study: Study, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if study.gives == "measures":
        return {"measures": table.dropna(subset="value").reindex(columns=["listener", *KEY, "value"])}
    experiment = load_experiment(name)
    trials = table if study.gives == "trials" else table.assign(listener=POOLED, _weight=table["weight"])
    summaries = {"measures": experiment.measure(trials), "confusions": confusions(experiment, trials)}
    return summaries | ({"items": table} if study.gives == "items" else {})


def _source(name: str) -> dict[str, object]:
    datasets = [DATASETS[each] for each in STUDIES[name].datasets]
    origins = pd.concat([each.files for each in datasets])[["origin_repo", "origin_commit"]].drop_duplicates()
    return {
        "format_version": FORMAT_VERSION,
        "citation": load_experiment(name).citation,
        "licence": "; ".join(each.licence for each in datasets),
        "origin": " ".join(f"https://github.com/{repo}/tree/{commit}" for repo, commit in origins.to_numpy()),
    }
