"""What the models see: `[frames, planes, bands]`, with the four channels' levels first."""

import hashlib
import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from earwitness._io.errors import InputError
from earwitness._io.files import write_bytes
from earwitness._io.machine import available_cores
from earwitness._io.progress import progress
from earwitness.acoustics.audio import read_audio, read_header
from earwitness.acoustics.signals import fitted_to
from earwitness.model.spectrogram import MelScale
from earwitness.seld import grid
from earwitness.seld.ambisonics import as_n3d, convention_of
from earwitness.seld.config import FeatureConfig
from earwitness.seld.layout import Format

MAX_DURATION_S = 24 * 3600
DB_PER_UNIT = 20
_HOP = grid.SAMPLING_RATE // grid.FRAME_RATE
_FLOOR = np.float32(1e-13)  # about the noise of 16-bit audio
_TYPICAL_DB = -85
SILENCE = (10 * np.log10(_FLOOR) - _TYPICAL_DB) / DB_PER_UNIT
_FRAMES_AT_ONCE = 32  # few enough to stay in the processor's cache
_CHECKSUM_BYTES = 32


def count_frames(path: Path) -> int:
    channels, duration_s = read_header(path)
    if channels != 4:
        raise InputError(f"'{path}' needs four channels, of ambisonics or of microphones, but has {channels}.")
    if duration_s > MAX_DURATION_S:
        raise InputError(f"'{path}' is longer than the limit of {MAX_DURATION_S // 3600} hours.")
    return int(np.ceil(round(duration_s * grid.FRAME_RATE, 6)))


def read_frames(path: Path, first: int, frames: int, convention: str = "n3d") -> np.ndarray:
    """The audio of some frames, with half a frame of context at each end. Beyond the file lies silence."""
    before = min(first, 1)
    audio = read_audio(path, grid.SAMPLING_RATE, (first - before) / grid.FRAME_RATE, (frames + 2) / grid.FRAME_RATE)
    audio = audio[:, _HOP // 2 :] if before else np.pad(audio, [(0, 0), (_HOP // 2, 0)])
    return fitted_to(as_n3d(audio, convention), (frames + 1) * _HOP)


def extract(audio: np.ndarray, config: FeatureConfig, format: Format) -> np.ndarray:
    scale = MelScale(grid.SAMPLING_RATE, _HOP, config.bands, config.lowest_hz, config.highest_hz)
    frames = audio.shape[1] // _HOP - 1
    features = np.empty((frames, config.planes(format), config.bands), np.float32)
    for first in range(0, frames, _FRAMES_AT_ONCE):
        spectra = scale.spectra(audio[:, first * _HOP : (first + _FRAMES_AT_ONCE + 1) * _HOP])
        power = scale.power(spectra) + _FLOOR
        planes = [(10 * np.log10(power) - _TYPICAL_DB) / DB_PER_UNIT]
        if config.phase == "mel":
            planes.append(scale.pooled(np.angle(spectra)))
        elif config.phase == "relative" and format == "mic":
            planes.append(scale.coherence(spectra, power))
        elif config.phase == "relative":
            # Intensity over energy: a unit vector for a lone plane wave, and short in a diffuse field.
            energy = (power[0] + power[1:].mean(axis=0)) * np.float32(np.sqrt(3) / 2)
            planes.append(scale.pooled((spectra[1:] * spectra[0].conj()).real) / energy)
        features[first : first + _FRAMES_AT_ONCE] = np.concatenate(planes).swapaxes(0, 1)
    return features


def cached(audio: Mapping[Path, str], frames: int, config: FeatureConfig, format: Format, folder: Path) -> list[Path]:
    """A file of features, cut or padded to `frames`, for each recording in a mapping to their checksums.

    A file ends in a checksum of its own, which NumPy passes over. One that is damaged is made again.
    """
    recipe = (version("earwitness"), frames, config, format)

    def store(path: Path) -> Path:
        key = hashlib.sha256(repr((audio[path], recipe)).encode()).hexdigest()
        target = folder / f"{path.stem}-{key[:16]}.npy"
        content = target.read_bytes() if target.is_file() else b""
        if hashlib.sha256(content[:-_CHECKSUM_BYTES]).digest() != content[-_CHECKSUM_BYTES:]:
            heard = read_frames(path, 0, frames, convention_of(path, format))
            np.save(encoded := io.BytesIO(), extract(heard, config, format).astype(np.float16))
            write_bytes(target, encoded.getvalue() + hashlib.sha256(encoded.getvalue()).digest())
        return target

    stored = []
    with (
        threadpool_limits(1, user_api="blas"),
        ThreadPoolExecutor(min(available_cores(), 8)) as pool,
        progress("Features", len(audio)) as advance,
    ):
        for target in pool.map(store, audio):
            stored.append(target)
            advance()
    return stored
