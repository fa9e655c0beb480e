"""A model that gives, frame by frame, the probability of each class or of each direction."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import embedding

from earwitness.model.resnet import ResNetRNN
from earwitness.model.trainer import Batch
from earwitness.seld import grid
from earwitness.seld.config import SystemConfig, Task
from earwitness.seld.features import SILENCE

_SEQUENCES_AT_ONCE = 24


class FrameNetwork(nn.Module):
    def __init__(self, config: SystemConfig, task: Task, classes: int) -> None:
        super().__init__()
        part = config.part(task)
        self.planes, self.outputs = part.features.planes(config.format), classes if task == "detection" else grid.CELLS
        self._sequence = config.sequence_frames
        self.trunk = ResNetRNN(self.planes, part.features.bands, part.network)
        # A step that stands for several frames answers for each of them.
        self.output = nn.Linear(self.trunk.width, self.outputs * part.network.stem_stride[0])
        nn.init.constant_(self.output.bias, -np.log(self.outputs))

    def forward(self, features: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        """From `[batch, planes, frames, bands]` to logits, `[batch, frames, outputs]`."""
        with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
            logits = self.output(self.trunk(features.to(dtype)))
        return logits.transpose(0, 1).reshape(len(features), -1, self.outputs).float()

    @torch.no_grad()
    def probabilities(self, features: np.ndarray, dtype: torch.dtype = torch.float32) -> np.ndarray:
        """`[frames, outputs]` for any number of frames, from sequences that overlap by half and are cross-faded."""
        frames, half = len(features), self._sequence // 2
        halves = max(2, -(-frames // half))
        padded = torch.zeros(halves * half, self.planes, features.shape[2])
        padded[:frames], padded[frames:, :4] = torch.tensor(features[:, : self.planes]), float(SILENCE)
        sequences = padded.to(self.output.weight.device).unfold(0, 2 * half, half).transpose(2, 3)
        heard = torch.cat([self(some, dtype).sigmoid_().cpu() for some in sequences.split(_SEQUENCES_AT_ONCE)])
        fade = (torch.arange(half)[:, None] + 0.5) / half
        joined = torch.lerp(heard[:-1, half:], heard[1:, :half], fade).flatten(0, 1)
        return torch.cat([heard[0, :half], joined, heard[-1, half:]])[:frames].numpy()


class Objective(nn.Module):
    """Binary cross-entropy, in which a missed target may weigh more than a false one."""

    targets: Tensor

    def __init__(self, config: SystemConfig, task: Task, classes: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self._dtype = FrameNetwork(config, task, classes), dtype
        self._settings = settings = config.part(task).training
        targets = np.eye(self.network.outputs)
        if task == "direction" and settings.target_blur_deg:
            targets = np.exp(-0.5 * (grid.DISTANCES_DEG / settings.target_blur_deg) ** 2)
        # A first row of zeros stands for no source.
        self.register_buffer("targets", torch.tensor(np.pad(targets, [(1, 0), (0, 0)])).float(), persistent=False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.network(batch["features"], self._dtype)
        targets = reduce(torch.maximum, (embedding(each, self.targets) for each in batch["targets"].add(1).unbind(2)))
        weight = logits.new_tensor(self._settings.positive_weight)
        return {"loss": cross_entropy(logits, targets, pos_weight=weight) * self.network.outputs}
