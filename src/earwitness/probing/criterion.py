"""The score above which a listener marks a direction, chosen on validation scenes."""

from collections.abc import Callable, Sequence

import numpy as np

from earwitness import space
from earwitness._io.seeds import generator
from earwitness.acoustics.corpus import load_corpus
from earwitness.acoustics.renderer import Renderer
from earwitness.acoustics.scene import Scene
from earwitness.experiments.natural import natural_sources, random_sheet
from earwitness.listeners.hearing import play
from earwitness.listeners.protocol import Listener
from earwitness.listeners.readout import option_scores
from earwitness.tasks.trial_table import padded

_OPTIONS_DEG = space.steps(-90, 90, 15)
_SCENES = 450


def marking_criteria(listeners: Sequence[Listener], renderer: Callable[[int, str | None], Renderer]) -> list[float]:
    """For each listener, the unbiased criterion: the one at which the miss rate equals the false-alarm rate.

    The scenes have one to three sounds, at 13 directions, from the starter set's validation split, and are the
    same for every listener, seed and machine.
    """
    corpus, rng = load_corpus("starter"), generator("criterion")
    sheet = random_sheet(corpus.split("valid"), [1, 2, 3] * (_SCENES // 3), _OPTIONS_DEG, rng)
    scenes = [Scene(natural_sources(trial, corpus)) for trial in sheet.itertuples()]
    seeds = rng.integers(2**62, size=(len(sheet), 1)) * [1, 0]
    present = (padded(sheet["target_azimuth"])[..., None] == _OPTIONS_DEG).any(axis=1).ravel()
    criteria = []
    for listener, percept in zip(listeners, play(scenes, seeds, listeners, renderer), strict=True):
        scores = option_scores(percept.parts()["direction_scores"], _OPTIONS_DEG, listener).ravel()
        levels, which = np.unique(scores, return_inverse=True)
        hits, marks = (np.bincount(which, weights)[::-1].cumsum()[::-1] for weights in (present, np.ones(len(which))))
        imbalance = np.abs(1 - hits / present.sum() - (marks - hits) / (~present).sum())
        lowest_marked = 1 + int(imbalance[1:].argmin()) if len(levels) > 1 else 0
        criteria.append(float(np.mean(levels[[lowest_marked - 1, lowest_marked]])))
    return criteria
