"""Sources placed in space, in the frequency domain."""

from collections.abc import Iterable

import numpy as np
from scipy import fft


def transform_length(samples: int, sampling_rate: int) -> int:
    """A quick FFT length that holds `samples`, in whole milliseconds as the cochlea needs."""
    step = sampling_rate // 1000 if sampling_rate % 1000 == 0 else 1
    blocks = -(-samples // (step * 32))
    return fft.next_fast_len(blocks, real=True) * step * 32


def mix(sources: Iterable[tuple[np.ndarray, np.ndarray]], ears: np.ndarray) -> None:
    """Add sources to the `[2, bins]` spectrum `ears`: each is its spectrum and its two transfer functions."""
    for spectrum, transfer in sources:
        ears += transfer * spectrum
