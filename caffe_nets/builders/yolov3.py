"""yolov3: on Darknet-53 as published, as YOLOv3-tiny, or with a light neck on any other backbone."""

from dataclasses import dataclass
from functools import partial

from caffe_nets.builders.backbones.darknet import unit
from caffe_nets.builders.blocks import upsample
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.builders.yolo import YoloOptions, YoloTask
from caffe_nets.netspec import L, NetSpec, Top

# Per stride: the width, and how many 3 x 3 convolutions lie between the 1 x 1 ones before the branch.
_NECKS = {"darknet53": {32: (512, 2), 16: (256, 2), 8: (128, 2)}, "darknet_tiny": {32: (256, 0), 16: (128, None)}}
_LIGHT_NECK = {32: (128, 1), 16: (64, 1), 8: (32, 1)}
_ANCHORS = (10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326)
_TINY_ANCHORS = (10, 14, 23, 27, 37, 58, 81, 82, 135, 169, 344, 319)


@dataclass(frozen=True)
class YoloV3Options(YoloOptions):
    backbone: str = "darknet53"

    @property
    def strides(self) -> tuple[int, ...]:
        return (32, 16) if self.backbone == "darknet_tiny" else (32, 16, 8)

    @property
    def usual_anchors(self) -> tuple[float, ...]:
        return _TINY_ANCHORS if len(self.strides) == 2 else _ANCHORS


class YoloV3Task(YoloTask):
    options_type = YoloV3Options
    loss = {"form": "V3", "ignore_threshold": 0.5}  # noqa: RUF012


@builder(YoloV3Task)
def yolov3(net: NetSpec, image: Top, options: YoloV3Options) -> Heads:
    """Boxes of any classes: YOLOv3, YOLOv3-tiny with --backbone darknet_tiny, or a light one with mobilenet_v2."""
    features, conv = options.features(net, image), partial(unit, net, prefix=options.prefix)
    x, heads = features[32], {}
    for stride in options.strides:
        width, depth = _NECKS.get(options.backbone, _LIGHT_NECK)[stride]  # type: ignore[index]
        if stride < 32:
            above = upsample(net, f"up{stride}", conv(x, width, 1), width)
            net[f"route{stride}"] = x = L.Concat(above, features[stride])
        if depth is not None:
            x = conv(x, width, 1)
            for _ in range(depth):
                x = conv(conv(x, 2 * width, 3), width, 1)
        heads[f"stride{stride}"] = options.head(net, conv(x, 2 * width, 3))
    return heads
