"""What a trained system hears in four-channel recordings of any length."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness._io.outputs import check_replaceable, writing_folder
from earwitness._io.progress import progress
from earwitness.acoustics.audio import AUDIO_SUFFIXES
from earwitness.seld import features, grid, layout
from earwitness.seld.annotations import write_submission
from earwitness.seld.config import TASKS, FeatureConfig
from earwitness.seld.decoding import Probabilities, decode
from earwitness.seld.system import System, load_systems, shared_decoding

#: Frames heard at once, and at each end of them. Both are whole sequences, so the seams leave no trace.
_BLOCK, _CONTEXT = 4096, 512


def predict(
    recordings: PathLike | Sequence[PathLike],
    model: PathLike | Sequence[PathLike] = "narrow",
    *,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """A row for each source in each frame: `recording`, `time_s`, `event`, `azimuth_deg` and `elevation_deg`.

    Azimuth is positive to the right in this table, and to the left in the challenge's files.

    Parameters
    ----------
    recordings : sound files, or folders of them.
    model : a shipped system or a trained one's folder. Several are an ensemble, whose probabilities are averaged.
    out : a folder for one submission file a recording.
    """
    paths = sound_files(_as_list(recordings))
    frames = {stem: features.count_frames(path) for stem, path in paths.items()}
    systems = load_systems(_as_list(model))
    _check_format(paths, systems[0].config.format)
    if out is not None:
        check_replaceable(Path(out))
    found = {}
    with progress("Listening", sum(frames.values())) as advance:
        for stem, path in paths.items():
            blocks = []
            for first in range(0, frames[stem], _BLOCK):
                blocks.append(_block_rows(path, first, frames[stem], systems))
                advance(min(_BLOCK, frames[stem] - first))
            found[stem] = np.concatenate(blocks)
    if out is not None:
        with writing_folder(Path(out)) as scratch:
            for stem, rows in found.items():
                write_submission(rows, scratch / f"{stem}.csv")
    rows, recording = np.concatenate([*found.values()]), np.arange(len(found)).repeat([*map(len, found.values())])
    return pd.DataFrame(
        {
            "recording": pd.Categorical.from_codes(recording, [*found]),
            "time_s": rows[:, 0] / grid.FRAME_RATE,
            "event": pd.Categorical.from_codes(rows[:, 1], systems[0].classes),
            "azimuth_deg": space.wrap(-rows[:, 2]),
            "elevation_deg": rows[:, 3].astype(float),
        }
    )


def _as_list(given: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [given] if isinstance(given, str) or not isinstance(given, Sequence) else list(given)


def sound_files(given: Sequence[PathLike]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for each in map(Path, given):
        for stem, path in (layout.files_by_stem(each, AUDIO_SUFFIXES) if each.is_dir() else {each.stem: each}).items():
            if found.setdefault(stem, path) != path:
                raise InputError(f"'{found[stem]}' and '{path}' have the same name, as would their predictions.")
    if not found:
        raise InputError("There are no sound files to predict from; name some, or a folder such as foa_eval.")
    return found


def _check_format(paths: dict[str, Path], format: layout.Format) -> None:
    """Nothing in the audio tells the formats apart for certain, but the data set's folders do."""
    for path in paths.values():
        named, _, part = path.resolve().parent.name.partition("_")
        if named in ("foa", "mic") and part in ("dev", "eval") and named != format:
            raise InputError(f"'{path}' lies in a folder of {named} recordings, but the system learned from {format}.")


def _block_rows(path: Path, first: int, frames: int, systems: Sequence[System]) -> np.ndarray:
    start = max(0, first - _CONTEXT)
    audio = features.read_frames(path, start, min(frames, first + _BLOCK + _CONTEXT) - start)
    extracted: dict[FeatureConfig, np.ndarray] = {}
    heard = {}
    for task in TASKS:
        outputs = []
        for system in systems:
            stored = system.config.features_for(task)
            if stored not in extracted:
                extracted[stored] = features.extract(audio, stored, system.config.format)
            outputs.append(system.networks[task].probabilities(extracted[stored]))
        heard[task] = np.mean(outputs, axis=0)
    decoding = shared_decoding([each.decoding for each in systems])
    rows = decode(Probabilities(heard["detection"], heard["direction"]), decoding)
    rows[:, 0] += start
    return rows[(rows[:, 0] >= first) & (rows[:, 0] < first + _BLOCK)]
