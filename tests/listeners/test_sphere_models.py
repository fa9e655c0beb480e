"""Users' models that answer on the sphere."""

import numpy as np
import pytest

import earwitness as ew
from earwitness.listeners import readout, sphere_scores
from earwitness.listeners.hearing import hear

ROWS = ew.Directions(*(each.ravel() for each in np.meshgrid(np.arange(-170, 181, 10), np.arange(-40, 91, 10))))
GRIDS = {"rows": ROWS, "spiral": ew.Directions.spread_evenly(800)}
SEEDS = np.zeros((1, 2), int)


def hills(grid, *places):
    return np.max([np.exp(-0.5 * (grid.angle_to(ew.Directions(*each)) / 20) ** 2) for each in places], axis=0)


def scoring(grid, scores, **options):
    def function(audio):
        return np.tile(scores, (len(audio), 1))

    options = {"azimuths_deg": grid.azimuth_deg, "elevations_deg": grid.elevation_deg} | options
    return ew.make_model(function, 16_000, **options).listeners[0]


def by_level(audio):
    left, right = np.square(audio).sum(axis=-1).T
    return np.clip(55 * np.log10(right / left), -80, 80)


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
@pytest.mark.parametrize("place", [(33, 17), (-142, 48), (179, -14), (60, 72)])
def test_a_peak_is_found_between_the_directions_of_any_grid(grid, place):
    listener = scoring(grid, hills(grid, place))
    percept = hear(listener, np.ones((1, 2, 100), "f"), SEEDS)
    assert readout.direction_heard(percept, listener).angle_to(ew.Directions(*place)) < 1.5
    assert ew.Directions(readout.azimuth_heard(percept, listener)[0]).lateral_deg == pytest.approx(
        float(ew.Directions(*place).lateral_deg), abs=4
    )
    assert listener.full_circle and {"azimuth", "elevation", "directions"} == listener.abilities


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_several_sources_keep_their_lateral_angles_and_their_elevations(grid):
    listener = scoring(grid, hills(grid, (90, 60), (-140, 0)))
    percept = hear(listener, np.ones((1, 2, 100), "f"), SEEDS)
    azimuths = np.sort(readout.strongest_directions(percept.direction_scores, np.array([2]), listener)[0])
    assert ew.Directions(azimuths).lateral_deg == pytest.approx([-40, 30], abs=5) and azimuths[0] < -90
    found = sphere_scores.peaks_around(percept.sphere_scores[0], grid, listener.azimuths_deg, azimuths)
    assert found.angle_to(ew.Directions([-140, 90], [0, 60])).max() < 3


def test_a_grid_that_counts_to_the_left():
    listener = scoring(ROWS, hills(ROWS, (40, 20)), positive="left")
    heard = readout.direction_heard(hear(listener, np.ones((1, 2, 100), "f"), SEEDS), listener)
    assert heard.angle_to(ew.Directions(-40, 20)) < 1.5


def test_glimpses_are_turned_into_the_rooms_frame():
    listener = scoring(ROWS, hills(ROWS, (10, 30)))
    percept = hear(listener, np.ones((1, 2, 8000), "f"), SEEDS, np.full((1, 8000), 25.0))
    assert readout.direction_heard(percept, listener).angle_to(ew.Directions(35, 30)) < 1.5


@pytest.mark.parametrize(
    "form", [lambda *both: np.column_stack(both), lambda a, e: {"azimuth_deg": a, "elevation_deg": e[:, None]}]
)
def test_directions_in_windows_are_averaged_on_the_sphere(form):
    def function(audio):
        return form(np.where(audio[:, 0, -1] > 0, 90.0, -90.0), np.full(len(audio), 60.0))

    listener = ew.make_model(function, 16_000, window_s=0.1, check_sides=False).listeners[0]
    audio = np.ones((1, 2, 2400), "f") * np.where(np.arange(2400) < 1600, 1, -1)
    assert readout.direction_heard(hear(listener, audio, SEEDS), listener).elevation_deg == pytest.approx(90)
    assert readout.azimuth_heard(hear(listener, audio[..., :1600], SEEDS), listener) == pytest.approx(30)
    assert listener.abilities == {"azimuth", "elevation"} and listener.full_circle


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda audio: np.column_stack([0 * by_level(audio), by_level(audio)]), "azimuth and elevation swapped"),
        (lambda audio: np.column_stack([by_level(audio), 180 + 0 * by_level(audio)]), "beyond ±90"),
        (lambda audio: {"elevation_deg": by_level(audio)}, "azimuth_deg too"),
    ],
)
def test_a_mistake_in_the_directions_returned_is_named(function, message):
    with pytest.raises(ew.InputError, match=message):
        ew.make_model(function, 16_000)


@pytest.mark.parametrize(("change", "message"), [(np.radians, "in radians"), (np.negative, "up and down swapped")])
def test_a_mistake_in_the_elevations_of_a_model_that_hears_them_is_named(change, message):
    renderer, places = (
        ew.Renderer(32_000),
        ew.Directions([-60, -45, -30, 30, 45, 60, *[0] * 5], [0] * 7 + [-30, -20, 50, 60]),
    )

    def spectra(audio):
        return np.log(
            np.square(np.abs(np.fft.rfft(audio[..., :8000])[..., 1000:4000])).reshape(-1, 60, 100).sum(axis=2)
        )

    sources = [
        ew.Source(ew.Noise(slope_db_per_octave=-3), azimuth, 0.25, elevation_deg=elevation)
        for azimuth, elevation in zip(places.azimuth_deg, places.elevation_deg, strict=True)
    ]
    known = spectra(np.stack([renderer.render(ew.Scene([each]), 99) for each in sources]))

    def model(change):
        def function(audio):
            heard = places[(spectra(audio)[:, None] - known).std(axis=2).argmin(axis=1)]
            return np.column_stack([heard.azimuth_deg, change(heard.elevation_deg)])

        return ew.make_model(function, 32_000)

    assert "elevation" in model(np.positive).listeners[0].abilities
    with pytest.raises(ew.InputError, match=message):
        model(change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"azimuths_deg": ROWS.elevation_deg, "elevations_deg": ROWS.azimuth_deg}, "swapped"),
        ({"elevations_deg": np.radians(ROWS.elevation_deg)}, "in degrees"),
        ({"elevations_deg": [-30, 0, 30]}, "meshgrid"),
        ({"elevations_deg": ROWS.elevation_deg.clip(0)}, "twice"),
        ({"with_ears": "kemar"}, "one function for each network"),
    ],
)
def test_a_mistake_in_a_grid_is_named(options, message):
    with pytest.raises(ew.InputError, match=message):
        scoring(ROWS, hills(ROWS, (0, 0)), **options)
