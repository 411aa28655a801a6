"""Layers that rescale values by statistics of the batch, the image or a neighbourhood."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, Statistics, canonical_axis, image_shape, register, show
from caffe_nets.proto import pb


@register()
class BatchNorm(Layer):
    """Its blobs are running sums of the means and the variances, and the weight of those sums."""

    precision = Precision.ANY

    def setup(self, shape: Shape) -> None:
        options = self.param.batch_norm_param
        self.frozen = options.use_global_stats if options.HasField("use_global_stats") else not self.training
        self.eps = options.eps
        self.channels = shape[1] if len(shape) > 1 else 1
        for size in (self.channels, self.channels, 1):
            self.learn((size,))
        require(all(spec.lr_mult == 0 for spec in self.param.param), "its statistics need lr_mult: 0")
        self.param.param.extend([pb.ParamSpec(lr_mult=0, decay_mult=0)] * (3 - len(self.param.param)))

    def shapes(self, shape: Shape) -> list[Shape]:
        fits = shape and (*shape, 1)[1] == self.channels
        require(fits, f"was set up for {self.channels} channels, but the bottom is now {show(shape)}")
        return [shape]

    def stored(self) -> tuple[Tensor, Tensor]:
        """The running mean and variance."""
        means, variances, total = (blob.tensor.detach() for blob in self.blobs)
        factor = torch.where(total == 0, 0, 1 / total)
        return means * factor, variances * factor

    def record(self, mean: Tensor, unbiased_variance: Tensor) -> None:
        if self.context.replaying:
            return
        if self.context.statistics is None:
            record_statistics([(self, mean, unbiased_variance)])
        else:
            self.context.statistics.append((self, mean, unbiased_variance))

    def forward(self, x: Tensor) -> Tensor:
        return self.apply(x, None, None)

    def apply(self, x: Tensor, gain: Tensor | None, shift: Tensor | None) -> Tensor:
        """Normalise, and apply a following Scale's per-channel blobs in the same pass over memory."""
        if x.ndim == 1:
            return self.apply(x[:, None], gain, shift)[:, 0]
        if self.frozen:
            return torch.native_batch_norm(x, gain, shift, *self.stored(), False, 0, self.eps)[0]
        mean, variance = (x.new_zeros(self.channels, dtype=torch.float32) for _ in range(2))
        y = torch.batch_norm(x, gain, shift, mean, variance, True, 1, self.eps, True)
        self.record(mean, variance if x.numel() > self.channels else torch.zeros_like(variance))
        return y


def record_statistics(batches: Statistics) -> None:
    """In a few operations for a whole net. Layers that share their sums take turns."""
    while batches:
        firsts = {layer.blobs[0].parameter: (layer, *values) for layer, *values in reversed(batches)}
        layers, means, variances = zip(*firsts.values())
        sums = [[layer.blobs[index].tensor.data for layer in layers] for index in range(3)]
        fractions = [layer.param.batch_norm_param.moving_average_fraction for layer in layers]
        for tensors, added in zip(sums, (means, variances, 1)):
            torch._foreach_mul_(tensors, fractions)
            torch._foreach_add_(tensors, added)  # type: ignore[call-overload]
        batches = [batch for batch in batches if firsts[batch[0].blobs[0].parameter][0] is not batch[0]]


@register()
class LRN(Layer):
    def shapes(self, shape: Shape) -> list[Shape]:
        require(self.param.lrn_param.local_size % 2, "local_size must be odd")
        return [image_shape(shape)]

    def forward(self, x: Tensor) -> Tensor:
        options = self.param.lrn_param
        size = options.local_size
        if options.norm_region == options.WITHIN_CHANNEL:
            base = 1 + options.alpha * F.avg_pool2d(x.square(), size, 1, size // 2)
        else:  # a banded matrix sums neighbouring channels in one pass
            channel = torch.arange(x.shape[1], device=x.device)
            band = ((channel[:, None] - channel).abs() <= size // 2) * (options.alpha / size)
            base = F.conv2d(x.square(), band[:, :, None, None], x.new_full(channel.shape, options.k))
        if options.beta == 0.75:  # the usual value, for which two roots are much faster than a power
            root = base.rsqrt()
            return x * root * root.sqrt()
        return x * base.pow(-options.beta)


@register()
class MVN(Layer):
    def forward(self, x: Tensor) -> Tensor:
        options = self.param.mvn_param
        rows = x.reshape(math.prod(x.shape[: 1 if options.across_channels else 2]), -1)
        rows = rows - rows.mean(1, keepdim=True)
        if options.normalize_variance:
            rows = rows / (rows.norm(dim=1, keepdim=True) / math.sqrt(rows.shape[1]) + options.eps)
        return rows.view(x.shape)


@register()
class Normalize(Layer):
    """SSD's L2 normalisation with a learned length."""

    def setup(self, shape: Shape) -> None:
        options = self.param.norm_param
        canonical_axis(1, shape)
        filler = options.scale_filler if options.HasField("scale_filler") else pb.FillerParameter(value=1)
        self.learn(() if options.channel_shared else (shape[1],), filler)

    def forward(self, x: Tensor) -> Tensor:
        options = self.param.norm_param
        squares = x.square().sum(tuple(range(1, x.ndim)) if options.across_spatial else 1, keepdim=True)
        return x * (squares + options.eps).rsqrt() * self.weight(0).view(-1, *[1] * (x.ndim - 2))


@register()
class Softmax(Layer):
    def shapes(self, shape: Shape) -> list[Shape]:
        canonical_axis(self.param.softmax_param.axis, shape)
        return [shape]

    def forward(self, x: Tensor) -> Tensor:
        return x.softmax(self.param.softmax_param.axis)
