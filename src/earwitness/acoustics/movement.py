"""Sound whose path to the ears changes while it plays."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from earwitness.acoustics.scene import Source


def yaw_at(turn_deg: Sequence[float] | None, shares: np.ndarray) -> np.ndarray:
    """The head's yaw at shares of a scene's length. It turns steadily between the given moments, and then rests."""
    return np.interp(shares, np.linspace(0, 1, len(turn_deg)), turn_deg) if turn_deg else np.zeros(np.shape(shares))


def poses(
    source: Source, start: int, stop: int, turn_deg: Sequence[float] | None, scene_samples: int, step_deg: float
) -> tuple[np.ndarray, np.ndarray]:
    """Samples from `start` to `stop`, no more than `step_deg` of movement apart, and `[samples, 3]` poses.

    A pose is the source's azimuth and elevation as seen from the head, and the head's yaw.
    """
    corners = np.unique([start, stop, *np.linspace(0, scene_samples, len(turn_deg or ())).clip(start, stop)])
    moved = np.outer((corners - start) / (stop - start), source.move_deg or (0, 0))
    yaw = yaw_at(turn_deg, corners / scene_samples)
    steps = np.ceil((np.abs(np.diff(yaw)) + np.linalg.norm(np.diff(moved, axis=0), axis=1)) / step_deg - 1e-9)
    ends = np.append(0, steps.clip(1).cumsum())
    track = (corners, source.azimuth_deg + moved[:, 0] - yaw, source.elevation_deg + moved[:, 1], yaw)
    moments, *pose = (np.interp(np.arange(ends[-1] + 1), ends, each) for each in track)
    samples, first = np.unique(moments.round().astype(int), return_index=True)
    return samples, np.column_stack(pose)[first].round(2) + 0.0


def convolved_along(
    wave: np.ndarray, samples: np.ndarray, track: np.ndarray, response: Callable[..., np.ndarray], ears: np.ndarray
) -> None:
    """Add a wave to `[2, samples]`, through a response that glides from each pose's to the next: so nothing clicks."""
    for index, pose in enumerate(track.tolist()):
        near = samples[max(0, index - 1) : index + 2]
        share = np.interp(np.arange(near[0], near[-1]), near, near == samples[index]).astype(np.float32)
        taps = response(*pose)
        length = len(share) + taps.shape[-1]
        size = fft.next_fast_len(length, real=True)
        heard = fft.irfft(fft.rfft(wave[near[0] : near[-1]] * share, size) * fft.rfft(taps, size), size)
        ears[:, near[0] : near[0] + length] += heard[:, : min(length, ears.shape[-1] - near[0])]
