"""VGG16's convolutions."""

from caffe_nets.builders.blocks import conv, max_pool, relu
from caffe_nets.netspec import L, NetSpec, Top

_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels and convolutions


def vgg16(net: NetSpec, image: Top, lr_mult: float, last_pool: bool = True, floor: bool = False) -> dict[int, Top]:
    """The map at stride 8 is conv4_3, and that at 16 conv5_3. With `floor`, pooling drops an odd row or column."""
    x, features, place = image, {}, 0  # timm counts the ReLUs and poolings too
    outline = image
    for stage, (channels, depth) in enumerate(_STAGES):
        for _ in range(depth):
            x = conv(
                net, f"features_{place}", x, channels, 3, act=relu, lr_mult=lr_mult, weight_filler={"type": "msra"}
            )
            place += 2
        features[2**stage] = x
        if last_pool or stage < len(_STAGES) - 1:
            x = max_pool(net, name := f"pool{stage + 1}", x)
            if floor:  # Caffe rounds up, but with a kernel of 3 it arrives at the size that rounding down would
                outline = max_pool(net, f"{name}_outline", outline, kernel=3)
                net[f"{name}_floor"] = x = L.Crop(x, outline)
            features[2 ** (stage + 1)] = x
        place += 1
    return features
