"""Clicks, trains, and sources and heads that move."""

import numpy as np
import pytest
from scipy import signal

import earwitness as ew

RATE = 48_000
RENDERER = ew.Renderer(RATE)
ROOM = ew.Room(rt60_s=0.2)


def rendered(*sources, **scene):
    return RENDERER.render(ew.Scene(sources, **scene), 0)


def misfit_db(audio, wanted, moment_s):
    near = slice(round((moment_s - 0.004) * RATE), round((moment_s + 0.004) * RATE))
    return 10 * np.log10(np.square(audio - wanted)[:, near].sum() / np.square(wanted[:, near]).sum())


def test_a_train_has_fresh_bursts_at_the_sources_level_and_silent_gaps():
    ear = rendered(ew.Source(ew.Noise(), None, 0.1, onset_s=0.05, bursts=3, gap_s=0.05, level_db=60))[0]
    assert len(ear) == 0.45 * RATE
    gaps, *halves = np.roll(ear, -RATE // 1000).reshape(3, 3, -1).swapaxes(0, 1)
    bursts = np.hstack(halves)
    assert 20 * np.log10(bursts.std(axis=1) / 20e-6) == pytest.approx([60] * 3, abs=0.5)
    assert np.abs(gaps[1:]).max() < 1e-6 and abs(np.corrcoef(bursts)[0, 1]) < 0.1


def test_clicks_come_on_time_at_their_peak_equivalent_level():
    ear = rendered(ew.Source(ew.Click(), None, 1 / 12_000, bursts=2, gap_s=0.01, level_db=94))[0]
    assert np.flatnonzero(ear > 0.1).tolist() == [48, 49, 50, 51, 532, 533, 534, 535]
    assert ear.max() == pytest.approx(np.sqrt(2), rel=0.01)


@pytest.mark.parametrize(("moment_s", "share"), [(0.1, 0.2), (0.25, 0.5), (0.45, 0.9)])
def test_a_moving_source_sounds_at_each_moment_like_a_still_one_there(moment_s, share):
    noise = ew.Noise(high_hz=4000)
    moving = rendered(ew.Source(noise, -20, 0.5, move_deg=(60, 30), itd_us=100, ild_db=3))
    there, start = (
        rendered(ew.Source(noise, -20 + 60 * each, 0.5, elevation_deg=30 * each, itd_us=100, ild_db=3))
        for each in (share, 0)
    )
    assert misfit_db(moving, there, moment_s) < -20 < -10 < misfit_db(moving, start, moment_s)


def test_a_turn_to_the_right_puts_a_source_ahead_on_the_left_whenever_it_starts():
    early, late = (ew.Source(ew.Noise(high_hz=4000), 0, 0.3, onset_s=onset) for onset in (0, 0.3))
    turning = rendered(early, late, head_turn_deg=(0, 30, -30, 0))
    for moment_s, azimuth in [(0.2, -30), (0.4, 30)]:
        still = rendered(*(ew.Source(each.sound, azimuth, 0.3, onset_s=each.onset_s) for each in (early, late)))
        assert misfit_db(turning, still, moment_s) < -20


def test_a_head_held_to_one_side_in_a_room_is_a_listener_who_faces_that_way():
    held = rendered(ew.Source(ew.Noise(), 50, 0.3), room=ROOM, head_turn_deg=(30, 30))
    facing = rendered(ew.Source(ew.Noise(), 20, 0.3), room=ew.Room(rt60_s=0.2, facing_deg=30))
    assert held == pytest.approx(facing, abs=1e-5)


@pytest.mark.parametrize("room", [None, ROOM])
@pytest.mark.parametrize(("move", "turn"), [((90, 40), None), (None, (0, 20, -20, 0))])
@pytest.mark.parametrize("tone_hz", [500, 8000])
def test_movement_spreads_no_click_over_a_tones_spectrum(room, move, turn, tone_hz):
    audio = rendered(ew.Source(ew.Tone(tone_hz), 10, 1.0, ramp_s=0.05, move_deg=move), room=room, head_turn_deg=turn)
    frequencies, _, frames = signal.stft(audio[:, RATE // 10 : -RATE // 3], RATE, "blackmanharris", 1024, boundary=None)
    size = np.abs(frames[..., :-1])
    assert 20 * np.log10(size[:, np.abs(frequencies - tone_hz) > 1000].max() / size.max()) < -70


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ew.Source(ew.Noise(), 0, 1, elevation_deg=120), "from -90 to 90"),
        (lambda: ew.Source(ew.Noise(), 0, 1, elevation_deg=60, move_deg=(0, 40)), "ends within -90 to 90"),
        (lambda: ew.Source(ew.Noise(), 0, 1, move_deg=30), "move_deg must be"),
        (lambda: ew.Source(ew.Noise(), None, 1, move_deg=(30, 0)), "over headphones"),
        (lambda: ew.Source(ew.Noise(), 0, 1, gap_s=0.1), "2 or more"),
        (lambda: ew.Source(ew.Noise(), 0, 1, bursts=2.5), "whole number"),
        (lambda: ew.Source(ew.Click(), 0, 0.5), "for a train"),
        (lambda: rendered(ew.Source(ew.Noise(), 0, 1, bursts=10_000)), "within 60 s"),
        (lambda: ew.Scene([], head_turn_deg=20), "2 to 10,000 yaws"),
        (lambda: ew.Scene([], head_turn_deg=(0, np.nan)), "2 to 10,000 yaws"),
        (lambda: ew.Scene([ew.Source(ew.Click(), None)], head_turn_deg=(0, 20)), "turns with the head"),
        (lambda: ew.Scene([], ears=ew.load_head()), "name or the path"),
    ],
)
def test_a_mistake_in_a_moving_scene_is_named(make, message):
    with pytest.raises(ew.InputError, match=message):
        make()
