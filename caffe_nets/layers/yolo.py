"""YOLO's loss, whose maths is in cuda_layers/yolo_loss, and its decoding.

A head has, for each of its anchors in turn, the channels x, y, w, h, objectness and the classes.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from caffe_nets.errors import LayerError, require
from caffe_nets.kernels.yolo_loss import yolo_loss
from caffe_nets.layers.base import Shape, at_hand, image_shape, register, show
from caffe_nets.layers.cell_assignment import check_labels
from caffe_nets.layers.decoding import Decoder, cell_centres
from caffe_nets.layers.losses import Loss, Mode
from caffe_nets.proto import pb

MAX_LOG_SIZE = 8  # as in yolo_loss.h


def _class_count(shape: Shape, head: pb.YoloHead, anchors: Sequence[float]) -> int:
    require(
        anchors and len(anchors) % 2 == 0 and min(anchors) > 0, "anchor needs pairs of a width and a height above 0"
    )
    require(
        head.stride and head.mask and max(head.mask) < len(anchors) // 2, "a head needs a stride and a mask of anchors"
    )
    per_anchor, rest = divmod(image_shape(shape)[1], len(head.mask))
    require(per_anchor > 5 and not rest, f"a head of {show(shape)} is not {len(head.mask)} anchors x (5 + classes)")
    return per_anchor - 5


@register()
class YoloLoss(Loss):
    """Bottoms: one head, and DetectionData's labels. Divided by the batch size."""

    stateful = True
    default_normalization = Mode.BATCH_SIZE

    def setup(self, *bottoms: Shape) -> None:
        self.tables: list[Tensor] = []

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        options = self.param.yolo_loss_param
        classes = _class_count(bottoms[0], options.head, options.anchor)
        check_labels(bottoms[1], bottoms[0][0])
        require(len(options.class_weight) in (0, classes), f"give one class_weight per class ({classes}), or none")
        tables = (options.anchor, options.head.mask, options.class_weight or [1] * classes)
        if not self.tables or len(self.tables[2]) != classes:  # not for each new size: an upload waits for a GPU
            self.tables = [torch.tensor(list(x), dtype=torch.float32, device=self.context.device) for x in tables]
        return [()]

    @property
    def mode(self) -> bool:
        """Whether it is warming up."""
        return self.training and self.batch_number < self.param.yolo_loss_param.warmup_batches

    def forward(self, head: Tensor, labels: Tensor) -> Tensor:
        options = self.param.yolo_loss_param
        total = yolo_loss(head, labels, self.tables, options.head.stride, options, self.mode)
        if at_hand(total) and total.isnan() and labels[..., 0].max() >= len(self.tables[2]):
            raise LayerError(f"label {labels[..., 0].max():g} is outside 0 to {len(self.tables[2]) - 1}")
        return self.normalized(total, batch=len(head), full=head.numel(), valid=(labels[..., 0] >= 0).sum())


@register()
class YoloOutput(Decoder):
    """Bottoms: the heads. A score is the objectness times the class's probability."""

    def check(self, *bottoms: Shape) -> int:
        options = self.param.yolo_output_param
        require(len(options.head) == len(bottoms), "needs one head per bottom")
        classes = {_class_count(shape, head, options.anchor) for shape, head in zip(bottoms, options.head)}
        require(len(classes) == 1, "the heads have different numbers of classes")
        return 0

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        options = self.param.yolo_output_param
        anchors, scores, geometry = bottoms[0].new_tensor(list(options.anchor)).view(-1, 2), [], []
        for bottom, head in zip(bottoms, options.head):
            values = bottom.unflatten(1, (len(head.mask), -1))
            centre = (cell_centres(bottom) + (values[:, :, :2].sigmoid() - 0.5) * head.scale_x_y) * head.stride
            size = values[:, :, 2:4].clamp(-MAX_LOG_SIZE, MAX_LOG_SIZE).exp() * anchors[list(head.mask), :, None, None]
            classes = values[:, :, 5:].softmax(2) if options.softmax else values[:, :, 5:].sigmoid()
            scores.append((values[:, :, 4:5].sigmoid() * classes).transpose(1, 2).flatten(2))
            geometry.append(torch.cat([centre - size / 2, centre + size / 2], 2).transpose(1, 2).flatten(2))
        return torch.cat(scores, 2), torch.cat(geometry, 2)
