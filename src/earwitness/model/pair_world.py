"""The thesis's world."""

import numpy as np
from scipy import fft

from earwitness._io.seeds import generator
from earwitness.acoustics import signals
from earwitness.acoustics.clips import load_clips
from earwitness.acoustics.corpus import Corpus
from earwitness.acoustics.mixing import mix
from earwitness.acoustics.pairs import PAIR_AZIMUTHS_DEG, pair_design
from earwitness.acoustics.sofa import load_head
from earwitness.model.config import Config
from earwitness.model.ear import Ear
from earwitness.model.world import Scenes


class PairWorld:
    """The thesis's fixed set of anechoic two-source scenes, split 80/20 by scene.

    Recordings therefore recur between its two parts, as they did in the thesis.
    """

    def __init__(self, config: Config, corpus: Corpus, split: str = "train") -> None:
        self.config, rate = config, config.sampling_rate
        self.clips = corpus.split(split, config.categories)
        rng = generator(config.seed, "pairs", split)
        self._azimuths, self._rows = pair_design(self.clips, config.categories, config.world.pair_repeats, rng)
        order = rng.permutation(len(self._rows))
        self._parts = dict(zip(("train", "valid"), np.split(order, [round(0.8 * len(order))]), strict=True))
        responses = load_head(config.world.heads[0]).impulse_responses(PAIR_AZIMUTHS_DEG, 0.0, rate)
        length = Ear(config.ear, rate).transform_length(config.samples, responses.shape[-1])
        self._transfers = dict(zip(PAIR_AZIMUTHS_DEG, fft.rfft(responses, length), strict=True))
        self._spectra = [
            fft.rfft(signals.at_level(clip.window(config.samples), signals.DEFAULT_LEVEL_DB), length)
            for clip in load_clips([corpus.root / path for path in self.clips["path"]], rate)
        ]

    def validation_batches(self) -> int:
        scenes = min(len(self._parts["valid"]), self.config.training.validation_scenes)
        return -(-scenes // self.config.training.batch_size)

    def scenes(self, split: str, number: int) -> Scenes:
        part, size = self._parts[split], self.config.training.batch_size
        epoch, batch = divmod(number, -(-len(part) // size))
        chosen = generator(self.config.seed, split, epoch).permutation(part)[batch * size : (batch + 1) * size]
        spectra = np.zeros((len(chosen), 2, len(self._spectra[0])), np.complex64)
        for ears, rows, azimuths in zip(spectra, self._rows[chosen], self._azimuths[chosen], strict=True):
            mix(((self._spectra[r], self._transfers[a]) for r, a in zip(rows, azimuths, strict=True)), ears)
        return Scenes(spectra, self.config.samples, self._azimuths[chosen], self._rows[chosen])
