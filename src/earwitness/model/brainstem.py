"""From the cochlea's bands to what the network receives, through the ear's internal noise."""

from typing import NamedTuple

import numpy as np

from earwitness._io.seeds import generator
from earwitness.acoustics.signals import erb_hz, pascals
from earwitness.model.cochlea import BAND_RATE, Bands, centre_frequencies
from earwitness.model.config import EarConfig

MONAURAL_FEATURES = 4
BINAURAL_FEATURES = 8
_THRESHOLD = np.float32(pascals(5.0) ** 2)
_DYNAMIC_RANGE = np.float32(1e-6)  # below the loudest band and frame of the sound
_PHASE_LOCKING_ORDER = 12
_GAIN_NOISE_RISES_HZ = (1400, 2400)


class Features(NamedTuple):
    """Float32 `[batch, 2, frames, n]` for the ears' GRUs, and `[batch, frames, n]` for the shared one."""

    ears: np.ndarray
    brainstem: np.ndarray


def noise_draws(seeds: np.ndarray, bands: int, identity: int) -> np.ndarray:
    """Standard normal `[batch, 8, bands]`. Rows 3 to 5 are new for each sound; the others hold through a trial."""
    draws = np.empty((len(seeds), 8, bands), np.float32)
    for row, (trial, sound) in zip(draws, seeds, strict=True):
        values = generator(identity, trial).standard_normal((8 + 3 * sound, bands), dtype=np.float32)
        row[:] = values[:8]
        if sound:
            row[3:6] = values[-3:]
    return draws


def encode(bands: Bands, draws: np.ndarray, ear: EarConfig, sampling_rate: int) -> Features:
    """Each ear's level, frequency, tonality and roughness; and the interaural cues, steady and at onsets."""
    noise, draws = ear.noise, draws[..., None] * ear.noise.scale
    centres = centre_frequencies(ear, sampling_rate).astype(np.float32)[:, None]
    ild_drift, itd_drift = draws[:, 2, 0:1], draws[:, 2, 1:2]
    band_gain_db = np.interp(np.log(centres), np.log(_GAIN_NOISE_RISES_HZ), noise.band_gain_db).astype(np.float32)
    gain_db = band_gain_db * draws[:, 0:2] + noise.level_db * draws[:, 3:5]
    gain_db += noise.ild_drift_db / 2 * np.stack([-ild_drift, ild_drift], axis=1)

    loudest = bands.power.max(axis=(1, 2, 3), keepdims=True) + _THRESHOLD
    floor = _THRESHOLD + _DYNAMIC_RANGE * loudest
    floored = bands.power + floor
    # Level differences saturate: the weaker ear is never heard as more than the limit below the stronger.
    weaker_by_db = 10 * np.log10(floored.max(axis=1, keepdims=True) / floored)
    lift_db = weaker_by_db - _saturated(weaker_by_db, ear)
    gain = np.exp((gain_db + lift_db) * (np.log(10).item() / 10))
    level = np.log10(floored * gain / loudest)
    audible = bands.power / (floored + 10 * floor)

    def offset_hz(rotation: np.ndarray) -> np.ndarray:
        expected = np.exp(-2j * np.pi * centres / BAND_RATE).astype(np.complex64)
        return np.angle(rotation * expected) * np.float32(BAND_RATE / 2 / np.pi)

    def within_band(offset: np.ndarray) -> np.ndarray:
        return np.clip(offset * (2 / np.minimum(erb_hz(centres), 400)), -2, 2)

    monaural = [
        level / 1.5 + 1.5,
        (within_band(offset_hz(bands.rotation)) + 2 * noise.frequency_erb * draws[:, 6:8]) * audible,
        (bands.periodicity / floored - 0.5) * 2 * audible,
        (0.85 - bands.amplitude**2 / floored) * 4 * audible**2,
    ]

    # A band's cues count unless it is inaudible, or far weaker than its neighbours in frequency and time.
    total = bands.power.sum(axis=1)
    weight = total / (total + 0.02 * _neighbourhood(total) + 100 * floor[:, 0])
    offset = offset_hz(bands.rotation.sum(axis=1))
    frequency = np.abs(centres + offset)
    locking = 1 / (1 + np.minimum(frequency / ear.phase_locking_hz, 4) ** _PHASE_LOCKING_ORDER)
    jitter = noise.phase_rad * draws[:, 5] / locking + (2e-6 * np.pi * noise.itd_drift_us) * itd_drift * frequency
    turn = (np.cos(jitter) + 1j * np.sin(jitter)) * np.sqrt(locking) * weight

    def cues(power: np.ndarray, cross: np.ndarray, strength: np.ndarray | float) -> list[np.ndarray]:
        left, right = np.moveaxis(power + floor, 1, 0)
        difference = (_saturated(10 * np.log10(right / left), ear) + gain_db[:, 1] - gain_db[:, 0]) / 7
        phase = cross * turn * (strength / np.sqrt(left * right))
        return [difference * weight * strength, phase.real * 1.5, phase.imag * 1.5]

    onset_share = np.sqrt(bands.onset_power.sum(axis=1) / (total + floor[:, 0]))
    binaural = [
        *cues(bands.power, bands.cross, 1.0),
        *cues(bands.onset_power, bands.onset_cross, 2 * onset_share),
        weight * (level.mean(axis=1) / 2 + 1.5),
        weight * within_band(offset),
    ]
    return Features(*(np.concatenate(each, axis=-2).swapaxes(-1, -2) for each in (monaural, binaural)))


def _saturated(difference_db: np.ndarray, ear: EarConfig) -> np.ndarray:
    return ear.ild_limit_db * np.tanh(difference_db / ear.ild_limit_db)


def _neighbourhood(power: np.ndarray) -> np.ndarray:
    """The greatest power in the adjacent bands and the previous frame, which mask a band."""
    masker = np.zeros_like(power)
    masker[:, 1:] = power[:, :-1]
    np.maximum(masker[:, :-1], power[:, 1:], out=masker[:, :-1])
    np.maximum(masker[..., 1:], power[..., :-1], out=masker[..., 1:])
    return masker
