from types import SimpleNamespace

import numpy as np
import pytest

from earwitness import space
from earwitness.listeners.readout import strongest_directions


@pytest.mark.parametrize(
    "readout, grid, sources",
    [
        ("peaks", space.steps(-90, 90, 10), [-43, 27]),
        ("peaks", space.steps(-170, 180, 10), [-177, 62]),
        ("mass", space.steps(-90, 90, 10), [-43, 27]),
    ],
)
def test_sources_are_found_between_the_points_of_the_grid(readout, grid, sources):
    listener = SimpleNamespace(azimuths_deg=grid, readout=readout, full_circle=grid[-1] == 180)
    scores = np.exp(-0.5 * (space.difference(grid[:, None], sources) / 10) ** 2).sum(axis=1)
    assert sorted(strongest_directions(scores[None], np.array([2]), listener)[0]) == pytest.approx(sources, abs=0.7)
