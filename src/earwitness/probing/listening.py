"""What a model hears in files."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike, as_list
from earwitness.acoustics.audio import read_binaural
from earwitness.acoustics.renderer import SHORTEST_S, Renderer
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB, THRESHOLD_DB, at_level, fitted_to
from earwitness.listeners import readout
from earwitness.listeners.hearing import hear
from earwitness.listeners.protocol import Listener, Model, Percept
from earwitness.model.loading import ModelLike, load_model
from earwitness.probing.criterion import marking_criteria
from earwitness.space import Directions

_MOST_SOURCES = 8
_FAINT_DB = -50  # re full scale


def listen(
    files: PathLike | Sequence[PathLike],
    model: ModelLike = "reference",
    *,
    sources: int | None = None,
    level_db: float = DEFAULT_LEVEL_DB,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """The directions and categories that a model hears in two-channel files, its networks' scores averaged.

    Parameters
    ----------
    files : path, or a sequence of them
        Binaural recordings at any rate, left ear first.
    model : str, path or Model, default "reference"
    sources : int, optional
        How many there are, from 1 to 8. By default the model counts them, and may hear none.
    level_db : float, default 65
        The level that each file is set to, in dB SPL. Nothing is heard below 5.
    seed : int, default 0
        For the model's internal noise.

    Returns
    -------
    list of dict
        For each `file`, `azimuths_deg` from left to right (positive to the right) and `categories` from the
        likeliest; the two lists are not paired. A `note` tells why nothing was heard, or that the file is faint.

    Raises
    ------
    InputError
        If a file is silent, unreadable or not of two channels; if the model cannot give that many sources; or if it
        has a `head` lesion, which cannot act on a recording.

    Examples
    --------
    >>> import soundfile
    >>> scene = ew.Scene([ew.Source(ew.Noise(), azimuth_deg=30, duration_s=0.5)])
    >>> soundfile.write("noise.wav", ew.Renderer(16_000).render(scene, 0).T, 16_000)
    >>> round(ew.listen("noise.wav", "duplex", sources=1)[0]["azimuths_deg"][0])
    30
    """
    loaded = load_model(model)
    _check_options(loaded, sources, level_db, seed)
    listeners, first = loaded.listeners, loaded.listeners[0]
    renderer = Renderer(first.sampling_rate, first.head or "kemar")
    criterion = cache(lambda: float(np.mean(marking_criteria(listeners, lambda *_: renderer))))
    results = []
    for path in map(Path, as_list(files)):
        audio, peak_db = read_binaural(path, first.sampling_rate)
        heard: dict[str, Any] = {"file": str(path), "azimuths_deg": [], "categories": []}
        if not audio.any():
            heard["note"] = "it holds only dither, which is no sound"
        elif level_db < THRESHOLD_DB:
            heard["note"] = f"{level_db:g} dB SPL is below the threshold of hearing"
        else:
            audio = fitted_to(at_level(audio, level_db), max(audio.shape[-1], round(SHORTEST_S * first.sampling_rate)))
            percepts = [hear(listener, audio[None], np.array([[seed, 0]])) for listener in listeners]
            heard["azimuths_deg"], heard["categories"] = _sources_in(percepts, sources, first, criterion)
            if peak_db < _FAINT_DB:
                heard["note"] = f"it peaks {-peak_db:.0f} dB below full scale, and was raised to {level_db:g} dB SPL"
        results.append(heard)
    return results


def _check_options(model: Model, sources: int | None, level_db: float, seed: int) -> None:
    first = model.listeners[0]
    places = len(first.azimuths_deg) if "directions" in first.abilities else int("azimuth" in first.abilities)
    most = min(_MOST_SOURCES, places or len(first.categories))
    if not most:
        raise InputError(
            f"The model '{model.name}' gives neither directions nor categories, so it has nothing to tell."
        )
    if sources is not None and sources not in range(1, most + 1):
        able = "gives only one" if most == 1 else f"can give 1 to {most}"
        raise InputError(f"The number of sources cannot be {sources}: the model '{model.name}' {able}.")
    if not -200 <= level_db <= 140 or seed < 0:
        raise InputError(f"The level must be from -200 to 140 dB SPL and the seed from 0, not {level_db} and {seed}.")
    if "+head:" in "+" + model.provenance.get("lesion", ""):
        raise InputError("A recording has been through a head already, so the lesion 'head' cannot be used here.")


def _sources_in(
    percepts: Sequence[Percept], count: int | None, listener: Listener, criterion: Callable[[], float]
) -> tuple[list[float], list[str]]:
    mean, azimuths = Percept.combine(percepts, lambda values: np.mean(values, axis=0)), np.empty(0)
    if (scores := mean.direction_scores) is not None:
        fewest = int(listener.readout != "mass")  # only calibrated scores can tell that there is no source
        count = int(count or np.clip(readout.count_sources(scores, criterion, listener)[0], fewest, _MOST_SOURCES))
        azimuths = readout.strongest_directions(scores, np.array([count]), listener)[0, :count]
    elif mean.azimuth_deg is not None:
        answers = Directions([each.parts()["azimuth_deg"] for each in percepts])
        azimuths = Directions.from_vectors(answers.vectors.mean(axis=0)).azimuth_deg
    likeliest = np.empty(0, int) if mean.category_scores is None else np.argsort(-mean.category_scores[0])
    categories = [listener.categories[index] for index in likeliest[: 1 if count is None else int(count)]]
    return sorted(round(float(each), 1) for each in azimuths), categories
