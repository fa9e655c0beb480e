"""Playing scenes to listeners: each is rendered once, however many listeners hear it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
from threadpoolctl import threadpool_limits

from earwitness._io.machine import available_cores
from earwitness.acoustics.renderer import Renderer
from earwitness.acoustics.scene import Scene
from earwitness.listeners.protocol import Listener, Percept
from earwitness.space import Directions

_BATCH_S = 96.0  # of audio
_one_at_a_time = threading.Lock()


def hear(listener: Listener, audio: np.ndarray, seeds: np.ndarray) -> Percept:
    """Hear sounds of any length.

    One longer than the listener's window is taken in windows that overlap by at least half, and the
    percepts are averaged, each weighted by its window's RMS pressure.
    """
    window = round((listener.window_s or 0) * listener.sampling_rate)
    if not window or audio.shape[-1] <= window:
        return listener.hear(audio, seeds)
    extra = audio.shape[-1] - window
    starts = np.linspace(0, extra, 1 + -(-2 * extra // window)).round().astype(int)
    group = max(1, round(_BATCH_S * listener.sampling_rate) // (window * len(audio)))
    percepts, weights = [], []
    for first in range(0, len(starts), group):
        windows = np.concatenate([audio[..., start : start + window] for start in starts[first : first + group]])
        percepts.append(listener.hear(windows, np.tile(seeds, (len(windows) // len(audio), 1))))
        weights.append(np.sqrt(np.einsum("bes,bes->b", windows, windows)))
    shares = np.concatenate(weights).reshape(len(starts), -1) + 1e-30
    shares /= shares.sum(axis=0)

    def average(values: np.ndarray) -> np.ndarray:
        return np.einsum("wb,wb...->b...", shares, values.reshape(*shares.shape, *values.shape[1:]))

    parts = Percept.combine(percepts, np.concatenate).parts()
    if (azimuth := parts.pop("azimuth_deg", None)) is not None:
        azimuth = Directions.from_vectors(average(Directions(azimuth).vectors)).azimuth_deg
    return Percept(azimuth, **{name: average(values) for name, values in parts.items()})


def _batches(scenes: Sequence[Scene]) -> Iterator[range]:
    start, seconds = 0, 0.0
    for index, scene in enumerate(scenes):
        seconds += max([0.4, *(source.onset_s + (source.duration_s or 3) for source in scene.sources)])
        if seconds >= _BATCH_S or index + 1 == len(scenes):
            yield range(start, index + 1)
            start, seconds = index + 1, 0.0


def play(
    scenes: Sequence[Scene],
    seeds: np.ndarray,
    listeners: Sequence[Listener],
    renderer: Callable[[int, str | None], Renderer],
    advance: Callable[[int], None] = lambda _: None,
) -> list[Percept]:
    """Each listener's percept of all the scenes. `seeds` is `[scenes, 2]`, as `Listener.hear` takes it."""
    renderings = dict.fromkeys((listener.sampling_rate, listener.head) for listener in listeners)

    def work(batch: range) -> list[Percept]:
        percepts: dict[int, Percept] = {}
        for rate_and_head in renderings:
            by_length: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
            for index in batch:
                sound = renderer(*rate_and_head).render(scenes[index], *seeds[index])
                by_length[sound.shape[-1]][index] = sound
            order = np.argsort([index for sounds in by_length.values() for index in sounds])
            parts = defaultdict(list)
            for sounds in by_length.values():
                audio = np.stack(list(sounds.values()))
                audio.flags.writeable = False
                for number, listener in enumerate(listeners):
                    if (listener.sampling_rate, listener.head) == rate_and_head:
                        with nullcontext() if listener.thread_safe else _one_at_a_time:
                            parts[number].append(hear(listener, audio, seeds[list(sounds)]))
            for number, heard in parts.items():
                percepts[number] = Percept.combine(heard, np.concatenate)[order]
        advance(len(batch))
        return [percepts[number] for number in range(len(listeners))]

    pool = ThreadPoolExecutor(min(available_cores(), 4))
    try:
        with threadpool_limits(1, user_api="blas"):
            batches = list(pool.map(work, _batches(scenes)))
    finally:
        pool.shutdown(cancel_futures=True)
    return [Percept.combine(heard, np.concatenate) for heard in zip(*batches, strict=True)]
