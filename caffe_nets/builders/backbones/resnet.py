"""ResNet-18 and ResNet-50."""

from functools import partial

from caffe_nets.builders.blocks import conv_bn, linear, max_pool, relu
from caffe_nets.netspec import L, NetSpec, Top


def resnet(net: NetSpec, image: Top, lr_mult: float, *, depths: tuple[int, ...], bottleneck: bool) -> dict[int, Top]:
    unit = partial(conv_bn, net, lr_mult=lr_mult)
    features = {2: unit("conv1", image, 64, 7, 2, norm="bn1")}
    x = max_pool(net, "maxpool", features[2], kernel=3)  # unpadded, since Caffe rounds up
    for stage, depth in enumerate(depths):
        width = 64 * 2**stage
        for block in range(depth):
            name, stride = f"layer{stage + 1}_{block}", 2 if stage and not block else 1
            steps = (
                [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
                if bottleneck
                else [(width, 3, stride), (width, 3, 1)]
            )
            y = x
            for n, step in enumerate(steps, 1):
                y = unit(f"{name}_conv{n}", y, *step, act=linear if n == len(steps) else relu, norm=f"{name}_bn{n}")
            if not block and (stage or bottleneck):
                x = unit(f"{name}_downsample_0", x, steps[-1][0], 1, stride, act=linear, norm=f"{name}_downsample_1")
            net[name] = L.Eltwise(x, y)
            x = relu(net, name, net[name])
        features[4 * 2**stage] = x
    return features
