"""What YOLOv2 and YOLOv3 share: anchors, multi-scale training, the loss and decoding."""

from dataclasses import dataclass, replace
from typing import Any

from caffe_nets.builders.anchors import fit_anchors
from caffe_nets.builders.backbones.darknet import next_name
from caffe_nets.builders.blocks import head, logit
from caffe_nets.builders.detection import DetectionTask, DetectorOptions
from caffe_nets.builders.registry import Heads
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, Top


@dataclass(frozen=True)
class YoloOptions(DetectorOptions):
    size: tuple[int, ...] = (416, 416)
    anchors: tuple[float, ...] = ()  # widths and heights in pixels, smallest first; by default fitted to the data
    scales: tuple[float, ...] = (0.75, 1, 1.15)  # each batch is one of these times `size`
    iou_loss: bool = True  # GIoU in place of Darknet's loss on the coordinates
    class_weights: tuple[float, ...] = ()
    warmup_batches: int = 0  # that pull boxes towards their anchors

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("scales", "class_weights")
        if self.anchors:
            self.require_positive("anchors", count=len(self.usual_anchors))
        if not self.scales or self.warmup_batches < 0:
            raise UserError("scales cannot be empty, nor warmup_batches negative.")

    @property
    def usual_anchors(self) -> tuple[float, ...]:
        raise NotImplementedError

    @property
    def strides(self) -> tuple[int, ...]:
        """Of the heads, coarsest first."""
        raise NotImplementedError

    @property
    def prefix(self) -> str:
        """After a Darknet backbone the convolutions go on counting, so that a whole imported detector loads."""
        return "conv" if self.backbone.startswith("darknet") else "neck"

    def head(self, net: NetSpec, x: Top) -> Top:
        bias = [0, 0, 0, 0, logit(0.01), *[0] * len(self.classes)]
        return head(
            net, next_name(net, self.prefix), x, len(self.anchors) // 2 // len(self.strides) * len(bias), bias=bias
        )


class YoloTask(DetectionTask):
    letterbox = True
    loss: dict[str, Any]

    def __init__(self, options: YoloOptions) -> None:
        super().__init__(options)
        if len(options.class_weights) not in (0, len(self.classes)):
            raise UserError(f"class_weights needs one weight for each of {', '.join(self.classes)}.")
        if not options.anchors:
            sizes, usual = self.object_sizes(), options.usual_anchors
            fitted = tuple(fit_anchors(sizes, len(usual) // 2).ravel().tolist()) if len(sizes) else usual
            self.options = replace(self.options, anchors=fitted)

    def _heads(self) -> list[dict[str, Any]]:
        """The coarsest head has the largest anchors."""
        strides = self.options.strides
        each = len(self.options.anchors) // 2 // len(strides)
        return [
            {"stride": s, "mask": list(range(n * each, (n + 1) * each))}
            for s, n in zip(strides, reversed(range(len(strides))))
        ]

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        sizes = {
            tuple(max(round(side * scale / 32), 1) * 32 for side in self.options.size) for scale in self.options.scales
        }
        return super().train_input(net, batch_resize=[{"width": w, "height": h} for w, h in sorted(sizes)])

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        options = self.options
        shared = self.loss | {"anchor": options.anchors, "class_weight": options.class_weights}
        shared |= {"box_loss": "GIOU", "coord_scale": 3} if options.iou_loss else {}
        shared |= {"warmup_batches": options.warmup_batches} if options.warmup_batches else {}
        for top, own in zip(heads.values(), self._heads()):
            net[f"loss{own['stride']}"] = L.YoloLoss(top, net.label, head=own, **shared)

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        options = {"anchor": self.options.anchors, "head": self._heads(), "softmax": self.loss["form"] == "REGION"}
        self.score(net, L.YoloOutput(*heads.values(), decode_param=self.decoding(), **options))
