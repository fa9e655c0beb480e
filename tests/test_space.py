import numpy as np
import pytest

from earwitness import space
from earwitness.space import Directions

HALF = 0.5**0.5


def test_angles_wrap_into_one_range():
    assert space.wrap([180, -180, 270, 360, -450]).tolist() == [180, 180, -90, 0, -90]
    assert space.mirror_to_front([120, -150, 180, 45]).tolist() == [60, -30, 0, 45]
    assert space.difference([170, 10], [-170, 30]).tolist() == [-20, -20]


@pytest.mark.parametrize(
    "azimuth, elevation, vector, lateral, polar, frontal",
    [
        (0, 0, [1, 0, 0], 0, 0, 90),
        (45, 0, [HALF, HALF, 0], 45, 0, 45),
        (-135, 0, [-HALF, -HALF, 0], -45, 180, -45),
        (0, 90, [0, 0, 1], 0, 90, 0),
        (0, -45, [HALF, 0, -HALF], 0, -45, 45),
        (180, -45, [-HALF, 0, -HALF], 0, 225, -45),
        (90, 60, [0, 0.5, 0.75**0.5], 30, 90, 0),
    ],
)
def test_a_direction_in_every_frame(azimuth, elevation, vector, lateral, polar, frontal):
    direction = Directions(azimuth, elevation)
    assert direction.vectors == pytest.approx(vector)
    assert [direction.lateral_deg, direction.polar_deg, direction.frontal_deg] == pytest.approx(
        [lateral, polar, frontal]
    )


def test_vectors_of_any_length_and_shape_give_their_directions_back():
    rng = np.random.default_rng(0)
    given = Directions(rng.uniform(-180, 180, (4, 5)), rng.uniform(-89, 89, 5))
    found = Directions.from_vectors(given.vectors * rng.uniform(0.1, 9, (4, 5, 1)))
    assert found.azimuth_deg == pytest.approx(given.azimuth_deg)
    assert found[2].elevation_deg == pytest.approx(given.elevation_deg[2])


def test_great_circle_distances():
    others = Directions([170, -170, -10, 170, 80, np.nan], [0, 0, 0, 1e-6, 45, 0])
    assert Directions(170).angle_to(others) == pytest.approx([0, 20, 180, 1e-6, 90, np.nan], nan_ok=True)
    assert Directions(0, 45).angle_to(Directions(90, 45)) == pytest.approx(60)


def test_evenly_spread_directions_favour_no_axis():
    vectors = Directions.spread_evenly(200).vectors
    assert vectors.mean(axis=0) == pytest.approx(0, abs=0.01)
    assert vectors.T @ vectors / 200 == pytest.approx(np.eye(3) / 3, abs=0.01)


def test_the_nearest_option_is_found_around_the_circle_or_in_front():
    assert space.nearest([-170, 40, np.nan], [0, 90, 180]) == pytest.approx([180, 0, np.nan], nan_ok=True)
    assert space.chosen_option([160, -100], [-90, 0, 30, 90]).tolist() == [30, -90]
    assert space.chosen_option([160], [0, 30, 180]).tolist() == [180]
    assert space.steps(-0.3, 0.3, 0.1) == pytest.approx([-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3])
