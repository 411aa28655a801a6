"""Sums, products and maxima of blobs."""

import functools
import math

import torch
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import MANY, Layer, Precision, Shape, canonical_axis, register, same_shapes, show
from caffe_nets.layers.rearrange import check_rounding
from caffe_nets.proto import pb


@register()
class Eltwise(Layer):
    bottom_count = (2, MANY)
    precision = Precision.ANY

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        options = self.param.eltwise_param
        require(len(options.coeff) in (0, len(bottoms)), "give one coeff per bottom")
        require(not options.coeff or options.operation == options.SUM, "only SUM takes a coeff")
        check_rounding(bottoms)
        return [same_shapes(*bottoms)]

    def forward(self, *bottoms: Tensor) -> Tensor:
        options = self.param.eltwise_param
        if options.operation == options.PROD:
            return functools.reduce(torch.mul, bottoms)
        if options.operation == options.MAX:  # in a tie Caffe prefers the second bottom, then the earliest
            order = (bottoms[1], bottoms[0], *bottoms[2:])
            return functools.reduce(lambda best, x: torch.where(x > best, x, best), order)
        terms = [x if c == 1 else c * x for x, c in zip(bottoms, options.coeff or [1] * len(bottoms))]
        return functools.reduce(torch.add, terms)


class Broadcasting(Layer):
    """Combines the first bottom with an operand, learned or the second bottom, that spans some of its axes."""

    bottom_count = (1, 2)
    precision = Precision.ANY
    options: pb.ScaleParameter | pb.BiasParameter

    def operand_shape(self, *bottoms: Shape) -> Shape:
        if len(bottoms) == 2:
            return bottoms[1]
        axis, count = canonical_axis(self.options.axis, bottoms[0]), self.options.num_axes
        require(-1 <= count <= len(bottoms[0]) - axis, f"num_axes {count} does not fit {show(bottoms[0])}")
        return bottoms[0][axis:] if count == -1 else bottoms[0][axis : axis + count]

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        shape, operand = bottoms[0], bottoms[1] if len(bottoms) == 2 else self.blobs[0].shape
        axis = canonical_axis(self.options.axis, shape) if operand else 0
        fits = shape[axis : axis + len(operand)] == operand
        require(fits, f"an operand of {show(operand)} does not match {show(shape)} from axis {axis}")
        self.aligned = (*operand, *[1] * (len(shape) - axis - len(operand)))
        return [shape]

    def learned(self, index: int, x: Tensor) -> Tensor:
        return self.weight(index, x).reshape(self.aligned)


@register()
class Scale(Broadcasting):
    def setup(self, *bottoms: Shape) -> None:
        self.options = options = self.param.scale_param
        shape = self.operand_shape(*bottoms)
        if len(bottoms) == 1:
            self.learn(shape, options.filler if options.HasField("filler") else pb.FillerParameter(value=1))
        if options.bias_term:
            self.learn(shape, options.bias_filler)

    @property
    def per_channel(self) -> bool:
        return len(self.param.bottom) == 1 and self.options.axis == 1 and len(self.blobs[0].shape) == 1

    def forward(self, x: Tensor, factor: Tensor | None = None) -> Tensor:
        factor = self.learned(0, x) if factor is None else factor.reshape(self.aligned).to(x.dtype)
        return torch.addcmul(self.learned(-1, x), x, factor) if self.param.scale_param.bias_term else x * factor


@register()
class Bias(Broadcasting):
    def setup(self, *bottoms: Shape) -> None:
        self.options = self.param.bias_param
        if len(bottoms) == 1:
            self.learn(self.operand_shape(*bottoms), self.options.filler)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return x + (self.learned(0, x) if bias is None else bias.reshape(self.aligned))


@register()
class Axpy(Layer):
    """SENet's gate and shortcut: a * x + y, with one a per image and channel."""

    bottom_count = (3, 3)
    precision = Precision.ANY

    def shapes(self, a: Shape, x: Shape, y: Shape) -> list[Shape]:
        require(a[:2] == x[:2] and math.prod(a[2:]) == 1, f"a gate of {show(a)} does not fit {show(x)}")
        return [same_shapes(x, y)]

    def forward(self, a: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return torch.addcmul(y, x, a.reshape(*x.shape[:2], *[1] * (x.ndim - 2)))


@register()
class Reduction(Layer):
    def shapes(self, shape: Shape) -> list[Shape]:
        return [shape[: canonical_axis(self.param.reduction_param.axis, shape)]]

    def forward(self, x: Tensor) -> Tensor:
        options = self.param.reduction_param
        rows = x.flatten(options.axis)
        if options.operation in (options.ASUM, options.SUMSQ):
            rows = rows.abs() if options.operation == options.ASUM else rows.square()
        return options.coeff * (rows.mean(-1) if options.operation == options.MEAN else rows.sum(-1))


@register()
class ArgMax(Layer):
    gradient_free = (0,)

    def shapes(self, shape: Shape) -> list[Shape]:
        options = self.param.argmax_param
        axis = canonical_axis(options.axis, shape) if options.HasField("axis") else None
        choices = math.prod(shape[1:]) if axis is None else shape[axis]
        require(shape and 1 <= options.top_k <= choices, f"top_k must be from 1 to {choices}")
        if axis is None:
            return [(shape[0], 1 + options.out_max_val, options.top_k, *[1] * (len(shape) - 3))]
        return [(*shape[:axis], options.top_k, *shape[axis + 1 :])]

    def forward(self, x: Tensor) -> Tensor:
        options = self.param.argmax_param
        scores, axis = (x, options.axis) if options.HasField("axis") else (x.reshape(len(x), -1), 1)
        backwards = scores.detach().flip(axis)  # of equal scores, the later comes first
        if options.top_k == 1:
            values, index = backwards.max(axis, keepdim=True)
        else:
            ranked = backwards.sort(dim=axis, descending=True, stable=True)
            values, index = (part.narrow(axis, 0, options.top_k) for part in ranked)
        index = (scores.shape[axis] - 1 - index).float()
        if options.HasField("axis"):
            return values if options.out_max_val else index
        return torch.stack([index, values][: 1 + options.out_max_val], 1).view(self.shapes(x.shape)[0])
