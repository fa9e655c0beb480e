"""Piczak (2015): crowd workers naming the clips of ESC-10 and ESC-50."""

from pathlib import Path

import pandas as pd

from earwitness.studies.catalogue import corpus_manifest
from earwitness.studies.study import Study
from earwitness.tasks.naming import listener_summary

_SHEETS = {"ESC-10": "esc10/ESC-10-HumanClassification.xlsx", "ESC-50": "esc50/esc50-human.xlsx"}
_COLUMNS = {
    "Worker ID (anonymized)": "worker",
    "Worker\nprediction": "response",
    "Ground\ntruth": "target",
    "Recording": "recording",
}


def _clip_key(names: pd.Series) -> pd.Series:
    """Fold, recording and take: the first three fields of a file's name."""
    return names.str.extract(r"(\d-\d+-[A-Z])[^/]*$")[0]


def read(human_folder: Path) -> pd.DataFrame:
    """All trials, with the corpus's `item` and `split` where it has the clip. Workers' places are not read."""
    sheets = [
        pd.read_excel(human_folder / file, "Raw data", usecols=list(_COLUMNS)).rename(columns=_COLUMNS).assign(set=name)
        for name, file in _SHEETS.items()
    ]
    trials = pd.concat(sheets, ignore_index=True)
    clips = corpus_manifest().query("source in ['esc10', 'esc50']")
    clips = clips.assign(key=_clip_key(clips["origin_path"])).drop_duplicates("key")
    clips = clips[["key", "path", "kind", "category", "split"]].rename(columns={"path": "item"})
    trials = trials.assign(key=_clip_key(trials["recording"])).merge(clips, on="key", how="left")
    # A sheet's class names take the corpus's labels through the clips that both have.
    classes = trials.dropna(subset="item").groupby("target")[["kind", "category"]].first()
    for role in ("target", "response"):
        for attribute in classes:
            trials[f"{role}_{attribute}"] = trials[role].map(classes[attribute])
    return trials.drop(columns=["key", "recording", "kind", "category"])


def items(human_folder: Path) -> pd.DataFrame:
    """How often each answer was given to each clip that no shipped model trained on."""
    columns = ["set", "item", "target_kind", "target_category", "response_kind", "response_category"]
    trials = read(human_folder).query("split == 'eval'")
    return trials.groupby(columns, dropna=False).size().rename("weight").reset_index()


def workers(human_folder: Path) -> pd.DataFrame:
    """How each worker did against the others on the same clips. Workers get new numbers, and no answer is kept."""
    trials, tables = read(human_folder).query("split == 'eval'"), []
    for name, own in trials.groupby("set"):
        own = own.assign(listener=[f"W{code + 1:03d}" for code in pd.factorize(own["worker"])[0]])
        for attribute in ("kind", "category") if name == min(_SHEETS) else ("category",):
            tables.append(listener_summary(own, attribute).assign(set=name, attribute=attribute))
    return pd.concat(tables)[["set", "attribute", "listener", "trials", "excess", "excess_squares"]]


STUDY = Study(
    {f"esc{n}": f"single identification trials of crowd workers, {n} classes" for n in (10, 50)},
    "items",
    {"esc": items},
    listeners=workers,
)
