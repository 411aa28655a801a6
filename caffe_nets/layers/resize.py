"""Layers from other forks that change the resolution of a map."""

import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, image_shape, register, show


@register()
class Upsample(Layer):
    precision = Precision.ANY

    def shapes(self, shape: Shape) -> list[Shape]:
        scale = self.param.upsample_param.scale
        require(scale, "scale must be above 0")
        count, channels, height, width = image_shape(shape)
        return [(count, channels, height * scale, width * scale)]

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(x, scale_factor=self.param.upsample_param.scale)


@register()
class Interp(Layer):
    """To the size of a second bottom, to height and width, or by shrinking and zooming."""

    bottom_count = (1, 2)
    gradient_free = (1,)
    precision = Precision.ANY

    def shapes(self, shape: Shape, reference: Shape | None = None) -> list[Shape]:
        options = self.param.interp_param
        require(max(options.pad_beg, options.pad_end) <= 0, "pad_beg and pad_end cannot be positive")
        require(min(options.zoom_factor, options.shrink_factor) > 0, "the factors must be above 0")
        cropped = [size + options.pad_beg + options.pad_end for size in image_shape(shape)[2:]]
        if reference is not None:
            self.size: Shape = image_shape(reference)[2:]
        elif options.HasField("zoom_factor") or options.HasField("shrink_factor"):
            self.size = tuple((size - 1) // options.shrink_factor * options.zoom_factor + 1 for size in cropped)
        else:
            self.size = (options.height, options.width)
        require(min(*self.size, *cropped) > 0, "needs a zoom_factor, a shrink_factor, or a height and a width")
        return [(*shape[:2], *self.size)]

    def forward(self, x: Tensor, reference: Tensor | None = None) -> Tensor:
        options = self.param.interp_param
        cropped = F.pad(x, (options.pad_beg, options.pad_end) * 2) if options.pad_beg or options.pad_end else x
        return F.interpolate(cropped, self.size, mode="bilinear", align_corners=True)


@register()
class Reorg(Layer):
    """Darknet's space-to-depth, which first reads the bottom as if it had fewer, larger channels."""

    precision = Precision.ANY

    def shapes(self, shape: Shape) -> list[Shape]:
        count, channels, height, width = image_shape(shape)
        stride, reverse = self.param.reorg_param.stride, self.param.reorg_param.reverse
        fits = stride and channels % stride**2 == 0 and (reverse or height % stride == width % stride == 0)
        require(fits, f"a stride of {stride} does not divide {show(shape)}")
        if reverse:
            return [(count, channels // stride**2, height * stride, width * stride)]
        return [(count, channels * stride**2, height // stride, width // stride)]

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        stride = self.param.reorg_param.stride
        if self.param.reorg_param.reverse:
            moved = x.reshape(count, stride, stride, -1, height, width).permute(0, 3, 4, 1, 5, 2)
        else:
            moved = x.reshape(count, -1, height, stride, width, stride).permute(0, 3, 5, 1, 2, 4)
        return moved.reshape(self.shapes(x.shape)[0])
