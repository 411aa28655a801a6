"""retail_checkout: counting the products on a checkout table."""

from dataclasses import dataclass
from typing import Any, ClassVar

from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.blocks import conv
from caffe_nets.builders.centernet import CenterNetTask, centernet_heads
from caffe_nets.builders.detection import DetectorOptions
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.synthetic.products import write_synthetic_checkout


@dataclass(frozen=True)
class CheckoutOptions(DetectorOptions):
    data: tuple[str, ...] = ("data/checkout",)
    size: tuple[int, ...] = (512, 512)
    epochs: int = 20
    learning_rate: float = 4e-3
    backbone_rate: float = 0.5
    neck_channels: tuple[int, ...] = (96, 128, 160)  # at strides 8, 16 and 32; a fourth in front adds stride 4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("neck_channels")
        if len(self.neck_channels) not in (3, 4):
            raise UserError(f"neck_channels needs 3 numbers, or 4 to add stride 4, not {len(self.neck_channels)}.")


class CheckoutTask(CenterNetTask):
    options_type = CheckoutOptions
    usual_class, usual_images = "product", 10_000
    # The camera is fixed, print is never mirrored, and flavours of one product may differ only in hue.
    letterbox, max_expand, mirror = True, 1.2, False
    samplers: ClassVar = [{"max_sample": 1, "max_trials": 1}, {"sampler": {"min_scale": 0.8}, "max_trials": 1}]
    distortion: ClassVar = {key: value for key, value in MILD_DISTORTION.items() if not key.startswith("hue")}

    write_synthetic = staticmethod(write_synthetic_checkout)

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        net.heatmap_target, net.box_target, net.class_target, net.class_weight = L.ProductTarget(
            net.label, heads["heatmap"], ntop=4, name="targets", stride=self.stride, sigma=0.14
        )
        per_cell: dict[str, Any] = {"ignore_label": -1, "normalization": P.Loss.VALID}
        net.heatmap_loss = L.SigmoidCrossEntropyLoss(
            heads["heatmap"], net.heatmap_target, loss_param=per_cell, loss_weight=10
        )
        net.box_loss = L.CenterNetBoxLoss(heads["box"], net.box_target, loss_weight=2)
        net.class_loss = L.FocalLoss(
            heads["classes"], net.class_target, net.class_weight, form=P.FocalLoss.SOFTMAX, gamma=0, loss_weight=3
        )

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        net.detections = L.ProductOutput(*heads.values(), stride=self.stride, **self.decoding(nms=0.5))
        net.score = L.CheckoutScore(net.detections, net.label, net.image_info, ntop=0)


@builder(CheckoutTask)
def retail_checkout(net: NetSpec, image: Top, options: CheckoutOptions) -> Heads:
    """The products on a checkout table, and how many of each: an FPN with one heat map and a softmax."""
    side = max(min(options.size) // 5, 1)
    heads, fused = centernet_heads(net, options.features(net, image), options.neck_channels, 1, (side, side))
    # From the small weights that heads usually start with, too little of this loss would reach the backbone.
    classes = conv(net, "classes", fused, len(options.classes), weight_filler={"type": "gaussian", "std": 0.1})
    return heads | {"classes": classes}
