"""Joining a backbone's maps."""

from caffe_nets.builders.backbones import Features
from caffe_nets.builders.blocks import conv_bn, depthwise, linear, max_pool, relu, swish, upsample
from caffe_nets.netspec import L, NetSpec, Top


def top_down(net: NetSpec, features: Features, channels: dict[int, int]) -> Features:
    """A feature pyramid with the given width at each stride, from the coarsest map down."""
    coarsest, *finer = sorted(channels, reverse=True)
    x = conv_bn(net, f"p{coarsest}", features[coarsest], channels[coarsest])
    pyramid = {coarsest: x}
    for stride in finer:
        name, width = f"p{stride}", channels[stride]
        above = upsample(net, f"{name}_up", conv_bn(net, f"{name}_narrow", x, width, act=linear), width)
        beside = conv_bn(net, f"{name}_lateral", features[stride], width, act=linear)
        net[f"{name}_sum"] = L.Eltwise(above, beside)
        pyramid[stride] = x = conv_bn(net, name, relu(net, f"{name}_sum", net[f"{name}_sum"]), width, 3)
    return pyramid


def bifpn(net: NetSpec, name: str, levels: Features, channels: int) -> Features:
    """EfficientDet's pass down the pyramid and back up. The maps all have `channels`."""

    def node(node_name: str, *maps: Top) -> Top:
        x = depthwise(net, node_name, swish(net, node_name, weighted_sum(net, f"{node_name}_sum", maps)), channels)
        return conv_bn(net, node_name, x, channels, act=linear)

    finest, *middle, coarsest = sorted(levels)
    down = {coarsest: levels[coarsest]}
    for stride in reversed([finest, *middle]):
        at = f"{name}_down{stride}"
        down[stride] = node(at, levels[stride], upsample(net, f"{at}_up", down[2 * stride], channels))
    up = {finest: down[finest]}
    for stride in [*middle, coarsest]:
        at = f"{name}_up{stride}"
        below = max_pool(net, f"{at}_pool", up[stride // 2], kernel=3)
        up[stride] = node(at, levels[stride], *[down[stride]] * (stride != coarsest), below)
    return up


def weighted_sum(net: NetSpec, name: str, maps: tuple[Top, ...]) -> Top:
    """The sum of w x over (the sum of w, plus 1e-4), with each w = relu(1 + a learned value that starts at 0)."""
    net[f"{name}_learned"] = L.Parameter(shape={"dim": [len(maps)]})
    net[f"{name}_w"] = L.Power(net[f"{name}_learned"], shift=1)
    weights = relu(net, f"{name}_w", net[f"{name}_w"])
    net[f"{name}_total"] = L.Reduction(weights)
    net[f"{name}_inverse"] = L.Power(net[f"{name}_total"], shift=1e-4, power=-1)
    net[f"{name}_shares"] = L.Scale(weights, net[f"{name}_inverse"], axis=0)
    terms = []
    for index, (x, share) in enumerate(zip(maps, L.Slice(net[f"{name}_shares"], ntop=len(maps), axis=0))):
        net[f"{name}_share{index}"] = share
        net[f"{name}_scalar{index}"] = L.Reduction(share)
        net[f"{name}_term{index}"] = L.Scale(x, net[f"{name}_scalar{index}"])
        terms.append(net[f"{name}_term{index}"])
    net[name] = top = L.Eltwise(*terms)
    return top
