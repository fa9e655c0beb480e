"""Lesions that act on the sound at the ears, and so work on any model."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import fft

from earwitness._io.errors import InputError
from earwitness._io.seeds import generator
from earwitness.acoustics import signals

#: Takes `[batch, 2, samples]`, the sampling rate, and each sound's seeds.
Impairment = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
USAGE = {
    "no_itd": "no_itd",
    "no_ild": "no_ild",
    "plug": "plug:left=20 (the ear, and the attenuation in dB)",
    "hearing_loss": "hearing_loss:500=10,2000=40,4000=60 (Hz and dB HL)",
    "vocoder": "vocoder:8 (2 to 32 channels)",
}
_FRAME_S = 0.032
_ENVELOPE_HZ = 160
_RECRUITMENT_ENDS_DB = 100


def _in_frames(audio: np.ndarray, rate: int, change: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Change short-time spectra `[batch, 2, bins, frames]`, which are scaled so that a tone keeps its amplitude."""
    from scipy.signal import istft, stft

    size = round(_FRAME_S * rate)
    padded = signals.fitted_to(audio, max(audio.shape[-1], size))
    frequencies, _, spectra = stft(padded, rate, nperseg=size)
    return istft(change(spectra, frequencies), rate, nperseg=size)[1][..., : audio.shape[-1]].astype(np.float32)


def without_itd(audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    """Each ear keeps its magnitudes, and both take the phases of the ear that is louder."""

    def change(spectra: np.ndarray, _: np.ndarray) -> np.ndarray:
        size = np.abs(spectra)
        # One ear for the whole sound: switching between frames would itself be heard.
        louder = np.square(size).sum(axis=(2, 3), keepdims=True).argmax(axis=1, keepdims=True)
        return size * np.take_along_axis(spectra / (size + 1e-20), louder, axis=1)

    return _in_frames(audio, rate, change)


def without_ild(audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    """Each ear keeps its phases, and both take the RMS of the two magnitudes."""

    def change(spectra: np.ndarray, _: np.ndarray) -> np.ndarray:
        size = np.abs(spectra)
        return spectra / (size + 1e-20) * np.sqrt(np.square(size).mean(axis=1, keepdims=True))

    return _in_frames(audio, rate, change)


def plugged(ear: int, loss_db: float, audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    return audio * np.where(np.arange(2) == ear, 10 ** (-loss_db / 20), 1).astype(np.float32)[:, None]


def with_hearing_loss(audiogram: dict[float, float], audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    """Loudness recruitment in both ears: a sound at the raised threshold becomes 0 dB, and 100 dB stays so."""
    hertz, losses = np.array(sorted(audiogram.items())).T

    def change(spectra: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        loss = np.interp(np.log(frequencies.clip(1)), np.log(hertz), losses)[:, None]
        reach = np.maximum(signals.erb_hz(frequencies) / 2, frequencies[1])
        in_band = (np.abs(frequencies - frequencies[:, None]) <= reach[:, None]).astype(np.float32)
        level_db = 10 * np.log10(in_band @ np.square(np.abs(spectra)) * (4 / 3) / signals.REFERENCE_PA**2 + 1e-12)
        gain_db = -loss * (_RECRUITMENT_ENDS_DB - level_db).clip(0) / (_RECRUITMENT_ENDS_DB - loss)
        return spectra * (10 ** (gain_db / 20)).astype(np.float32)

    return _in_frames(audio, rate, change)


def vocoded(channels: int, audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    """Each band's envelope on a noise of that band, independent in the two ears as with two implants."""
    samples = audio.shape[-1]
    length = fft.next_fast_len(samples + rate // 20, real=True)
    frequencies = fft.rfftfreq(length, 1 / rate)
    edges = np.geomspace(200, min(7000, 0.45 * rate), channels + 1)
    spectra = fft.rfft(audio, length)
    carriers = np.stack([signals.white_spectrum(spectra.shape[1:], generator("vocoder", *each)) for each in seeds])
    smoothing = (1 / (1 + (frequencies / _ENVELOPE_HZ) ** 4)).astype(np.float32)
    output = np.zeros_like(spectra)
    for low, high in pairwise(edges):
        band = (frequencies >= low) & (frequencies < high)
        envelope = fft.irfft(fft.rfft(np.abs(fft.irfft(spectra * band, length))) * smoothing, length)
        channel = fft.rfft(envelope * fft.irfft(carriers * band, length))[..., band]
        wanted, made = (np.linalg.norm(each, axis=-1, keepdims=True) for each in (spectra[..., band], channel))
        output[..., band] = channel * wanted / (made + 1e-20)
    return fft.irfft(output, length)[..., :samples]


def parse_impairment(text: str) -> Impairment:
    name, _, argument = text.partition(":")
    number = r"\d+(?:\.\d+)?"
    if text in ("no_itd", "no_ild"):
        return without_itd if text == "no_itd" else without_ild
    if name == "plug" and (parts := re.fullmatch(f"(left|right)(?:=({number}))?", argument)):
        return partial(plugged, int(parts[1] == "right"), float(parts[2] or 20))
    if name == "vocoder" and re.fullmatch(r"\d*", argument) and 2 <= int(argument or 8) <= 32:
        return partial(vocoded, int(argument or 8))
    if name == "hearing_loss" and re.fullmatch(f"{number}={number}(,{number}={number})*", argument):
        audiogram = {float(hz): float(db) for hz, db in (point.split("=") for point in argument.split(","))}
        if min(audiogram) >= 20 and max(audiogram.values()) < _RECRUITMENT_ENDS_DB:
            return partial(with_hearing_loss, audiogram)
        raise InputError(f"In '{text}', frequencies must be at least 20 Hz and losses under {_RECRUITMENT_ENDS_DB} dB.")
    raise InputError(f"Cannot read the lesion '{text}'; write it like {USAGE.get(name) or ' or '.join(USAGE)}.")


def impair(impairments: Sequence[str], audio: np.ndarray, rate: int, seeds: np.ndarray) -> np.ndarray:
    for text in impairments:
        audio = parse_impairment(text)(audio, rate, seeds)
    return audio
