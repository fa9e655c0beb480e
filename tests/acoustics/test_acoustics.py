import warnings

import numpy as np
import pytest
from scipy import signal

import earwitness as ew
from earwitness import space
from earwitness.acoustics import signals
from earwitness.acoustics.room import diffuse_spectrum
from earwitness.acoustics.sofa import PUBLIC_HEADS

with warnings.catch_warnings(action="ignore"):
    import sofar


def level_db(audio):
    return 20 * np.log10(np.sqrt(np.mean(np.square(audio), axis=-1)) / signals.REFERENCE_PA)


def write_head(path, clockwise=False, cartesian=False, rate=44_100, turning_listener=False, swap_levels=False):
    """A ring with an ITD of 600 µs × sin(azimuth), kept in Data.Delay, and an ILD of 10 dB × sin(azimuth)."""
    leftward = np.arange(0, 360, 30.0)
    side = np.sin(np.radians(leftward)) * (-1 if clockwise else 1)
    sofa = sofar.Sofa("SimpleFreeFieldHRIR")
    responses = np.zeros((len(side), 2, 64))
    responses[:, :, 10] = 10 ** (np.outer(side, [-5, 5] if swap_levels else [5, -5]) / 20)
    sofa.Data_IR, sofa.Data_SamplingRate = responses, rate
    sofa.Data_Delay = (1000 + np.outer(side, [-300, 300])) * 1e-6 * rate
    sofa.SourcePosition = np.column_stack([leftward, 0 * leftward, 1.5 + 0 * leftward])
    if cartesian:
        sofa.SourcePosition = 1.5 * space.Directions(leftward).vectors
        sofa.SourcePosition_Type, sofa.SourcePosition_Units = "cartesian", "metre"
    if turning_listener:
        sofa.SourcePosition, sofa.ListenerView = [0, 0, 1.5], space.Directions(-leftward).vectors
        sofa.ListenerUp = np.tile([0.0, 0, 1], (len(side), 1))
    with warnings.catch_warnings(action="ignore"):
        sofar.write_sofa(str(path), sofa)
    return path


def test_angles_wrap_into_one_range():
    assert space.wrap([180, -180, 270, 360, -450]).tolist() == [180, 180, -90, 0, -90]
    assert space.mirror_to_front([120, -150, 180, 45]).tolist() == [60, -30, 0, 45]
    assert space.difference(170, -170) == -20
    assert space.Directions(90, 60).lateral_deg == pytest.approx(30)


@pytest.mark.parametrize(
    "options", [{}, {"cartesian": True}, {"rate": 16_000}, {"rate": 96_000}, {"turning_listener": True}]
)
def test_delays_rate_and_coordinates_are_honoured(tmp_path, options):
    head = ew.load_head(write_head(tmp_path / "head.sofa", **options))
    itd, ild = head.interaural_cues([-90, 30, 90], 200, 1400)
    assert itd == pytest.approx([-600, 300, 600], abs=6)
    assert ild == pytest.approx([-10, 5, 10], abs=0.1)


def test_interpolation_keeps_the_itd_and_cuts_no_notch(tmp_path):
    head = ew.load_head(write_head(tmp_path / "head.sofa"))
    assert head.interaural_cues([15], 200, 1400)[0] == pytest.approx(150, abs=6)
    size = np.abs(np.fft.rfft(head.impulse_responses(15, 0, 16_000)[0, 0]))
    assert np.ptp(20 * np.log10(size[2:-12])) < 0.5


def test_kemar_itd_rises_smoothly_between_measurements():
    itd = ew.load_head().interaural_cues(np.arange(0, 60.1, 1.0), 200, 1000)[0]
    assert itd[0] == 0 and 550 < itd[-1] < 700
    assert np.all((np.diff(itd) > 2) & (np.diff(itd) < 16))


def test_a_mirrored_head_is_refused_until_declared(tmp_path):
    path = write_head(tmp_path / "clockwise.sofa", clockwise=True)
    with pytest.raises(ew.InputError, match=":mirrored"):
        ew.load_head(path)
    assert ew.load_head(f"{path}:mirrored").interaural_cues([90], 200, 1400)[0] > 500
    with pytest.raises(ew.InputError, match="do not declare"):
        ew.load_head(write_head(tmp_path / "sound.sofa"), mirrored=True)
    with pytest.raises(ew.InputError, match="do not follow"):
        ew.load_head(write_head(tmp_path / "torn.sofa", swap_levels=True), mirrored=True)


def test_a_direction_that_was_never_measured_is_refused():
    with pytest.raises(ew.InputError, match="no measurement within"):
        ew.load_head().impulse_responses(0, -85, 16_000)


@pytest.mark.parametrize("name", PUBLIC_HEADS)
def test_public_heads_favour_the_right_ear_for_sounds_from_the_right(all_fetched, name):
    itd, ild = ew.load_head(name).interaural_cues([-50, 50], 200, 1400)
    assert np.all(itd * [-1, 1] > 350) and np.all(ild * [-1, 1] > 2)


def test_surrey_is_found_to_be_mirrored(shared):
    with pytest.raises(ew.InputError, match="mirrored"):
        ew.load_head(shared / "heads/surrey/UniS_Anechoic_BRIR_16k.sofa")


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_levels_and_added_cues_are_as_stated(rate):
    render = ew.Renderer(rate).render
    assert level_db(render(ew.Scene((ew.Source(ew.Noise(300, 1000), 0, 1.0),)), 1)) == pytest.approx(65, abs=0.5)
    left, right = render(ew.Scene((ew.Source(ew.Tone(500), None, 1.0, itd_us=200, ild_db=6),)), 1)
    assert level_db(right) - level_db(left) == pytest.approx(6, abs=0.05)
    assert np.angle(np.fft.rfft(right)[500] / np.fft.rfft(left)[500]) == pytest.approx(
        2 * np.pi * 500 * 200e-6, abs=0.01
    )


@pytest.mark.parametrize("azimuth", [7.5, 42, 90, 135])
def test_mirroring_a_scene_swaps_the_ears(azimuth):
    one, other = (
        ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Noise(), a, 0.2),)), 3) for a in (azimuth, -azimuth)
    )
    assert one == pytest.approx(other[::-1], abs=1e-4)


def test_a_room_decays_at_its_rt60_and_nothing_wraps_onto_the_onset():
    room = ew.Room(rt60_s=0.5)
    response = room.impulse_responses(ew.load_head(), np.array([20.0]), 0.0, 16_000)[0, 0]
    decay_db = 10 * np.log10(np.cumsum(response[::-1].astype(float) ** 2)[::-1])
    assert -60 / np.polyfit(np.arange(800, 4000) / 16_000, decay_db[800:4000], 1)[0] == pytest.approx(0.5, rel=0.15)
    audio = ew.Renderer(16_000).render(ew.Scene((ew.Source(ew.Noise(), 20, 0.5, onset_s=0.2),), room), 1)
    assert np.abs(audio[:, :3000]).max() < 1e-4 * np.abs(audio).max()


def test_diffuse_noise_is_coherent_at_low_frequencies_only():
    noise = np.fft.irfft(diffuse_spectrum(ew.load_head(), 64_000, 16_000, np.random.default_rng(0)))
    hertz, coherence = signal.coherence(*noise, 16_000)
    assert coherence[(hertz > 50) & (hertz < 150)].mean() > 0.6 > 0.1 > coherence[hertz > 2000].mean()
