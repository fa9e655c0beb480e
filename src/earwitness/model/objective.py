"""What a binaural network is asked to learn: batches of features with their targets, and the loss."""

import numpy as np
import pandas as pd
import torch
from scipy import fft
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from earwitness import space
from earwitness._io.seeds import generator
from earwitness.acoustics.impairments import impair
from earwitness.listeners.protocol import MASS_OF_A_SOURCE
from earwitness.model.config import Config
from earwitness.model.ear import Ear
from earwitness.model.resnet import build_network
from earwitness.model.world import World

Batch = dict[str, Tensor]


def direction_targets(azimuths_deg: np.ndarray, grid_deg: np.ndarray, blur_deg: float) -> np.ndarray:
    """`[batch, grid]`. Blurred sources all have the same mass, also at the ends of the grid."""
    distance = np.abs(space.difference(azimuths_deg[..., None], grid_deg))
    if not blur_deg:
        return (space.nearest(azimuths_deg, grid_deg)[..., None] == grid_deg).any(axis=1).astype(np.float32)
    bumps = np.exp(-0.5 * (distance**2 - distance.min(axis=-1, keepdims=True) ** 2) / blur_deg**2)
    bumps *= MASS_OF_A_SOURCE / bumps.sum(axis=-1, keepdims=True)
    return np.nansum(bumps, axis=1).clip(0, 1).astype(np.float32)


class Batches(torch.utils.data.Dataset[Batch]):
    """The numbered batches of one split of a world, as the ear passes them on."""

    def __init__(self, world: World, split: str, dtype: torch.dtype = torch.float32) -> None:
        self.world, self.split, self.dtype = world, split, dtype
        self._ear = Ear(world.config.ear_in_training, world.config.sampling_rate)
        kinds, names = pd.factorize(world.clips["category"] + "/" + world.clips["kind"])
        self.kinds = len(names)
        categories = pd.Index(world.config.categories).get_indexer(world.clips["category"])
        # A last row of zeros answers to -1, which stands for no clip.
        self._labels = {
            name: np.vstack([np.eye(count, dtype=np.float32)[codes], np.zeros(count, np.float32)])
            for name, codes, count in [("what", categories, len(world.config.categories)), ("kind", kinds, len(names))]
        }

    def __getitem__(self, number: int) -> Batch:
        config = self.world.config
        scenes = self.world.scenes(self.split, number)
        trials = generator(config.seed, "ear", self.split, number).integers(2**62, size=(len(scenes.spectra), 1))
        seeds = trials * np.array([1, 0])
        if config.impairments:
            audio = fft.irfft(scenes.spectra)[..., : scenes.samples]
            periphery = self._ear.receive(impair(config.impairments, audio, config.sampling_rate, seeds))
        else:
            periphery = self._ear.receive_spectra(scenes.spectra, scenes.samples)
        features = self._ear.encode(periphery, seeds, config.seed)
        targets = {name: labels[scenes.clips].max(axis=1) for name, labels in self._labels.items()}
        targets["where"] = direction_targets(scenes.azimuths_deg, config.azimuths_deg, config.training.target_blur_deg)
        return {
            **{name: torch.from_numpy(value).to(self.dtype) for name, value in features._asdict().items()},
            **{name: torch.from_numpy(value) for name, value in targets.items()},
        }


def blank_batch(config: Config, dtype: torch.dtype, size: int | None = None) -> Batch:
    """Zeros in the shapes of a real batch, for timing and sizing a network."""
    ear, size = Ear(config.ear, config.sampling_rate), size or config.training.batch_size
    frames, (monaural, binaural) = ear.frames(config.samples), ear.sizes
    widths = {"what": len(config.categories), "kind": 1, "where": len(config.azimuths_deg)}
    features = {"ears": torch.zeros(size, 2, frames, monaural), "brainstem": torch.zeros(size, frames, binaural)}
    return {name: each.to(dtype) for name, each in features.items()} | {
        name: torch.zeros(size, n) for name, n in widths.items()
    }


class Objective(nn.Module):
    """Weighted binary cross-entropy. The finer kinds of sound are a second target, used in training only."""

    def __init__(self, config: Config, kinds: int) -> None:
        super().__init__()
        self.training_config = config.training
        self.network = build_network(config)
        self.kind_output = nn.Linear(self.network.what_output.in_features, kinds)
        nn.init.constant_(self.kind_output.bias, -4.0)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        settings = self.training_config
        with torch.autocast("cpu", enabled=batch["ears"].dtype == torch.bfloat16):
            output = self.network(batch["ears"], batch["brainstem"])
        natural = batch["what"].amax(dim=1)
        natural = natural / natural.sum().clamp(min=1)
        where = cross_entropy(output.where, batch["where"])
        what = natural @ cross_entropy(output.what, batch["what"], reduction="none").mean(dim=1)
        loss = settings.where_weight * where + what
        if self.training and settings.kind_weight:
            kind = cross_entropy(self.kind_output(output.features), batch["kind"], reduction="none")
            loss = loss + settings.kind_weight * natural @ kind.sum(dim=1)
        return {"loss": loss, "where": where, "what": what}
