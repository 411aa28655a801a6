"""centergrid_face: on five levels, every cell inside a face of the level's size predicts that face."""

import math
from dataclasses import dataclass

from caffe_nets.builders.blocks import conv_bn, head, logit
from caffe_nets.builders.detection import LANDMARKS
from caffe_nets.builders.faces import FaceOptions, FaceTask
from caffe_nets.builders.necks import top_down
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.netspec import L, NetSpec, P, Top

# By stride: the anchor, and the band of longer sides, in pixels.
LEVELS = {4: (23, 6, 40), 8: (60, 40, 80), 16: (120, 80, 160), 32: (240, 160, 320), 64: (480, 320, math.inf)}
_FOCAL_WEIGHT = 0.25
_LANDMARK_WEIGHT = 0.1


@dataclass(frozen=True)
class CenterGridOptions(FaceOptions):
    neck_channels: tuple[int, ...] = (32, 64, 96, 128, 128)  # at strides 4 to 64

    size_multiple = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("neck_channels", count=len(LEVELS))


class CenterGridTask(FaceTask):
    options_type = CenterGridOptions

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        points = ("box", "landmarks") if self.options.landmarks else ("box",)
        for stride, (anchor, least, most) in LEVELS.items():
            names = ["classes", *(f"{kind}_{role}" for kind in points for role in ("target", "weight"))]
            level = {"stride": stride, "anchor": anchor, "min_size": least, "max_size": most}
            tops = L.CenterGridTarget(
                net.label, heads[f"scores{stride}"], ntop=len(names), name=f"targets{stride}", level=level
            )
            net.update({f"{name}{stride}": top for name, top in zip(names, tops)})
            net[f"score_loss{stride}"] = L.FocalLoss(
                heads[f"scores{stride}"],
                tops[0],
                form=P.FocalLoss.SOFTMAX,
                loss_param={"ignore_label": -1, "normalization": P.Loss.BATCH_SIZE},
                loss_weight=_FOCAL_WEIGHT,
            )
            for kind, weight, targets in zip(points, (1, _LANDMARK_WEIGHT), (tops[1:3], tops[3:])):
                net[f"{kind}_loss{stride}"] = L.SmoothL1Loss(heads[f"{kind}{stride}"], *targets, loss_weight=weight)

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        levels = [{"stride": stride, "anchor": anchor} for stride, (anchor, _, _) in LEVELS.items()]
        self.score(
            net,
            L.CenterGridOutput(
                *heads.values(), centergrid_param={"level": levels}, decode_param=self.decoding(nms=0.3)
            ),
        )


@builder(CenterGridTask)
def centergrid_face(net: NetSpec, image: Top, options: CenterGridOptions) -> Heads:
    """Face boxes, and five landmarks where the data has them: CenterGridSoftmax on five levels."""
    features, classes = options.features(net, image), len(options.classes)
    features[64] = conv_bn(net, "extra", conv_bn(net, "extra_narrow", features[32], 128), 128, 3, 2)
    pyramid, heads = top_down(net, features, dict(zip(LEVELS, options.neck_channels))), {}
    outputs = {"scores": 1 + classes, "box": 4} | ({"landmarks": 2 * LANDMARKS} if options.landmarks else {})
    for stride in LEVELS:
        for kind, channels in outputs.items():
            bias = [0, *[logit(0.01)] * classes] if kind == "scores" else [0]
            heads[f"{kind}{stride}"] = head(net, f"{kind}{stride}", pyramid[stride], channels, bias=bias)
    return heads
