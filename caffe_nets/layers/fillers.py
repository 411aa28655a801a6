"""The starting values of learned blobs."""

import math
from collections.abc import Callable

import torch
from torch import Generator, Tensor

from caffe_nets.errors import LayerError, nearest, require
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import Shape

Filler = pb.FillerParameter


def _fan(blob: Tensor, filler: Filler) -> float:
    fan_in, fan_out = (blob.numel() / size for size in (*blob.shape, 1, 1)[:2])
    fans = {Filler.FAN_IN: fan_in, Filler.FAN_OUT: fan_out, Filler.AVERAGE: (fan_in + fan_out) / 2}
    return fans[filler.variance_norm]


def _constant(blob: Tensor, filler: Filler, rng: Generator) -> Tensor:
    if not filler.cycle:
        return blob.fill_(filler.value)
    require(blob.numel() % len(filler.cycle) == 0, "the length of a filler's cycle must divide its blob")
    return torch.tensor(list(filler.cycle)).repeat(blob.numel() // len(filler.cycle)).view_as(blob)


def _gaussian(blob: Tensor, filler: Filler, rng: Generator) -> Tensor:
    blob.normal_(filler.mean, filler.std, generator=rng)
    if filler.sparse >= 0:
        blob *= torch.rand(blob.shape, generator=rng) < filler.sparse / len(blob)
    return blob


def _xavier(blob: Tensor, filler: Filler, rng: Generator) -> Tensor:
    limit = math.sqrt(3 / _fan(blob, filler))
    return blob.uniform_(-limit, limit, generator=rng)


def _positive_unitball(blob: Tensor, filler: Filler, rng: Generator) -> Tensor:
    rows = blob.uniform_(generator=rng).view(len(blob), -1)
    return (rows / rows.sum(1, keepdim=True)).view_as(blob)


def _bilinear(blob: Tensor, filler: Filler, rng: Generator) -> Tensor:
    """Caffe 1.0's form, from which BVLC master departs for kernels of 2, 3, 6 and 7."""
    require(blob.ndim == 4 and blob.shape[2] == blob.shape[3], "the bilinear filler needs a square 2-D kernel")
    factor = math.ceil(blob.shape[3] / 2)
    centre = (2 * factor - 1 - factor % 2) / (2 * factor)
    tent = 1 - (torch.arange(blob.shape[3]) / factor - centre).abs()
    return blob.copy_(torch.outer(tent, tent))


FILLERS: dict[str, Callable[[Tensor, Filler, Generator], Tensor]] = {
    "constant": _constant,
    "uniform": lambda blob, filler, rng: blob.uniform_(filler.min, filler.max, generator=rng),
    "gaussian": _gaussian,
    "xavier": _xavier,
    "msra": lambda blob, filler, rng: blob.normal_(0, math.sqrt(2 / _fan(blob, filler)), generator=rng),
    "positive_unitball": _positive_unitball,
    "bilinear": _bilinear,
}


def fill(shape: Shape, filler: Filler, rng: Generator) -> Tensor:
    """A new CPU tensor, so that a seed gives the same weights on every device."""
    if filler.type not in FILLERS:
        raise LayerError(f"unknown filler '{filler.type}'. {nearest(filler.type, FILLERS)}")
    require(filler.std >= 0, "a filler's std cannot be negative")
    require(filler.type != "uniform" or filler.min <= filler.max, "a filler's min is above its max")
    blob = torch.empty(shape, dtype=torch.float32)
    return FILLERS[filler.type](blob, filler, rng) if blob.numel() else blob
