"""yolov2: one head at stride 32, with a passthrough from stride 16."""

from dataclasses import dataclass
from functools import partial

from caffe_nets.builders.backbones.darknet import unit
from caffe_nets.builders.blocks import reorg
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.builders.yolo import YoloOptions, YoloTask
from caffe_nets.netspec import L, NetSpec, Top

_ANCHORS_IN_CELLS = (0.57273, 0.677385, 1.87446, 2.06253, 3.33843, 5.47434, 7.88282, 3.52778, 9.77052, 9.16828)


@dataclass(frozen=True)
class YoloV2Options(YoloOptions):
    backbone: str = "darknet19"
    iou_loss: bool = False

    @property
    def strides(self) -> tuple[int, ...]:
        return (32,)

    @property
    def usual_anchors(self) -> tuple[float, ...]:
        return tuple(32 * side for side in _ANCHORS_IN_CELLS)


class YoloV2Task(YoloTask):
    options_type = YoloV2Options
    loss = {"form": "REGION", "ignore_threshold": 0.6, "object_scale": 5}  # noqa: RUF012


@builder(YoloV2Task)
def yolov2(net: NetSpec, image: Top, options: YoloV2Options) -> Heads:
    """Boxes of any classes: YOLOv2 on Darknet-19, with its passthrough and region loss."""
    features, conv = options.features(net, image), partial(unit, net, prefix=options.prefix)
    width = 1024 if options.backbone in ("darknet19", "darknet53") else 256
    deep = conv(conv(features[32], width, 3), width, 3)
    # Stock layers can do the passthrough for one size only, which is what a deploy file has.
    shape = (64, options.size[1] // 16, options.size[0] // 16) if image.fn.type_name == "Input" else None
    net.route = L.Concat(reorg(net, "passthrough", conv(features[16], 64, 1), shape), deep)
    return {"region": options.head(net, conv(net.route, width, 3))}
