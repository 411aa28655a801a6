"""What the CenterNet detectors share: objects as peaks of one heat map, with a box and points at each."""

import math

from caffe_nets.builders.backbones import Features
from caffe_nets.builders.blocks import head, logit
from caffe_nets.builders.detection import DetectionTask
from caffe_nets.builders.necks import top_down
from caffe_nets.builders.registry import Heads
from caffe_nets.netspec import L, NetSpec, P, Top

STRIDES = (4, 8, 16, 32)


def centernet_heads(
    net: NetSpec, features: Features, widths: tuple[int, ...], classes: int, usual_box: tuple[int, int] | None = None
) -> tuple[Heads, Top]:
    """The heat map and the box, and the map that they are made from. The neck's `widths` end at stride 32.

    Boxes start at `usual_box`, a width and height in pixels, or else at one cell.
    """
    strides = STRIDES[-len(widths) :]
    fused = top_down(net, features, dict(zip(strides, widths)))[strides[0]]
    heatmap = head(net, "heatmap", fused, classes, bias=[logit(0.01)])
    start = [0, 0, *(round(math.log(side / strides[0]), 2) for side in usual_box)] if usual_box else [0]
    return {"heatmap": heatmap, "box": head(net, "box", fused, 4, bias=start)}, fused


class CenterNetTask(DetectionTask):
    @property
    def stride(self) -> int:
        return STRIDES[-len(self.options.neck_channels)]

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        heatmap, box = heads["heatmap"], heads["box"]
        net.heatmap_target, net.heatmap_weight, net.box_target = L.CenterNetTarget(
            net.label, heatmap, ntop=3, name="targets", stride=self.stride, sigma=0.17, size_power=0.5
        )
        net.heatmap_loss = L.FocalLoss(heatmap, net.heatmap_target, net.heatmap_weight, form=P.FocalLoss.HEATMAP)
        net.box_loss = L.CenterNetBoxLoss(box, net.box_target, loss_weight=2)
        if "landmarks" in heads:
            net.landmark_loss = L.CenterNetLandmarkLoss(heads["landmarks"], net.box_target, loss_weight=1)
        if "corners" in heads:
            net.corner_loss = L.CenterNetLandmarkLoss(heads["corners"], net.box_target, box, loss_weight=4)

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        self.score(net, L.CenterNetOutput(*heads.values(), stride=self.stride, **self.decoding(nms=0.4)))
