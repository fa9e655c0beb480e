"""What a model hears in files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness.acoustics.audio import read_binaural
from earwitness.acoustics.renderer import SHORTEST_S, Renderer
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB, at_level, fitted_to
from earwitness.listeners import readout
from earwitness.listeners.hearing import hear
from earwitness.listeners.protocol import Percept
from earwitness.model.loading import ModelLike, load_model
from earwitness.probing.criterion import marking_criteria

_MOST_SOURCES = 8


def listen(
    files: PathLike | Sequence[PathLike],
    model: ModelLike = "reference",
    *,
    sources: int | None = None,
    level_db: float = DEFAULT_LEVEL_DB,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """The directions and categories that a model hears in two-channel files, its networks' scores averaged.

    Each file is set to `level_db`. Unless `sources` is given, the model counts them itself. Directions run from
    left to right and categories from the likeliest; the two lists are not paired.
    """
    if sources is not None and not 1 <= sources <= _MOST_SOURCES:
        raise InputError(f"The number of sources must be from 1 to {_MOST_SOURCES}, but got {sources}.")
    listeners = load_model(model).listeners
    first, percepts = listeners[0], []
    paths = [Path(each) for each in ([files] if isinstance(files, str | Path) else files)]  # type: ignore[union-attr]
    for path in paths:
        audio = at_level(read_binaural(path, first.sampling_rate), level_db)
        audio = fitted_to(audio, max(audio.shape[-1], round(SHORTEST_S * first.sampling_rate)))[None]
        percepts.append([hear(listener, audio, np.array([[seed, 0]])) for listener in listeners])
    renderer = Renderer(first.sampling_rate, first.head or "kemar")
    criterion = cache(lambda: float(np.mean(marking_criteria(listeners, lambda *_: renderer))))
    results = []
    for path, each in zip(paths, percepts, strict=True):
        percept = Percept.combine(each, lambda values: np.mean(values, axis=0))
        count, azimuths, categories = sources or 1, [], []
        if (scores := percept.direction_scores) is not None:
            count = sources or int(np.clip(readout.count_sources(scores, criterion, first)[0], 1, _MOST_SOURCES))
            azimuths = list(readout.strongest_directions(scores, np.array([count]), first)[0])
        elif percept.azimuth_deg is not None:
            azimuths = [
                np.degrees(np.angle(np.mean([np.exp(1j * np.radians(p.parts()["azimuth_deg"])) for p in each])))
            ]
        if percept.category_scores is not None:
            categories = [first.categories[index] for index in np.argsort(-percept.category_scores[0])[:count]]
        results.append(
            {"file": str(path), "azimuths_deg": sorted(round(float(a), 1) for a in azimuths), "categories": categories}
        )
    return results
