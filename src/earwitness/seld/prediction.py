"""What a trained system hears in four-channel recordings of any length."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from earwitness import space
from earwitness._io.errors import InputError, listed
from earwitness._io.files import PathLike, as_list
from earwitness._io.outputs import check_replaceable, writing_folder
from earwitness._io.progress import note, progress
from earwitness.acoustics.audio import AUDIO_SUFFIXES
from earwitness.seld import features, grid, layout
from earwitness.seld.ambisonics import convention_of
from earwitness.seld.annotations import write_submissions
from earwitness.seld.config import TASKS, FeatureConfig
from earwitness.seld.decoding import Probabilities, decode
from earwitness.seld.system import System, load_systems, shared_decoding

COMMAND = "seld predict"
#: Frames heard at once, and at each end of them. Both are whole sequences, so the seams leave no trace.
_BLOCK, _CONTEXT = 4096, 512


def predict(
    recordings: PathLike | Sequence[PathLike],
    model: PathLike | Sequence[PathLike] = "narrow",
    *,
    out: PathLike | None = None,
    ambisonics: str | None = None,
) -> pd.DataFrame:
    """Say what sounds when, and from where, in four-channel recordings.

    Parameters
    ----------
    recordings : path or sequence of paths
        Sound files at any rate and of up to 24 hours, or folders of them.
    model : str, path, or a sequence of them
        A shipped system (`narrow`, `crnn`) or a trained one's folder. Several are an ensemble, whose probabilities
        are averaged.
    out : path, optional
        A folder for one submission file a recording. As in the challenge, these count azimuth to the left.
    ambisonics : {"n3d", "ambix", "fuma"}, optional
        The channels' order and gains: W, Y, Z, X with N3D or with SN3D gains, or Furse-Malham's W, X, Y, Z. By
        default it is what each file says of itself, and `n3d` if it says nothing.

    Returns
    -------
    pandas.DataFrame
        A row for each source in each frame of 20 ms: `recording`, `time_s`, `event`, `azimuth_deg` (positive to the
        right) and `elevation_deg`.

    Raises
    ------
    InputError
        If a file has not four channels, or contradicts `ambisonics` or the system's format; or if `out` holds anything
        but unedited predictions.

    Examples
    --------
    A hiss from the left, in AmbiX:

    >>> import soundfile
    >>> hiss = np.random.default_rng(0).normal(0, 0.01, (48_000, 1))
    >>> soundfile.write("left.wav", hiss * [1, 1, 0, 0], 48_000)
    >>> heard = ew.seld.predict("left.wav", ambisonics="ambix")
    >>> heard[["azimuth_deg", "elevation_deg"]].median().tolist()
    [-90.0, 0.0]
    """
    paths, systems = sound_files(as_list(recordings)), load_systems(as_list(model))
    inputs = [*paths.values(), *(each.folder for each in systems)]
    if out is not None:
        check_replaceable(Path(out), COMMAND, inputs)
    found = hear(paths, systems, ambisonics)
    if out is not None:
        with writing_folder(Path(out), COMMAND, inputs) as scratch:
            write_submissions(found, scratch)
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


def hear(paths: Mapping[str, Path], systems: Sequence[System], ambisonics: str | None = None) -> dict[str, np.ndarray]:
    """Each recording's rows, as in a submission file."""
    frames, format = {stem: features.count_frames(path) for stem, path in paths.items()}, systems[0].config.format
    _check_format(paths, format)
    conventions = {stem: convention_of(path, format, ambisonics) for stem, path in paths.items()}
    if ambisonics is None and (
        marked := [f"'{stem}' as {each}" for stem, each in conventions.items() if each != "n3d"]
    ):
        note(f"As the files say, reading {listed(marked)}.")
    found = {}
    with progress("Listening", sum(frames.values())) as advance:
        for stem, path in paths.items():
            blocks = []
            for first in range(0, frames[stem], _BLOCK):
                blocks.append(_block_rows(path, conventions[stem], first, frames[stem], systems))
                advance(min(_BLOCK, frames[stem] - first))
            found[stem] = np.concatenate(blocks)
    return found


def sound_files(given: Sequence[PathLike]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for each in map(Path, given):
        files = layout.files_by_stem(each, [*AUDIO_SUFFIXES, ".amb"]) if each.is_dir() else {each.stem: each}
        for stem, path in files.items():
            if found.setdefault(stem, path) != path:
                raise InputError(f"'{found[stem]}' and '{path}' have the same name, as would their predictions.")
    if not found:
        raise InputError("There are no sound files to predict from; name some, or a folder such as foa_eval.")
    return found


def _check_format(paths: Mapping[str, Path], format: layout.Format) -> None:
    """Nothing in the audio tells the formats apart for certain, but the data set's folders do."""
    for path in paths.values():
        named, _, part = path.resolve().parent.name.partition("_")
        if named in ("foa", "mic") and part in ("dev", "eval") and named != format:
            raise InputError(f"'{path}' lies in a folder of {named} recordings, but the system learned from {format}.")


def _block_rows(path: Path, convention: str, first: int, frames: int, systems: Sequence[System]) -> np.ndarray:
    start = max(0, first - _CONTEXT)
    audio = features.read_frames(path, start, min(frames, first + _BLOCK + _CONTEXT) - start, convention)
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
