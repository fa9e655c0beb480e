"""A GRU layer that trains quickly on a CPU.

Autograd through `nn.GRU` makes a small weight update at every step. Here the steps only pass the
state's gradient back, and each weight's gradient is one large product over all steps.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, drive: Tensor, weight: Tensor, candidate_bias: Tensor) -> Tensor:
        steps, batch, width = len(drive), drive.shape[1], weight.shape[1]
        transposed = weight.T.contiguous()
        states = drive.new_zeros(steps + 1, batch, width)
        gates = drive.new_empty(steps, batch, 2 * width)
        recurrents, candidates = drive.new_empty(2, steps, batch, width)
        drives = drive.split([2 * width, width], dim=-1)
        views = (states[:-1], states[1:], gates, *gates.chunk(2, dim=-1), recurrents, candidates, *drives)
        for state, following, gate, reset, update, recurrent, candidate, to_gate, to_candidate in zip(
            *views, strict=True
        ):
            from_state = state @ transposed
            torch.add(to_gate, from_state[:, : 2 * width], out=gate).sigmoid_()
            torch.add(from_state[:, 2 * width :], candidate_bias, out=recurrent)
            torch.addcmul(to_candidate, reset, recurrent, out=candidate).tanh_()
            torch.lerp(candidate, state, update, out=following)
        ctx.save_for_backward(weight, states, gates, recurrents, candidates)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, states, gates, recurrents, candidates = ctx.saved_tensors
        steps, batch, width = candidates.shape
        reset, update = gates.chunk(2, dim=-1)
        # How each pre-activation moves the next state is known for all steps at once.
        by_candidate = torch.ops.aten.tanh_backward(1 - update, candidates)
        slopes = candidates.new_empty(steps, batch, 3, width)
        torch.ops.aten.sigmoid_backward.grad_input(by_candidate * recurrents, reset, grad_input=slopes[:, :, 0])
        torch.ops.aten.sigmoid_backward.grad_input(states[:-1] - candidates, update, grad_input=slopes[:, :, 1])
        torch.mul(by_candidate, reset, out=slopes[:, :, 2])
        totals = gradients[0].clone(memory_format=torch.contiguous_format)
        total, slope, kept = totals.unbind(), slopes.unbind(), update.unbind()
        for step in range(steps - 1, -1, -1):
            through_weights = slope[step].mul_(total[step][:, None]).view(batch, -1)
            if step:
                total[step - 1].addcmul_(total[step], kept[step]).add_(through_weights @ weight)
        weight_gradient = slopes.view(-1, 3 * width).T @ states[:-1].reshape(-1, width)
        bias_gradient = slopes[:, :, 2].sum(dim=(0, 1))
        torch.mul(totals, by_candidate, out=slopes[:, :, 2])
        return slopes.view(steps, batch, -1), weight_gradient, bias_gradient


def run_gru(gru: nn.GRU, sequence: Tensor) -> Tensor:
    """What `gru(sequence)[0]` gives for `[steps, batch, features]`, in the precision of `sequence`."""
    if sequence.device.type != "cpu":
        return gru(sequence)[0]
    input_weight, state_weight, input_bias, state_bias = (each.to(sequence.dtype) for each in gru.parameters())
    gate_bias, candidate_bias = state_bias.split([2 * gru.hidden_size, gru.hidden_size])
    bias = input_bias + torch.cat([gate_bias, torch.zeros_like(candidate_bias)])
    return _Recurrence.apply(nn.functional.linear(sequence, input_weight, bias), state_weight, candidate_bias)
