"""Random numbers as a pure function of a key and a position, so that a pass can be repeated, traced or moved."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_ODD = (0x2C1B3C6D, 0x297A2D39, 0x5851F42D)


def _mixed(x: Tensor) -> Tensor:
    """Scrambles 32-bit integers in place, one to one."""
    for factor in _ODD[:2]:
        x.mul_(factor).bitwise_xor_((x >> 15).bitwise_and_(2**17 - 1))
    return x.mul_(_ODD[2])


def uniform(shape: Sequence[int], seed: int, number: int | Tensor, device: torch.device) -> Tensor:
    """From 0 to below 1. `seed` has 31 bits, and `number` says which draw this is."""
    key = _mixed(_mixed(torch.as_tensor(number).to(torch.int32, copy=True)).bitwise_xor_(seed))
    bits = _mixed(torch.arange(math.prod(shape), dtype=torch.int32, device=device).bitwise_xor_(key))
    return (bits >> 8).float().mul_(2.0**-24).add_(0.5).view(tuple(shape))
