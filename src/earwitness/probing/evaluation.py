"""A model's scores on the thesis's task."""

from typing import Any

from earwitness._io.errors import InputError
from earwitness._io.files import PathLike
from earwitness.experiments import scenes
from earwitness.listeners.protocol import CATEGORIES
from earwitness.model.loading import ModelLike, load_model
from earwitness.probing.probe import make_context, sit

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
