"""MobileFaceNet (Chen et al., 2018)."""

from functools import partial

from caffe_nets.builders.blocks import conv_bn, linear
from caffe_nets.netspec import L, NetSpec, Top

# Per stage: channels, the width inside its first block, which has a stride of 2, and how many blocks follow that.
_STAGES = ((64, 128, 4), (128, 256, 6), (128, 512, 2))
_FOR_DETECTORS = (128, 512, 1)


def mobilefacenet(net: NetSpec, image: Top, lr_mult: float, to_stride_32: bool = True) -> dict[int, Top]:
    """The paper's net ends at stride 16. Other nets need 32, and get one more stage."""

    def prelu(net: NetSpec, name: str, bottom: Top) -> Top:
        net[f"{name}_prelu"] = top = L.PReLU(bottom, param={"lr_mult": lr_mult, "decay_mult": 0})
        return top

    unit = partial(conv_bn, net, act=prelu, lr_mult=lr_mult)
    x = unit("stem_dw", unit("stem", image, 64, 3, 2), 64, 3, depthwise=True)
    features = {2: x}
    for stage, (channels, first_width, blocks) in enumerate((*_STAGES, *[_FOR_DETECTORS] * to_stride_32), 1):
        for block in range(blocks + 1):
            name, wide = f"stage{stage}_{block}", 2 * channels if block else first_width
            y = unit(f"{name}_dw", unit(f"{name}_expand", x, wide), wide, 3, 1 if block else 2, depthwise=True)
            y = unit(f"{name}_project", y, channels, act=linear)
            if block:
                net[f"{name}_sum"] = y = L.Eltwise(x, y)
            x = y
        features[2 ** (stage + 1)] = x
    return features
