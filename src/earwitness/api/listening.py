"""What a model hears in files, and its scores on the thesis's task."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.acoustics.audio import read_binaural
from earwitness.acoustics.renderer import SHORTEST_S, Renderer
from earwitness.acoustics.signals import DEFAULT_LEVEL_DB, at_level, fitted_to
from earwitness.api.models import ModelLike, load_model
from earwitness.api.probing import make_context, sit
from earwitness.core.errors import InputError
from earwitness.core.files import PathLike
from earwitness.core.listener import CATEGORIES, Percept
from earwitness.experiments import readout, scenes
from earwitness.probing.criterion import marking_criteria
from earwitness.probing.hearing import hear

_MOST_SOURCES = 8
_SCORES = {
    "angular_error": "angular_error_deg",
    "localisation_f1": "localisation_f1",
    "identification_f1": "identification_f1",
    "unmatched_error": "unmatched_error_deg",
    "localisation_bce": "localisation_bce",
    "identification_bce": "identification_bce",
}


def evaluate(
    model: ModelLike, *, sounds: PathLike | None = None, head: PathLike = "kemar", seed: int = 0, scale: float = 1.0
) -> dict[str, Any]:
    """The thesis's scores for two unseen sources, their number given, averaged over a model's networks.

    `unmatched_error_deg` is the thesis's own angular error, which does not pair answers with sources.
    """
    loaded, context = load_model(model), make_context(seed, head, sounds, scale)
    experiment = scenes.build(loaded.listeners[0].categories or CATEGORIES)
    (outcome,) = sit([loaded], [experiment], context).outcomes
    if outcome.skipped:
        raise InputError(f"'{loaded.name}' cannot be evaluated: {outcome.skipped[loaded.name].rstrip('.')}.")

    def scores(observer: str) -> dict[str, float | None]:
        means = outcome.measures[observer].groupby("measure")["value"].mean()
        return {key: float(means[name]) if name in means else None for name, key in _SCORES.items()}

    return {
        "model": loaded.name,
        **scores(loaded.name),
        "networks": len(loaded.listeners),
        "scenes": len(outcome.by_observer["guesser"]),
        "sounds": outcome.sounds,
        "chance": {key: value for key, value in scores("guesser").items() if value is not None},
    }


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
