"""The layers of retail_checkout: CenterNet with one heat map for all products, and a softmax that names them.

With a heat map per class, each of hundreds of maps must learn what a centre looks like from its own few objects, one
cell each. Here every object teaches the one map, and every cell near a centre teaches the softmax.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Shape, image_shape, register, show
from caffe_nets.layers.centernet import CenterNetOutput, CenterNetTarget
from caffe_nets.layers.detection_data import Column
from caffe_nets.layers.detection_score import DetectionScore
from caffe_nets.metrics.checkout import count_scores, counting_threshold, counts

IGNORED = -1
_RELATIVE_ROUNDING, _ROUNDING = 1e-5, 3e-7  # ONNX Runtime's sigmoid is off by 1e-7 however small its value


@register()
class ProductTarget(CenterNetTarget):
    """Bottoms: DetectionData's labels, and a heat map of one channel for its shape.

    Tops: the heat map's target, which is -1 around difficult objects; the target of CenterNetBoxLoss; and each cell's
    class and its weight, which add up to 1 for an object.
    """

    top_count = (4, 4)

    def shapes(self, labels: Shape, heatmap: Shape) -> list[Shape]:
        *_, box = super().shapes(labels, heatmap)
        require(heatmap[1] == 1, f"the heat map must have one channel, not {heatmap[1]}")
        return [heatmap, box, heatmap, heatmap]

    def forward(self, labels: Tensor, heatmap: Tensor) -> list[Tensor]:  # type: ignore[override]
        # Every object becomes class 0, and its own class reaches its cells as one more coordinate of a landmark.
        classes = labels[..., :1].clamp(min=0) * self.param.centernet_target_param.stride
        rows = torch.cat([labels[..., :1].clamp(max=0), labels[..., Column.DIFFICULT :], classes], -1)
        gaussian, weight, box = super().forward(rows, heatmap)
        return [torch.where(weight > 0, gaussian, IGNORED), box[:, :-1], box[:, -1:].round(), box[:, :1]]


@register()
class ProductOutput(CenterNetOutput):
    """Bottoms: the logits of the heat map, the box head, and the logits of the classes.

    A class's score is the heat times the square of its probability, which sinks where two items meet. An item is a cell
    that is a 3 x 3 maximum of the score of its own likeliest class.
    """

    bottom_count = (3, 3)

    def check(self, *bottoms: Shape) -> int:
        heatmap, box, classes = map(image_shape, bottoms)
        fits = heatmap == (classes[0], 1, *classes[2:])
        require(fits, f"a heat map of {show(heatmap)} does not fit classes of {show(classes)}")
        return super().check(heatmap, box)

    def _scores(self, heatmap: Tensor, box: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        centres, places = super().candidates(heatmap, box)
        return centres.view_as(heatmap) * classes.softmax(1).square(), places

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        scores, places = self._scores(*bottoms)
        peaks = (scores == F.max_pool2d(scores, 3, 1, 1)) & (scores == scores.amax(1, keepdim=True))
        return (scores * peaks).flatten(2), places

    def ties(self, *bottoms: Tensor) -> Tensor:
        """The candidates that another runtime may keep or drop, being within rounding of their strongest rival."""
        scores, _ = self._scores(*bottoms)
        padded, (height, width) = F.pad(scores, [1] * 4), scores.shape[2:]
        around = [padded[..., y : y + height, x : x + width] for y in range(3) for x in range(3) if (y, x) != (1, 1)]
        first, second = F.pad(scores, [0, 0, 0, 0, 0, 1]).topk(2, 1).values.split(1, 1)
        rival = functools.reduce(torch.maximum, around, torch.where(scores == first, second, first))
        return torch.isclose(scores, rival, _RELATIVE_ROUNDING, _ROUNDING).flatten(2)


@register()
class CheckoutScore(DetectionScore):
    """Adds cAcc and mCIoU, at the threshold that suits these validation images best."""

    def scores(self) -> dict[str, float]:
        images = list(self.images.values())
        counted = count_scores(*counts(images, counting_threshold(images)))
        return super().scores() | {name: counted[name] or 0.0 for name in ("cacc", "mciou")}
