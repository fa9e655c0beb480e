"""Decoded sounds, from which audible stretches are drawn."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from earwitness._io.errors import InputError
from earwitness.acoustics.audio import read_mono

MAX_SAMPLES = 4_000_000_000  # 69 hours at 16 kHz, in 8 GB
_HOP_S = 0.02


class Clip:
    """A mono sound, held as 16-bit integers to halve the memory that a corpus takes."""

    def __init__(self, signal: np.ndarray, sampling_rate: int) -> None:
        peak = float(np.abs(signal).max())
        self.samples = (signal * (32767 / peak if peak else 0)).astype(np.int16)
        self._hop = round(_HOP_S * sampling_rate)
        blocks = np.add.reduceat(np.square(signal, dtype=float), np.arange(0, len(signal), self._hop))
        self._energy = np.concatenate([[0], np.cumsum(blocks)])

    def window(self, samples: int, place: float | None = None) -> np.ndarray:
        """A stretch of at most `samples`, since many clips are mostly silence.

        By default the most energetic one. `place`, from 0 to 1, picks among those with at least a
        third of that energy.
        """
        hops = max(1, samples // self._hop)
        start = 0
        if len(self.samples) > samples:
            energy = self._energy[hops:] - self._energy[:-hops]
            first = energy.argmax()
            if place is not None:
                (audible,) = (energy >= energy[first] / 3).nonzero()
                first = audible[min(int(place * len(audible)), len(audible) - 1)]
            start = int(first) * self._hop
        return self.samples[start : start + samples].astype(np.float32)


def load_clip(path: Path, sampling_rate: int) -> Clip:
    signal = read_mono(path, sampling_rate)
    if not signal.any():
        raise InputError(f"'{path}' is silent, so it cannot be a source.")
    return Clip(signal, sampling_rate)


def load_clips(paths: Sequence[Path], sampling_rate: int) -> list[Clip]:
    clips: list[Clip] = []
    total = 0
    with ThreadPoolExecutor(4) as pool:
        for clip in pool.map(lambda path: load_clip(path, sampling_rate), paths):
            total += len(clip.samples)
            if total > MAX_SAMPLES:
                pool.shutdown(cancel_futures=True)
                raise InputError(f"The sounds exceed the limit of {MAX_SAMPLES // sampling_rate // 3600} hours.")
            clips.append(clip)
    return clips
