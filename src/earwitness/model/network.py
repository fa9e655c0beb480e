"""The two-ear, two-branch GRU of Busser (2022)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from earwitness.model.config import Config, NetworkConfig
from earwitness.model.ear import Ear
from earwitness.model.recurrence import run_gru


class Output(NamedTuple):
    """Logits for directions and categories, and the pooled state of the "what" branch."""

    where: Tensor
    what: Tensor
    features: Tensor


class _Layer(nn.Module):
    def __init__(self, inputs: int, width: int, depth: int, config: NetworkConfig) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, width)
        self.norm = nn.LayerNorm(width) if config.layer_norm else nn.Identity()
        self.dropout = nn.Dropout(config.dropout[min(depth, len(config.dropout) - 1)])
        self.residual = config.residual and inputs == width

    def forward(self, sequence: Tensor) -> Tensor:
        states = run_gru(self.gru, sequence)
        return self.dropout(self.norm(states + sequence if self.residual else states))


def _stack(inputs: int, widths: Sequence[int], depth: int, config: NetworkConfig) -> nn.Sequential:
    sizes = zip([inputs, *widths[:-1]], widths, strict=True)
    return nn.Sequential(*(_Layer(a, b, depth + index, config) for index, (a, b) in enumerate(sizes)))


class BinauralGRU(nn.Module):
    """A GRU for each ear, a shared one that also hears the brainstem, then "what" and "where" branches."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = plan = config.network
        ear = Ear(config.ear, config.sampling_rate)
        monaural, binaural = ear.sizes
        self.left, self.right = (_stack(monaural, plan.ear_widths, 0, plan) for _ in range(2))
        joined = plan.ear_widths[-1] * (2 if plan.join_ears == "features" else 1)
        self.brainstem = None
        if binaural:
            width = plan.brainstem_width
            self.brainstem = nn.Sequential(nn.Linear(binaural, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
            joined += width
        depth = len(plan.ear_widths)
        self.shared = _stack(joined, plan.shared_widths, depth, plan)
        depth += len(plan.shared_widths)
        self.what = _stack(plan.shared_widths[-1], plan.what_widths, depth, plan)
        self.where = _stack(plan.shared_widths[-1], plan.where_widths, depth, plan)
        steps = ear.frames(config.samples) * (2 if plan.join_ears == "time" else 1)
        pooled = steps if plan.pooling == "flatten" else 2
        self.what_dropout = nn.Dropout(plan.what_dropout)
        self.what_output = nn.Linear(pooled * plan.what_widths[-1], len(config.categories))
        self.where_output = nn.Linear(pooled * plan.where_widths[-1], len(config.azimuths_deg))
        nn.init.constant_(self.where_output.bias, -2.5)  # most directions are silent

    def forward(self, ears: Tensor, brainstem: Tensor) -> Output:
        """Hear `[batch, 2, frames, n]` and `[batch, frames, n]`."""
        left, right = ears.permute(1, 2, 0, 3).contiguous()
        streams = [self.left(left), self.right(right)]
        if self.brainstem is not None:
            streams.append(self.brainstem(brainstem.transpose(0, 1).contiguous()))
        shared = self.shared(torch.cat(streams, dim=-1 if self.config.join_ears == "features" else 0))
        features, place = self._pooled(self.what(shared)), self._pooled(self.where(shared))
        with torch.autocast("cpu", enabled=False):
            return Output(self.where_output(place), self.what_output(self.what_dropout(features)), features)

    def _pooled(self, sequence: Tensor) -> Tensor:
        if self.config.pooling == "flatten":
            return sequence.transpose(0, 1).flatten(1).float()
        return torch.cat([sequence.mean(dim=0), sequence.amax(dim=0)], dim=-1).float()
