"""MobileNetV2 and EfficientNet-B0."""

from functools import partial

from caffe_nets.builders.blocks import Activation, conv, conv_bn, linear, relu, swish
from caffe_nets.netspec import L, NetSpec, P, Top

# Per stage: channels, blocks, the stride of the first block, and the kernel.
_MOBILENET_V2 = ((24, 2, 2, 3), (32, 3, 2, 3), (64, 4, 2, 3), (96, 3, 1, 3), (160, 3, 2, 3), (320, 1, 1, 3))
_EFFICIENTNET_B0 = ((24, 2, 2, 3), (40, 2, 2, 5), (80, 3, 2, 3), (112, 3, 1, 5), (192, 4, 2, 5), (320, 1, 1, 3))
_EXPANSION = 6


def mobilenet_v2(net: NetSpec, image: Top, lr_mult: float) -> dict[int, Top]:
    """With plain ReLU where the paper has ReLU6, which Caffe 1.0 lacks."""
    return _network(net, image, lr_mult, _MOBILENET_V2, relu, squeeze=False)


def efficientnet_b0(net: NetSpec, image: Top, lr_mult: float) -> dict[int, Top]:
    return _network(net, image, lr_mult, _EFFICIENTNET_B0, swish, squeeze=True)


def _network(
    net: NetSpec, image: Top, lr_mult: float, stages: tuple[tuple[int, ...], ...], act: Activation, squeeze: bool
) -> dict[int, Top]:
    unit = partial(conv_bn, net, act=act, lr_mult=lr_mult)

    def excite(block: str, x: Top, channels: int, narrow: int) -> Top:
        if not squeeze:
            return x
        name = f"{block}_se"
        net[f"{name}_mean"] = gate = L.Pooling(x, pool=P.Pooling.AVE, global_pooling=True)
        gate = conv(net, f"{name}_conv_reduce", gate, narrow, act=act, lr_mult=lr_mult)
        net[f"{name}_sigmoid"] = L.Sigmoid(conv(net, f"{name}_conv_expand", gate, channels, lr_mult=lr_mult))
        net[f"{name}_gate"] = L.Flatten(net[f"{name}_sigmoid"])
        net[name] = L.Scale(x, net[f"{name}_gate"], axis=0)
        return net[name]

    x = unit("conv_stem", image, 32, 3, 2, norm="bn1")
    x = excite("blocks_0_0", unit("blocks_0_0_conv_dw", x, 32, 3, depthwise=True, norm="blocks_0_0_bn1"), 32, 8)
    x = unit("blocks_0_0_conv_pw", x, 16, act=linear, norm="blocks_0_0_bn2")
    features, width, reduction = {2: x}, 16, 2
    for stage, (channels, blocks, stride, kernel) in enumerate(stages, 1):
        for block in range(blocks):
            name, wide = f"blocks_{stage}_{block}", width * _EXPANSION
            y = unit(f"{name}_conv_pw", x, wide, norm=f"{name}_bn1")
            y = unit(f"{name}_conv_dw", y, wide, kernel, 1 if block else stride, depthwise=True, norm=f"{name}_bn2")
            y = unit(f"{name}_conv_pwl", excite(name, y, wide, width // 4), channels, act=linear, norm=f"{name}_bn3")
            if block:
                net[f"{name}_sum"] = y = L.Eltwise(x, y)
            x, width = y, channels
        reduction *= stride
        features[reduction] = x
    return features
