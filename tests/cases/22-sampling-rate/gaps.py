"""The summed response of the cochlea to equal tones from 4 to 20 kHz, in dB below the best."""

import numpy as np

from earwitness.model import cochlea
from earwitness.model.config import load_config

config = load_config("48k.toml")
rate, tones = config.sampling_rate, np.arange(4000, 20_001, 100)
audio = np.sin(2 * np.pi * tones[:, None, None] * np.arange(rate // 5) / rate).repeat(2, axis=1)
bands = cochlea.analyse(np.fft.rfft(audio).astype(np.complex64), rate // 10, config.ear, rate)
level = 10 * np.log10(bands.power.sum(axis=(1, 2, 3)) + 1e-30)
print(f"{np.sum(level < level.max() - 60)} of {len(tones)} tones are over 60 dB down")
