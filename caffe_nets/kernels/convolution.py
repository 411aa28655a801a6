"""Convolution, routed around the cases in which PyTorch's CPU kernels are slow or wrong."""

from typing import Any

import torch
from torch import Tensor

Sizes = tuple[int, ...]

_HAS_ONEDNN = torch.backends.mkldnn.is_available()
_LEAST_SUMMED = 2**21  # values
_LEAST_PREPACKED = 2**13  # values; below this, calling oneDNN costs more than it saves


def _channels_last(x: Tensor) -> Tensor:
    x = x.contiguous(memory_format=torch.channels_last)
    # With one channel both layouts are the same, and the strides choose the result's.
    return x.view(len(x), *x.shape[2:], 1).permute(0, 3, 1, 2) if x.shape[1] == 1 else x


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    pad: Sizes,
    dilation: Sizes,
    groups: int,
    transposed: bool = False,
) -> Tensor:
    tiny = any(size <= step * (kernel - 1) for size, kernel, step in zip(x.shape[2:], weight.shape[2:], dilation))
    if tiny and x.is_cpu and x.dtype != torch.float32:
        # oneDNN's 16-bit kernels can leave garbage in the gradient of weights that only ever meet padding.
        full = convolution(
            x.float(), weight.float(), None if bias is None else bias.float(), stride, pad, dilation, groups, transposed
        )
        return full.to(x.dtype)
    if x.ndim == 4:
        x = _channels_last(x)
        depthwise = groups == x.shape[1] == len(weight) and weight.shape[1] == 1 and dilation == (1, 1)
        if depthwise and x.is_cpu and stride != (1, 1):
            if transposed and stride == weight.shape[2:] and pad == (0, 0) and bias is None:
                return _Spread.apply(x, weight)
            same = weight.shape[2:] == (2 * pad[0] + 1, 2 * pad[1] + 1)
            if not transposed and same and x.dtype != torch.float32 and x.requires_grad and bias is None:
                y = torch.conv2d(x.detach(), weight, None, stride, pad, 1, groups)
                return _StridedDepthwise.apply(y, x, weight.detach(), stride, pad)
        large = x.is_cpu and x.dtype == torch.float32 and x.numel() // x.shape[1] * len(weight) >= _LEAST_SUMMED
        if large and bias is not None and bias.requires_grad and torch.is_grad_enabled():
            y = torch.convolution(x, weight, bias.detach(), stride, pad, dilation, transposed, [0, 0], groups)
            return _Biased.apply(y, bias)
    return torch.convolution(x, weight, bias, stride, pad, dilation, transposed, [0] * len(pad), groups)


def _weight_gradient(x: Tensor, grad: Tensor, weight: Tensor, stride: Sizes, pad: Sizes) -> Tensor:
    """Of a depthwise convolution."""
    return torch.ops.aten.convolution_backward(
        grad, x, weight, None, stride, pad, [1, 1], False, [0, 0], len(weight), [False, True, False]
    )[1]


class _Spread(torch.autograd.Function):
    """A depthwise deconvolution whose kernels do not overlap is one product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        (count, channels, height, width), (down, across) = x.shape, weight.shape[2:]
        shape = (count, channels, height * down, width * across)
        y = torch.empty(shape, dtype=x.dtype, memory_format=torch.channels_last)
        cells = y.permute(0, 2, 3, 1).view(count, height, down, width, across, channels)
        kernel = weight[:, 0].permute(1, 2, 0).contiguous()[:, None]
        torch.mul(x.permute(0, 2, 3, 1)[:, :, None, :, None], kernel, out=cells)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        stride = weight.shape[2:]
        by_weight = _weight_gradient(grad, x, weight, stride, (0, 0)) if ctx.needs_input_grad[1] else None
        return torch.conv2d(grad, weight, None, stride, 0, 1, len(weight)), by_weight


class _StridedDepthwise(torch.autograd.Function):
    """Gives y, a convolution of x.detach(), its gradient by x: oneDNN has a fast 16-bit kernel only at stride 1."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, x: Tensor, weight: Tensor, stride: Sizes, pad: Sizes) -> Tensor:
        ctx.about = x.shape, weight, stride, pad
        ctx.mark_dirty(y)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        shape, weight, stride, pad = ctx.about
        dense = torch.empty(shape, dtype=grad.dtype, memory_format=torch.channels_last).zero_()
        dense[:, :, :: stride[0], :: stride[1]] = grad
        return grad, torch.conv2d(dense, weight.flip(2, 3), None, 1, pad, 1, len(weight)), None, None, None


class _Biased(torch.autograd.Function):
    """Gives y, which has had bias.detach() added, its gradient by the bias. oneDNN's is slower than a plain sum."""

    @staticmethod
    def forward(ctx: Any, y: Tensor, bias: Tensor) -> Tensor:
        ctx.mark_dirty(y)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        return grad, grad.sum((0, 2, 3))


class Prepacked:
    """For inference on the CPU: a convolution with its weights in oneDNN's layout, and its ReLU in the same pass."""

    def __init__(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        geometry: tuple[Sizes, Sizes, Sizes, int],
        slope: float | None,
    ) -> None:
        packed = torch.ops.mkldnn._reorder_convolution_weight(weight.detach(), *geometry, x.shape)
        activation = ("none", []) if slope is None else ("leaky_relu", [slope]) if slope else ("relu", [])
        self.arguments = (packed, None if bias is None else bias.detach(), *geometry, *activation, "")

    @staticmethod
    def suits(x: Tensor, span: Sizes) -> bool:
        plain = x.is_cpu and x.dtype == torch.float32 and x.ndim == 4 and not torch.is_grad_enabled()
        return (
            plain and _HAS_ONEDNN and x.numel() >= _LEAST_PREPACKED and x.shape[2] >= span[0] and x.shape[3] >= span[1]
        )

    def __call__(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._convolution_pointwise.default(_channels_last(x), *self.arguments)
