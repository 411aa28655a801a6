"""Pooling, with Caffe's rounding and divisors."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, image_shape, register, show
from caffe_nets.proto import pb

Method = pb.PoolingParameter


@dataclass(frozen=True)
class Windows:
    """The pooling windows over a map, each field as (height, width)."""

    size: Shape
    kernel: Shape
    stride: Shape
    pad: Shape
    round_up: bool = True

    def __post_init__(self) -> None:
        require(all(self.kernel + self.stride), "needs a kernel_size and a stride above 0, or global_pooling")
        require(all(p < k for p, k in zip(self.pad, self.kernel)), "pad must be smaller than the kernel")
        require(min(self.counts) > 0, f"a map of {show(self.size)} is too small for a {show(self.kernel)} kernel")

    @property
    def axes(self) -> list[tuple[int, int, int, int]]:
        return list(zip(self.size, self.kernel, self.stride, self.pad))

    @property
    def counts(self) -> Shape:
        rounded = math.ceil if self.round_up else math.floor
        counts = [rounded((n + 2 * p - k) / s) + 1 for n, k, s, p in self.axes]
        # Only a padded layer drops a last window that starts past the map.
        return tuple(c - (any(self.pad) and (c - 1) * s >= n + p) for c, (n, _, s, p) in zip(counts, self.axes))

    @property
    def as_in_pytorch(self) -> bool:
        return all(2 * p <= k and (c - 1) * s < n + p for c, (n, k, s, p) in zip(self.counts, self.axes))

    def padded(self, x: Tensor, value: float) -> Tensor:
        """Grown or cut to exactly what the windows cover."""
        sides = [(p, (c - 1) * s + k - n - p) for c, (n, k, s, p) in zip(self.counts, self.axes)]
        return F.pad(x, (*sides[1], *sides[0]), value=value)

    def maximum(self, x: Tensor, with_places: bool = False) -> list[Tensor]:
        if self.as_in_pytorch and not with_places:
            return [F.max_pool2d(x, self.kernel, self.stride, self.pad, ceil_mode=self.round_up)]
        lowest = torch.finfo(x.dtype).min
        y, place = F.max_pool2d(self.padded(x, lowest), self.kernel, self.stride, return_indices=True)
        width = (self.counts[1] - 1) * self.stride[1] + self.kernel[1]
        place = (place // width - self.pad[0]) * self.size[1] + place % width - self.pad[1]
        return [y, place.masked_fill(y == lowest, -1).float()][: 1 + with_places]

    def average(self, x: Tensor) -> Tensor:
        """The divisor counts declared padding, but not overhang beyond it."""
        if self.kernel == self.size and not any(self.pad):
            return x.mean((2, 3), keepdim=True)
        if self.as_in_pytorch:
            return F.avg_pool2d(x, self.kernel, self.stride, self.pad, ceil_mode=self.round_up)
        rows, columns = (
            (n + 2 * p - torch.arange(c, device=x.device) * s).clamp(1, k)
            for c, (n, k, s, p) in zip(self.counts, self.axes)
        )
        return F.avg_pool2d(self.padded(x, 0), self.kernel, self.stride, divisor_override=1) / rows.outer(columns)

    def stochastic(self, x: Tensor, rng: Callable[[Shape], Tensor] | None) -> Tensor:
        """One value per window, drawn in proportion to the values; without `rng`, its expectation."""
        values = self.padded(x, 0).unfold(2, self.kernel[0], self.stride[0])
        values = values.unfold(3, self.kernel[1], self.stride[1]).flatten(4)
        if rng is None:
            return values.square().sum(4) / values.sum(4).clamp(min=torch.finfo(x.dtype).tiny)
        running = values.detach().cumsum(4)
        draw = rng(running[..., :1].shape) * running[..., -1:]
        return values.gather(4, (running >= draw).byte().argmax(4, keepdim=True))[..., 0]


class _Pools(Layer):
    precision = Precision.ANY
    stateful = True

    def pool(self, x: Tensor, windows: Windows, method: int) -> list[Tensor]:
        if method == Method.MAX:
            return windows.maximum(x, with_places=len(self.param.top) > 1)
        if method == Method.AVE:
            return [windows.average(x)]
        return [windows.stochastic(x, self.uniform if self.training else None)]


@register()
class Pooling(_Pools):
    top_count = (1, 2)

    def setup(self, shape: Shape) -> None:
        options = self.param.pooling_param
        given = {field.name for field, _ in options.ListFields()}

        def pair(field: str, prefix: str) -> Shape:
            names = (f"{prefix}_h", f"{prefix}_w")
            if not given.intersection(names):
                return (getattr(options, field),) * 2
            require(given.issuperset(names) and field not in given, f"give {field}, or both {' and '.join(names)}")
            return tuple(getattr(options, name) for name in names)

        self.kernel, self.stride = pair("kernel_size", "kernel"), pair("stride", "stride")
        self.pad = pair("pad", "pad")
        if options.global_pooling:
            plain = self.kernel == self.pad == (0, 0) and self.stride == (1, 1)
            require(plain, "global_pooling takes no kernel, pad or stride")
        require(len(self.param.top) == 1 or options.pool == Method.MAX, "only MAX pooling has a second top")

    def shapes(self, shape: Shape) -> list[Shape]:
        options = self.param.pooling_param
        size = image_shape(shape)[2:]
        kernel = size if options.global_pooling else self.kernel
        self.windows = Windows(size, kernel, self.stride, self.pad, options.round_mode == Method.CEIL)
        return [(*shape[:2], *self.windows.counts)] * len(self.param.top)

    def forward(self, x: Tensor) -> list[Tensor]:
        return self.pool(x, self.windows, self.param.pooling_param.pool)


@register()
class SPP(_Pools):
    """Pools into 1, 2, 4, ... bins a side, and joins the results."""

    def shapes(self, shape: Shape) -> list[Shape]:
        height = self.param.spp_param.pyramid_height
        require(1 <= height <= 16, "pyramid_height must be from 1 to 16")
        size = image_shape(shape)[2:]
        self.levels = []
        for bins in (2**level for level in range(height)):
            kernel = tuple(math.ceil(n / bins) for n in size)
            pad = tuple((k * bins - n + 1) // 2 for k, n in zip(kernel, size))
            self.levels.append(Windows(size, kernel, kernel, pad))
        cells = sum(math.prod(level.counts) for level in self.levels)
        return [(*shape[:2], 1, 1) if height == 1 else (shape[0], shape[1] * cells)]

    def forward(self, x: Tensor) -> Tensor:
        pooled = [self.pool(x, level, self.param.spp_param.pool)[0] for level in self.levels]
        return pooled[0] if len(pooled) == 1 else torch.cat([level.flatten(1) for level in pooled], 1)
