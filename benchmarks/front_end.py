"""Rendering plus front end, beside `scipy.signal.fftconvolve` plus the `gammatone` package.

Both turn two 1 s recordings in a room into 32 bands for each ear, on one core. The baseline stops at frame
powers; ours goes on to all the features that the network receives, internal noise included.
"""

import numpy as np
import torch
from gammatone.filters import centre_freqs, erb_filterbank, make_erb_filters
from scipy.signal import fftconvolve
from threadpoolctl import threadpool_limits
from timing import best_rate

import earwitness as ew
from earwitness.acoustics.corpus import load_corpus
from earwitness.model.config import load_config
from earwitness.model.objective import Batches
from earwitness.model.random_world import RandomWorld

torch.set_num_threads(1)
threadpool_limits(1)
world = {
    "heads": ["kemar"],
    "environments": 8,
    "room_share": 1,
    "source_counts": [0, 1],
    "short_share": 0,
    "background_share": 0,
}
config = load_config("reference", {"world": world})
batches = Batches(RandomWorld(config, load_corpus("starter")), "train")

responses = ew.Room().impulse_responses(ew.load_head(), np.array([-30.0, 50.0]), 0.0, 16_000, longest_s=0.25)
sounds = np.random.default_rng(0).standard_normal((2, 1, 16_000)).astype(np.float32)
filters = make_erb_filters(16_000, centre_freqs(16_000, 32, 80))


def baseline(_):
    ears = fftconvolve(sounds, responses, axes=-1).sum(axis=0)[:, :16_000]
    return [np.square(erb_filterbank(ear, filters)).reshape(32, 25, -1).mean(axis=-1) for ear in ears]


ours, theirs = best_rate(batches.__getitem__, 5) * config.training.batch_size, best_rate(baseline, 20)
print(f"earwitness {ours:.0f} scenes/s; fftconvolve + gammatone {theirs:.1f} scenes/s; ratio {ours / theirs:.1f}")
