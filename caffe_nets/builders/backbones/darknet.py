"""Darknet-19, Darknet-53, and the body of YOLOv3-tiny. Their convolutions are conv1, conv2, and so on."""

import re

from caffe_nets.builders.blocks import conv_bn, leaky, max_pool
from caffe_nets.netspec import L, NetSpec, Top


def next_name(net: NetSpec, prefix: str = "conv") -> str:
    return f"{prefix}{1 + sum(1 for name in net.tops if re.fullmatch(prefix + '[0-9]+', name))}"


def unit(
    net: NetSpec, x: Top, channels: int, kernel: int, stride: int = 1, lr_mult: float = 1, prefix: str = "conv"
) -> Top:
    return conv_bn(net, next_name(net, prefix), x, channels, kernel, stride, act=leaky, lr_mult=lr_mult)


def darknet19(net: NetSpec, image: Top, lr_mult: float) -> dict[int, Top]:
    x, features = image, {}
    for stage, depth in enumerate((1, 1, 3, 3, 5, 5)):
        x, channels = max_pool(net, f"pool{stage}", x) if stage else x, 32 * 2**stage
        for n in range(depth):
            x = unit(net, x, channels // 2, 1, 1, lr_mult) if n % 2 else unit(net, x, channels, 3, 1, lr_mult)
        features[2**stage] = x
    return features


def darknet53(net: NetSpec, image: Top, lr_mult: float) -> dict[int, Top]:
    x, features = unit(net, image, 32, 3, 1, lr_mult), {}
    for stage, depth in enumerate((1, 2, 8, 8, 4), 1):
        channels = 32 * 2**stage
        x = unit(net, x, channels, 3, 2, lr_mult)
        for block in range(depth):
            y = unit(net, unit(net, x, channels // 2, 1, 1, lr_mult), channels, 3, 1, lr_mult)
            net[f"sum{stage}_{block}"] = x = L.Eltwise(y, x)
        features[2**stage] = x
    return features


def darknet_tiny(net: NetSpec, image: Top, lr_mult: float) -> dict[int, Top]:
    x, features = image, {}
    for stage in range(6):
        features[2**stage] = unit(net, x, 16 * 2**stage, 3, 1, lr_mult)
        x = max_pool(net, f"pool{stage + 1}", features[2**stage], stride=2 if stage < 5 else 1)
    return features | {32: unit(net, x, 1024, 3, 1, lr_mult)}
