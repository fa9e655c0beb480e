"""The spectral cues of a head: kept by interpolation and by rooms, and removed by smoothing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import fft, signal

import earwitness as ew

RATE = 44_100
FREQUENCIES = fft.rfftfreq(1024, 1 / RATE)
HIGH = (FREQUENCIES > 4000) & (FREQUENCIES < 16_000)


def spectra_db(responses, band=HIGH):
    levels = 20 * np.log10(np.abs(fft.rfft(responses, 1024))[..., band])
    return levels - np.median(levels, axis=-1, keepdims=True)


def test_directions_left_out_get_their_notches_back():
    head = ew.load_head("kemar")
    places = ew.Directions.from_vectors(head.directions)
    out = np.random.default_rng(0).permutation(np.flatnonzero(np.abs(places.elevation_deg - 20) < 45))[:60]
    kept = {name: np.delete(getattr(head, name), out, axis=0) for name in ("directions", "responses", "delays_s")}
    rest, true = replace(head, **kept), spectra_db(head.responses[out])
    near, weights, _ = rest.neighbours(places[out])
    ours = spectra_db(rest.impulse_responses(places[out].azimuth_deg, places[out].elevation_deg, RATE))
    nearest = spectra_db(rest.responses[(head.directions[out] @ rest.directions.T).argmax(axis=1)])
    blended = spectra_db(np.einsum("dn,dnet->det", weights, rest.responses[near]))

    def notch_miss_hz(found):
        return np.median(np.abs(FREQUENCIES[HIGH][found.argmin(axis=-1)] - FREQUENCIES[HIGH][true.argmin(axis=-1)]))

    assert (ours - true).std() < 0.9 * (nearest - true).std() < 0.5 * (blended - true).std()
    assert notch_miss_hz(ours) <= notch_miss_hz(nearest) < 150 < notch_miss_hz(blended)
    assert ours.min(axis=-1).mean() == pytest.approx(true.min(axis=-1).mean(), abs=2.5)


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_noise_in_a_room_reaches_16_khz_as_it_does_without(rate):
    def levels_db(room):
        audio = ew.Renderer(rate).render(ew.Scene([ew.Source(ew.Noise(), 30, 0.5)], room), 0)
        frequencies, power = signal.periodogram(audio[1], rate)
        return 10 * np.log10(np.histogram(frequencies, np.arange(1000, 16_001, 1000), weights=power * len(audio[1]))[0])

    assert (levels_db(ew.Room(rt60_s=0.2)) - levels_db(None) > -1).all()
    assert np.ptp(levels_db(ew.Room(rt60_s=0.2))) < 25


def test_smoothing_keeps_the_first_cosines_and_the_itd():
    head, smooth, azimuths = ew.load_head("kemar"), ew.load_head("kemar:smoothed=16"), np.arange(-180, 180, 20)
    before, after = (fft.irfft(np.log(np.abs(fft.rfft(each.responses[::20], 4096)) + 1e-9)) for each in (head, smooth))
    assert after[..., :16] == pytest.approx(before[..., :16], abs=0.02)
    assert np.abs(after[..., 16:2048]).max() < 0.001 < 0.1 < np.abs(before[..., 16:2048]).max()
    itds_us = [each.interaural_cues(azimuths, 200, 1500)[0] for each in (head, smooth)]
    assert itds_us[1] == pytest.approx(itds_us[0], abs=10)
    assert smooth.sha256 != head.sha256


@pytest.mark.parametrize("count", ["0", "2.5", "many", "", "99999"])
def test_a_number_of_coefficients_that_cannot_be_kept_is_refused(count):
    with pytest.raises(ew.InputError, match="whole number of coefficients"):
        ew.load_head(f"kemar:smoothed={count}")
