"""Reading and writing sound files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from earwitness._io.errors import InputError
from earwitness._io.files import write_bytes

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".w64")
MAX_DURATION_S = 2 * 3600
_QUANTUM = {"PCM_S8": 2**-7, "PCM_U8": 2**-7, "PCM_16": 2**-15, "PCM_24": 2**-23, "PCM_32": 2**-31}
_DITHER_STEPS = 4  # from the lowest sample to the highest


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"There is no sound file '{path}'.")
    try:
        with soundfile.SoundFile(path) as file:
            if not file.frames:
                raise InputError(f"'{path}' holds no samples.")
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"Cannot read '{path}' as sound: {error.error_string.rstrip('.')}.") from None


def read_header(path: Path) -> tuple[int, float]:
    """The number of channels, and the duration in seconds."""
    with _opened(path) as file:
        return file.channels, file.frames / file.samplerate


def read_audio(path: Path, sampling_rate: int, start_s: float = 0, duration_s: float | None = None) -> np.ndarray:
    """A file, or a stretch of it, as float32 `[channels, samples]` at the rate asked for."""
    return resampled(*_read(path, start_s, duration_s), sampling_rate)


def _read(path: Path, start_s: float = 0, duration_s: float | None = None) -> tuple[np.ndarray, int]:
    with _opened(path) as file:
        rate = file.samplerate
        frames = file.frames if duration_s is None else round(duration_s * rate)
        if frames > MAX_DURATION_S * rate:
            raise InputError(f"'{path}' is longer than the limit of {MAX_DURATION_S // 3600} hours.")
        if start_s:
            file.seek(round(start_s * rate))
        samples = file.read(frames, dtype="float32", always_2d=True)
    if not len(samples):
        raise InputError(f"'{path}' holds no samples.")
    if not np.isfinite(samples).all():
        raise InputError(f"'{path}' holds samples that are NaN or infinite.")
    return samples.T, rate


def write_audio(path: Path, channels: np.ndarray, sampling_rate: int, subtype: str | None = None) -> None:
    """Encoded in memory, since libsndfile does not always tell when a disk is full."""
    encoded = io.BytesIO()
    soundfile.write(encoded, channels.T, sampling_rate, subtype, format=path.suffix[1:])
    write_bytes(path, encoded.getbuffer())


def resampled(channels: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    return np.ascontiguousarray(channels if from_rate == to_rate else soxr.resample(channels.T, from_rate, to_rate).T)


def read_mono(path: Path, sampling_rate: int, start_s: float = 0, duration_s: float | None = None) -> np.ndarray:
    channels = read_audio(path, sampling_rate, start_s, duration_s)
    return channels[0] if len(channels) == 1 else channels.mean(axis=0)


def read_binaural(path: Path, sampling_rate: int) -> tuple[np.ndarray, float]:
    """The two ears with a peak near 1, and the peak that they had in dB re full scale.

    A constant offset is removed: it is no sound, but would count towards the level. Nor is dither a sound, so
    a file that holds nothing else gives zeros.
    """
    audio, rate = _read(path)
    if len(audio) != 2:
        found = "is mono" if len(audio) == 1 else f"has {len(audio)} channels"
        raise InputError(f"'{path}' {found}, but a binaural recording needs two channels, left ear first.")
    span = max(float(ear.max()) - float(ear.min()) for ear in audio)
    if not span:
        raise InputError(f"'{path}' is silent, so there is nothing to hear.")
    for ear in audio:
        ear -= ear.mean(dtype=float)
    is_dither = span <= _DITHER_STEPS * _QUANTUM.get(soundfile.info(path).subtype, 0)
    audio /= np.inf if is_dither else span
    return resampled(audio, rate, sampling_rate), float(20 * np.log10(span / 2))


def audio_duration_s(path: Path) -> float:
    return round(read_header(path)[1], 3)


def file_version(path: Path) -> tuple[int, ...]:
    """What changes when a file is rewritten or replaced: the key for whatever is remembered of it."""
    facts = path.stat()
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
