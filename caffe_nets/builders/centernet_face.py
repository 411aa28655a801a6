"""centernet_face: faces as peaks of one heat map at stride 4."""

from dataclasses import dataclass

from caffe_nets.builders.blocks import head
from caffe_nets.builders.centernet import STRIDES, CenterNetTask, centernet_heads
from caffe_nets.builders.detection import LANDMARKS
from caffe_nets.builders.faces import FaceOptions, FaceTask
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.netspec import NetSpec, Top


@dataclass(frozen=True)
class CenterNetOptions(FaceOptions):
    neck_channels: tuple[int, ...] = (32, 64, 96, 128)  # at strides 4, 8, 16 and 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("neck_channels", count=len(STRIDES))


class CenterNetFaceTask(FaceTask, CenterNetTask):
    options_type = CenterNetOptions


@builder(CenterNetFaceTask)
def centernet_face(net: NetSpec, image: Top, options: CenterNetOptions) -> Heads:
    """Face boxes, and five landmarks where the data has them: MobileNetV2 with CenterNet heads."""
    heads, fused = centernet_heads(net, options.features(net, image), options.neck_channels, len(options.classes))
    if options.landmarks:
        heads["landmarks"] = head(net, "landmarks", fused, 2 * LANDMARKS)
    return heads
