"""Small groups of Caffe 1.0 layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from caffe_nets.netspec import L, NetSpec, P, Top

Activation = Callable[[NetSpec, str, Top], Top]

# Caffe's 0.999 would leave a short run with the statistics of its first steps.
MOVING_AVERAGE_FRACTION = 0.9
FIXED = {"lr_mult": 0, "decay_mult": 0}
ONES: dict[str, Any] = {"weight_filler": {"type": "constant", "value": 1}, "bias_term": False, "param": FIXED}


def relu(net: NetSpec, name: str, bottom: Top) -> Top:
    net[f"{name}_relu"] = top = L.ReLU(bottom, in_place=True)
    return top


def leaky(net: NetSpec, name: str, bottom: Top) -> Top:
    net[f"{name}_relu"] = top = L.ReLU(bottom, in_place=True, negative_slope=0.1)
    return top


def swish(net: NetSpec, name: str, bottom: Top) -> Top:
    net[f"{name}_sigmoid"] = L.Sigmoid(bottom)
    net[f"{name}_swish"] = top = L.Eltwise(bottom, net[f"{name}_sigmoid"], operation=P.Eltwise.PROD)
    return top


def linear(net: NetSpec, name: str, bottom: Top) -> Top:
    return bottom


def conv(
    net: NetSpec,
    name: str,
    bottom: Top,
    channels: int,
    kernel: int = 1,
    stride: int = 1,
    *,
    act: Activation = linear,
    lr_mult: float = 1,
    share: str | None = None,
    **options: Any,
) -> Top:
    """Padded to keep the size of its map. Convolutions with the same `share` have the same weights."""
    options = {"pad": kernel // 2, "stride": stride, "weight_filler": {"type": "xavier"}} | options
    options = {key: value for key, value in options.items() if (key, value) not in _CAFFES_DEFAULTS}
    roles = ("weights", "bias") if options.get("bias_term", True) else ("weights",)
    rate = {"lr_mult": lr_mult} if lr_mult != 1 else {}
    specs = [spec for role in roles if (spec := rate | ({"name": f"{share}_{role}"} if share else {}))]
    net[name] = L.Convolution(bottom, num_output=channels, kernel_size=kernel, **{"param": specs} | options)
    return act(net, name, net[name])


_CAFFES_DEFAULTS = [("pad", 0), ("stride", 1), ("group", 1), ("dilation", 1)]


def batch_norm(net: NetSpec, name: str, bottom: Top, lr_mult: float = 1, **options: Any) -> Top:
    """BatchNorm and its Scale, in place."""
    net[name] = L.BatchNorm(bottom, in_place=True, moving_average_fraction=MOVING_AVERAGE_FRACTION, **options)
    rates = [{"lr_mult": lr_mult}] * 2 if lr_mult != 1 else []
    net[f"{name}_scale"] = top = L.Scale(net[name], in_place=True, bias_term=True, param=rates)
    return top


def conv_bn(
    net: NetSpec,
    name: str,
    bottom: Top,
    channels: int,
    kernel: int = 1,
    stride: int = 1,
    *,
    depthwise: bool = False,
    act: Activation = relu,
    norm: str | None = None,
    lr_mult: float = 1,
    share: str | None = None,
) -> Top:
    group = channels if depthwise else 1
    x = conv(net, name, bottom, channels, kernel, stride, lr_mult=lr_mult, share=share, group=group, bias_term=False)
    return act(net, name, batch_norm(net, norm or f"{name}_bn", x, lr_mult))


def depthwise(net: NetSpec, name: str, bottom: Top, channels: int, share: str | None = None) -> Top:
    """The 3 x 3 half of a separable convolution."""
    return conv(net, f"{name}_dw", bottom, channels, 3, group=channels, bias_term=False, share=share and f"{share}_dw")


def max_pool(net: NetSpec, name: str, bottom: Top, kernel: int = 2, stride: int = 2) -> Top:
    """At a stride of 1 the map keeps its size, with an even kernel reaching right and down, as in Darknet."""
    if stride > 1:
        net[name] = L.Pooling(bottom, kernel_size=kernel, stride=stride)
    elif kernel % 2:
        net[name] = L.Pooling(bottom, kernel_size=kernel, pad=kernel // 2)
    else:
        net[f"{name}_wide"] = L.Pooling(bottom, kernel_size=kernel, pad=kernel // 2)
        net[name] = L.Crop(net[f"{name}_wide"], bottom, offset=1)
    return net[name]


def upsample(net: NetSpec, name: str, bottom: Top, channels: int, factor: int = 2) -> Top:
    """Nearest-neighbour enlargement, as a fixed Deconvolution."""
    options = {"num_output": channels, "group": channels, "kernel_size": factor, "stride": factor, "bias_term": False}
    filler = {"weight_filler": {"type": "constant", "value": 1}}
    net[name] = top = L.Deconvolution(bottom, convolution_param=options | filler, param=FIXED)
    return top


def reorg(net: NetSpec, name: str, bottom: Top, shape: Sequence[int] | None, stride: int = 2) -> Top:
    """Darknet's space-to-depth. Given the bottom's channels, height and width, it is made of stock layers."""
    if shape is None:
        net[name] = L.Reorg(bottom, stride=stride)
        return net[name]
    channels, height, width = shape
    parts = []
    net[f"{name}_rows"] = L.Reshape(bottom, shape={"dim": [0, -1, stride, width * stride]})
    for down, row in enumerate(L.Slice(net[f"{name}_rows"], ntop=stride, axis=2)):
        net[f"{name}_{down}"] = row
        net[f"{name}_{down}_columns"] = columns = L.Reshape(row, shape={"dim": [0, -1, stride, 1]})
        for across, part in enumerate(L.Slice(columns, ntop=stride, axis=2)):
            net[f"{name}_{down}_{across}"] = part
            parts.append(part)
    net[f"{name}_joined"] = L.Concat(*parts)
    top_shape = [0, channels * stride**2, height // stride, width // stride]
    net[name] = top = L.Reshape(net[f"{name}_joined"], shape={"dim": top_shape})
    return top


def l2_normalize(net: NetSpec, name: str, bottom: Top, channels: int, length: float) -> Top:
    """SSD's Normalize across channels."""
    net[f"{name}_squares"] = L.Power(bottom, power=2)
    net[f"{name}_inverse"] = L.Power(
        conv(net, f"{name}_sum", net[f"{name}_squares"], 1, **ONES), power=-0.5, shift=1e-10
    )
    spread = conv(net, f"{name}_spread", net[f"{name}_inverse"], channels, **ONES)
    net[f"{name}_unit"] = L.Eltwise(bottom, spread, operation=P.Eltwise.PROD)
    net[name] = top = L.Scale(net[f"{name}_unit"], filler={"type": "constant", "value": length})
    return top


def logit(probability: float) -> float:
    return round(math.log(probability / (1 - probability)), 2)


def head(
    net: NetSpec,
    name: str,
    bottom: Top,
    channels: int,
    kernel: int = 1,
    bias: Sequence[float] = (0,),
    share: str | None = None,
) -> Top:
    """An output convolution that starts near `bias`, which repeats along the channels."""
    start = {"type": "constant"} | ({"value": bias[0]} if len(bias) == 1 else {"cycle": bias})
    noise = {"type": "gaussian", "std": 0.01}
    return conv(net, name, bottom, channels, kernel, share=share, weight_filler=noise, bias_filler=start)
