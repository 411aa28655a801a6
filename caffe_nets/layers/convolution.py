"""Convolution and its relatives, over one to three spatial axes."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.kernels.convolution import convolution
from caffe_nets.layers.base import MANY, Layer, Precision, Shape, canonical_axis, register, same_shapes, show


class Sliding(Layer):
    """The geometry that convolution_param describes."""

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.convolution_param
        self.axis = canonical_axis(options.axis, bottoms[0])
        self.channels = bottoms[0][self.axis]
        self.rank = len(bottoms[0]) - self.axis - 1
        require(1 <= self.rank <= 3, f"needs one to three spatial axes; the bottom is {show(bottoms[0])}")
        self.kernel = self._per_axis("kernel_size", "kernel", default=0)
        self.stride = self._per_axis("stride", "stride", default=1)
        self.pad = self._per_axis("pad", "pad", default=0)
        self.dilation = self._per_axis("dilation", None, default=1)
        require(all(self.kernel), "needs a kernel_size above 0, or kernel_h and kernel_w")
        require(all(self.stride + self.dilation), "stride and dilation must be above 0")
        self.span = tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation))

    def _per_axis(self, field: str, prefix: str | None, default: int) -> Shape:
        options = self.param.convolution_param
        values = tuple(getattr(options, field))
        pair = [f"{prefix}_h", f"{prefix}_w"]
        if prefix and any(field.name in pair for field, _ in options.ListFields()):
            require(self.rank == 2 and not values, f"give {field}, or in 2-D {' and '.join(pair)}, not both")
            return tuple(getattr(options, name) for name in pair)
        require(len(values) in (0, 1, self.rank), f"give {field} once, or once per spatial axis ({self.rank})")
        return values if len(values) == self.rank else (values or (default,)) * self.rank

    def spatial(self, shape: Shape) -> Shape:
        fits = len(shape) == self.axis + 1 + self.rank and shape[self.axis] == self.channels
        require(fits, f"was set up for {self.channels} channels, but the bottom is now {show(shape)}")
        sizes = tuple(map(self.output_size, shape[self.axis + 1 :], self.span, self.stride, self.pad))
        require(min(sizes) > 0, f"the bottom, {show(shape)}, is too small for a {show(self.span)} kernel")
        return sizes

    @staticmethod
    def output_size(size: int, span: int, stride: int, pad: int) -> int:
        return int((size + 2 * pad - span) / stride) + 1

    def batched(self, x: Tensor) -> Tensor:
        return x if self.axis == 1 else x.reshape(-1, *x.shape[self.axis :])

    def unbatched(self, y: Tensor, x: Tensor) -> Tensor:
        return y if self.axis == 1 else y.reshape(*x.shape[: self.axis], *y.shape[1:])

    def covering(self, x: Tensor) -> Tensor:
        """Caffe divides towards zero, so a map a little smaller than the kernel still gives one value."""
        short = [max(s - n - 2 * p, 0) for s, n, p in zip(self.span, x.shape[2:], self.pad)]
        return F.pad(x, [side for extra in reversed(short) for side in (0, extra)]) if any(short) else x


@register()
class Convolution(Sliding):
    bottom_count = top_count = (1, MANY)
    precision = Precision.REDUCED
    transposed = False

    def setup(self, *bottoms: Shape) -> None:
        super().setup(*bottoms)
        options = self.param.convolution_param
        require(len(self.param.top) == len(bottoms), "needs one top per bottom")
        self.outputs, self.groups = self.outputs_and_groups()
        require(self.outputs, "needs a num_output above 0")
        require(
            self.groups and self.channels % self.groups == self.outputs % self.groups == 0,
            f"group ({self.groups}) must divide the channels ({self.channels}) and num_output ({self.outputs})",
        )
        first, second = (self.channels, self.outputs) if self.transposed else (self.outputs, self.channels)
        self.learn((first, second // self.groups, *self.kernel), options.weight_filler)
        if options.bias_term:
            self.learn((self.outputs,), options.bias_filler)

    @property
    def foldable(self) -> bool:
        """Whether the top is just `apply`, and scaling a row of the weights scales that channel."""
        return type(self).forward is Convolution.forward and self.axis == 1 and not self.transposed

    @property
    def pointwise(self) -> bool:
        return self.kernel == self.stride == (1, 1) and self.pad == (0, 0) and self.groups == 1

    def outputs_and_groups(self) -> tuple[int, int]:
        return self.param.convolution_param.num_output, self.param.convolution_param.group

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        shape = same_shapes(*bottoms)
        return [(*shape[: self.axis], self.outputs, *self.spatial(shape))] * len(bottoms)

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        return [self.apply(x, self.weight(0), self.bias()) for x in bottoms]

    def apply(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """This convolution with the given weights."""
        images = self.batched(x) if self.transposed else self.covering(self.batched(x))
        if weight.dtype != x.dtype and self.rank == 2:  # the layout that both passes would otherwise copy it into
            weight = weight.to(x.dtype, memory_format=torch.channels_last)
        weight, bias = weight.to(x.dtype), None if bias is None else bias.to(x.dtype)
        y = convolution(images, weight, bias, self.stride, self.pad, self.dilation, self.groups, self.transposed)
        return self.unbatched(y, x)


@register()
class Deconvolution(Convolution):
    transposed = True

    @staticmethod
    def output_size(size: int, span: int, stride: int, pad: int) -> int:
        return stride * (size - 1) + span - 2 * pad


@register("DepthwiseConvolution", "ConvolutionDepthwise")
class DepthwiseConvolution(Convolution):
    """A Convolution whose group and num_output default to the number of channels."""

    def outputs_and_groups(self) -> tuple[int, int]:
        options = self.param.convolution_param
        return options.num_output or self.channels, options.group if options.HasField("group") else self.channels


@register()
class Im2col(Sliding):
    precision = Precision.ANY

    def shapes(self, shape: Shape) -> list[Shape]:
        return [(*shape[: self.axis], self.channels * math.prod(self.kernel), *self.spatial(shape))]

    def forward(self, x: Tensor) -> Tensor:
        patches = F.pad(self.covering(self.batched(x)), [p for p in reversed(self.pad) for _ in range(2)])
        for axis, (span, stride, dilation) in enumerate(zip(self.span, self.stride, self.dilation), 2):
            patches = patches.unfold(axis, span, stride)[..., ::dilation]
        within = tuple(range(2, 2 + self.rank))
        patches = patches.movedim(tuple(axis + self.rank for axis in within), within)
        return self.unbatched(patches.flatten(1, 1 + self.rank), x)
