"""Random generators that depend on their purpose alone, never on what was drawn before."""

import zlib

import numpy as np


def generator(*keys: int | str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(k.encode()) if isinstance(k, str) else int(k) for k in keys])
