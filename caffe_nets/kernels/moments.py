"""The mean and covariance of a map's channels, from which those of any 1 x 1 convolution of it follow."""

from typing import Any

import torch
from torch import Tensor

_VALUES_AT_ONCE = {"cpu": 2**21, "cuda": 2**25}  # in float32


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Of N x C x H x W, in float32. The backward pass keeps nothing but x."""
    return _Moments.apply(x.contiguous(memory_format=torch.channels_last))


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        rows = x.permute(0, 2, 3, 1).flatten(1, 2)
        near = rows[:, ::64].float().mean((0, 1))  # sums about a point near the mean do not cancel
        first, second = torch.zeros_like(near), near.new_zeros(len(near), len(near))
        for part in rows.split(max(_VALUES_AT_ONCE[x.device.type] // rows[0].numel(), 1)):
            centred = part.to(torch.float32, copy=True)
            centred.flatten(1).sub_(near.repeat(rows.shape[1]))  # broadcasting over a few channels is slow
            first += (centred.new_ones(len(part), 1, rows.shape[1]) @ centred).sum((0, 1))
            second += (centred.mT @ centred).sum(0)
        ctx.count = rows.shape[0] * rows.shape[1]
        offset = first / ctx.count
        ctx.save_for_backward(x, mean := near + offset)
        return mean, second / ctx.count - offset[:, None] * offset

    @staticmethod
    def backward(ctx: Any, by_mean: Tensor, by_covariance: Tensor) -> Tensor:
        x, mean = ctx.saved_tensors
        weight = (by_covariance + by_covariance.T) / ctx.count
        bias = by_mean / ctx.count - weight @ mean
        return torch.conv2d(x, weight[:, :, None, None].to(x.dtype), bias.to(x.dtype))
