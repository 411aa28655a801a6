"""Layers that map each value on its own."""

import math

import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, canonical_axis, register, show
from caffe_nets.proto import pb


class Activation(Layer):
    precision = Precision.ANY


@register()
class ReLU(Activation):
    def forward(self, x: Tensor, overwrite: bool = False) -> Tensor:
        slope = self.param.relu_param.negative_slope
        return F.leaky_relu(x, slope, overwrite and slope > 0) if slope else F.relu(x, overwrite)


@register()
class ReLU6(Activation):
    def forward(self, x: Tensor) -> Tensor:
        slope = self.param.relu6_param.negative_slope or self.param.relu_param.negative_slope
        return F.leaky_relu(x, slope).clamp(max=6) if slope else F.relu6(x)


@register()
class PReLU(Activation):
    def setup(self, shape: Shape) -> None:
        options = self.param.prelu_param
        canonical_axis(1, shape)
        filler = options.filler if options.HasField("filler") else pb.FillerParameter(value=0.25)
        self.learn(() if options.channel_shared else (shape[1],), filler)

    def shapes(self, shape: Shape) -> list[Shape]:
        require(self.blobs[0].shape in ((), shape[1:2]), f"its slopes do not fit a bottom of {show(shape)}")
        return [shape]

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self.weight(0, x).flatten())


@register()
class ELU(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self.param.elu_param.alpha)


@register()
class Sigmoid(Layer):
    def forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()


@register()
class TanH(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return x.tanh()


@register()
class Swish(Activation):
    def forward(self, x: Tensor) -> Tensor:
        beta = self.param.swish_param.beta
        return F.silu(x) if beta == 1 else x * (beta * x).sigmoid()


@register()
class AbsVal(Activation):
    def forward(self, x: Tensor) -> Tensor:
        return x.abs()


@register()
class BNLL(Layer):
    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x)


@register()
class Clip(Activation):
    def setup(self, shape: Shape) -> None:
        options = self.param.clip_param
        require(options.HasField("min") and options.HasField("max"), "clip_param needs min and max")

    def forward(self, x: Tensor) -> Tensor:
        return x.clamp(self.param.clip_param.min, self.param.clip_param.max)


@register()
class Threshold(Layer):
    gradient_free = (0,)

    def forward(self, x: Tensor) -> Tensor:
        return (x > self.param.threshold_param.threshold).float()


def _affine(x: Tensor, options: pb.PowerParameter | pb.ExpParameter | pb.LogParameter) -> Tensor:
    x = x if options.scale == 1 else x * options.scale
    return x if options.shift == 0 else x + options.shift


def _log_of_base(base: float) -> float:
    require(base == -1 or base > 0, "base must be positive, or -1 for e")
    return 1 if base == -1 else math.log(base)


@register()
class Power(Layer):
    def forward(self, x: Tensor) -> Tensor:
        options = self.param.power_param
        return _affine(x, options) if options.power == 1 else _affine(x, options).pow(options.power)


@register()
class Exp(Layer):
    def setup(self, shape: Shape) -> None:
        self.log_of_base = _log_of_base(self.param.exp_param.base)

    def forward(self, x: Tensor) -> Tensor:
        return (_affine(x, self.param.exp_param) * self.log_of_base).exp()


@register()
class Log(Layer):
    def setup(self, shape: Shape) -> None:
        self.log_of_base = _log_of_base(self.param.log_param.base)
        require(self.log_of_base, "base cannot be 1")

    def forward(self, x: Tensor) -> Tensor:
        return _affine(x, self.param.log_param).log() / self.log_of_base


@register()
class Dropout(Activation):
    stateful = True

    def setup(self, shape: Shape) -> None:
        self.keep = 1 - self.param.dropout_param.dropout_ratio
        require(0 < self.keep <= 1, "dropout_ratio must be at least 0 and below 1")

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        # Drawn in index order, so that the mask does not depend on how the bottom lies in memory.
        kept = self.uniform(x.shape) < self.keep
        return x * kept / self.keep
