"""The engineer's front end: mel spectrograms of level, and of the phase between channels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


class MelScale(NamedTuple):
    """Frames of two hops, and triangular bands between two frequencies."""

    sampling_rate: int
    hop: int
    bands: int
    lowest_hz: float
    highest_hz: float

    @property
    def transform_length(self) -> int:
        return 2 ** (2 * self.hop - 1).bit_length()

    @property
    def edges_hz(self) -> np.ndarray:
        """A band rises from one edge, peaks at the next, and falls to the one after."""
        return np.geomspace(self.lowest_hz + 700, self.highest_hz + 700, self.bands + 2) - 700

    def spectra(self, padded: np.ndarray) -> np.ndarray:
        """`[..., frames, bins]`, up to the highest band, of audio with half a hop of context at each end."""
        window = np.sin(np.pi * np.arange(0.5, 2 * self.hop) / (2 * self.hop)) ** 2 / self.hop
        frames = sliding_window_view(padded, 2 * self.hop, axis=-1)[..., :: self.hop, :]
        return fft.rfft(frames * window.astype(np.float32), self.transform_length)[..., : len(_filters(self))]

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """The mean in each band of real `[..., bins]` values."""
        flat = np.ascontiguousarray(values).reshape(-1, values.shape[-1])
        return (flat @ _filters(self)).reshape(*values.shape[:-1], self.bands)

    def power(self, spectra: np.ndarray) -> np.ndarray:
        return self.pooled(np.abs(spectra) ** 2)

    def coherence(self, spectra: np.ndarray, power: np.ndarray) -> np.ndarray:
        """Real, then imaginary parts of each channel's coherence with the first: `[2 (channels - 1), ...]`."""
        cross = spectra[1:] * spectra[0].conj()
        size = np.sqrt(power[1:]) * np.sqrt(power[0])
        return np.concatenate([self.pooled(cross.real) / size, self.pooled(cross.imag) / size])


@lru_cache(maxsize=16)
def _filters(scale: MelScale) -> np.ndarray:
    spacing_hz = scale.sampling_rate / scale.transform_length
    frequencies = spacing_hz * np.arange(int(scale.highest_hz / spacing_hz) + 1)[:, None]
    below, centre, above = sliding_window_view(scale.edges_hz, scale.bands)
    # A band narrower than the bins is widened to reach its neighbours, so that none is empty.
    slopes = np.maximum(np.where(frequencies < centre, centre - below, above - centre), spacing_hz)
    weights = np.maximum(1 - np.abs(frequencies - centre) / slopes, 0)
    return (weights / weights.sum(axis=0)).astype(np.float32)
