"""Scoring a folder of predictions against a folder of labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earwitness._io.errors import InputError, listed
from earwitness._io.files import PathLike, as_list
from earwitness._io.progress import note
from earwitness.seld import grid, layout, metrics
from earwitness.seld.annotations import event_rows, read_events, read_submission

MAX_FRAMES = 4_320_000  # a day


def score(
    references: PathLike,
    predictions: PathLike,
    *,
    folds: Sequence[int] = (),
    classes: Sequence[str] = (),
    frames: int | None = None,
) -> dict[str, Any]:
    """Give the official scores of DCASE 2019, and class-aware ones, with counts pooled over recordings.

    Parameters
    ----------
    references : path
        A folder of label files, such as `metadata_dev`.
    predictions : path
        A folder with a submission file of the same name for each.
    folds : sequence of int
        Score only the recordings of these splits.
    classes : sequence of str
        The classes, in the order of their numbers. By default those of the `dataset.json` beside the labels' folder,
        or else the challenge's.
    frames : int, optional
        The frames of 20 ms to score in each recording. By default those of `dataset.json`, or else 3,000; files that
        go on for longer are then refused.

    Returns
    -------
    dict
        `error_rate`, `f_score`, `doa_error_deg`, `frame_recall` and `seld_score`; the class-aware `error_rate_20`,
        `f_score_20`, `localisation_error_deg` and `localisation_recall`; the number of `recordings`; and the same
        scores `by_fold` and `by_overlap`. An undefined score is None.

    Raises
    ------
    InputError
        If a file is missing, extra, malformed or too long.

    Examples
    --------
    >>> from pathlib import Path
    >>> for folder, text in {
    ...     "labels": "sound_event_recording,start_time,end_time,ele,azi\\nspeech,0,0.02,0,30",
    ...     "heard": "0,0,40,0\\n1,0,40,0",
    ... }.items():
    ...     Path(folder).mkdir()
    ...     _ = Path(folder, "room.csv").write_text(text)
    >>> scores = ew.seld.score("labels", "heard", classes=["speech"])
    >>> scores["f_score"], round(scores["doa_error_deg"])
    (1.0, 10)
    """
    described = layout.describe(Path(references).resolve().parent)
    classes, length_is_given = as_list(classes) or described.classes, frames is not None
    frames = described.frames if frames is None else frames
    if not 1 <= frames <= MAX_FRAMES:
        raise InputError(f"The number of frames must be from 1 to {MAX_FRAMES:,}, but got {frames}.")
    if len({name.lower() for name in classes}) < len(classes):
        raise InputError(f"The classes must all differ, but are {listed(classes, 20)}.")
    pairs = _paired(Path(references), Path(predictions), as_list(folds))
    events = [read_events(labels, classes) for labels, _ in pairs]
    predicted = [read_submission(submission, len(classes)) for _, submission in pairs]
    for (labels, submission), labelled, rows in () if length_is_given else zip(pairs, events, predicted, strict=True):
        layout.check_length(labels, frames, labelled[:, 2].max(initial=0), labelled[:, 1].max(initial=0))
        layout.check_length(submission, frames, rows[:, 0].max(initial=0) / grid.FRAME_RATE)
    _note_what_is_cut(np.concatenate(events), np.concatenate(predicted), frames)
    counts = metrics.count([event_rows(each, frames) for each in events], predicted, frames, len(classes))

    def by(keys: list[int | None]) -> dict[int, dict[str, float | None]]:
        members = {key: np.array([each == key for each in keys]) for key in sorted(k for k in {*keys} if k is not None)}
        return {key: metrics.scores({n: c[chosen] for n, c in counts.items()}) for key, chosen in members.items()}

    stems = [labels.stem for labels, _ in pairs]
    overlaps = [layout.number_in(stem, "ov") or _most_at_once(each) for stem, each in zip(stems, events, strict=True)]
    return metrics.scores(counts) | {
        "recordings": len(pairs),
        "by_fold": by([layout.number_in(stem, "split") for stem in stems]),
        "by_overlap": by([*overlaps]),
    }


def _paired(references: Path, predictions: Path, folds: Sequence[int]) -> list[tuple[Path, Path]]:
    labels, submitted = (layout.files_by_stem(folder, [".csv"]) for folder in (references, predictions))
    wanted = [stem for stem in labels if not folds or layout.number_in(stem, "split") in folds]
    for fold in sorted(set(folds) - {layout.number_in(stem, "split") for stem in wanted}):
        raise InputError(f"'{references}' holds no label files of fold {fold}, with names like split{fold}_...")
    if not wanted:
        raise InputError(f"'{references}' holds no label files; name a folder such as metadata_dev.")
    faults = []
    if missing := [labels[stem].name for stem in wanted if stem not in submitted]:
        faults.append(f"lacks {listed(missing, 20)} (an empty file says that nothing was heard; --fold picks a fold)")
    if extra := [path.name for stem, path in submitted.items() if stem not in labels]:
        faults.append(f"holds {listed(extra, 20)}, for which there are no labels")
    if faults:
        raise InputError(f"'{predictions}' {', and '.join(faults)}.")
    return [(labels[stem], submitted[stem]) for stem in wanted]


def _most_at_once(events: np.ndarray) -> int:
    starts, ends = np.sort(events[:, 1]), np.sort(events[:, 2])
    return int((np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, "right")).max(initial=0))


def _note_what_is_cut(events: np.ndarray, rows: np.ndarray, frames: int) -> None:
    if late := np.count_nonzero(events[:, 1] * grid.FRAME_RATE >= frames):
        note(f"{late:,} labelled events from frame {frames:,} on are not scored; --frames sets the length.")
    if late := np.count_nonzero(rows[:, 0] >= frames):
        note(f"{late:,} predictions from frame {frames:,} on are not scored; --frames sets the length.")
    beyond = (np.abs(rows[:, 2]) > 180) | (np.abs(rows[:, 3]) >= grid.ELEVATION_DEG.max() + grid.STEP_DEG)
    if beyond.any():
        note(f"{beyond.sum():,} predicted directions lie off the grid, to whose edge the official scores clip them.")
